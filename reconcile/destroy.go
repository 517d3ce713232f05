package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// Destroy deletes the resources, each after all that depend on it by the stored edges. One that a
// remaining resource depends on is left, as failed, and one that is outside opts.Scope, as blocked.
// Of opts it uses Kinds, OnEvent and Confirm, and with a Scope also Nodes and Addresses.
func (e *Engine) Destroy(ctx context.Context, opts Pass, keys []store.Key) ([]Result, error) {
	m := destroying
	if opts.Prune != nil {
		m = pruning
	}
	p, err := e.beginDeletion(ctx, opts, m)
	if err != nil {
		return nil, err
	}
	if opts.Scope.Identify != nil {
		p.identify(recordedKeys(ctx, opts.Nodes, p.snapshot))
	}
	doomed, left, empty := p.sortOut(ctx, keys)
	if opts.Confirm != nil && len(doomed) > 0 {
		if err := opts.Confirm(doomed); err != nil {
			return nil, err
		}
	}
	keys = nil
	for _, r := range doomed {
		keys = append(keys, r.Key)
	}
	results, err := p.deleteAll(ctx, keys)
	for _, rec := range empty {
		left = append(left, p.forget(ctx, rec))
	}
	return append(results, left...), err
}

func (e *Engine) beginDeletion(ctx context.Context, opts Pass, m mode) (*pass, error) {
	snapshot, err := e.state.Snapshot(ctx)
	used := Pass{Kinds: opts.Kinds, OnEvent: opts.OnEvent, Addresses: opts.Addresses, Scope: opts.Scope, Wait: true}
	return &pass{Engine: e, Pass: used, mode: m, snapshot: snapshot, author: e.sign(opts.Config)}, err
}

// sortOut tells what may be deleted from what is another's, and from the records that describe nothing.
func (p *pass) sortOut(ctx context.Context, keys []store.Key) (doomed, left []Result, empty []*store.Record) {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key store.Key) bool { return p.snapshot.Records[key] == nil })
	results := make([]Result, len(keys))
	make(schedule.Graph, len(keys)).Walk(lookers, func(i int) {
		rec := p.snapshot.Records[keys[i]]
		r := Result{Address: rec.Address, Key: rec.Key, Action: store.Delete, Status: Pending, Running: applied(rec).Digest}
		if v, err := p.judgeDeletion(ctx, rec); err != nil {
			r.Status, r.Err = Failed, err
		} else if !v.Go() {
			r = r.with(v)
			r.Action = store.None
		}
		results[i] = r
	})
	for _, r := range results {
		switch rec := p.snapshot.Records[r.Key]; {
		case r.Status != Pending:
			left = append(left, r)
		case isEmpty(rec) && len(rec.State) == 0:
			empty = append(empty, rec)
		default:
			doomed = append(doomed, r)
		}
	}
	return doomed, left, empty
}

// judgeDeletion asks only whose the resource is.
func (p *pass) judgeDeletion(ctx context.Context, rec *store.Record) (verdict.Verdict, error) {
	claims, err := p.claimsOn(ctx, rec, true)
	return verdict.Judge(verdict.Facts{Address: rec.Address, Intent: verdict.Destroy, Record: rec, Write: verdict.Write{Action: store.Delete}, Claims: claims}), err
}

// forget never deletes from AWS: nobody was asked, and a pass may have created the resource since.
func (p *pass) forget(ctx context.Context, rec *store.Record) Result {
	r := Result{Address: rec.Address, Key: rec.Key, Action: store.None, Status: Converged, Notes: []string{"it was never deployed, so there is nothing to delete"}}
	if !p.rewrite(ctx, rec, func(lock *store.Lock, now *store.Record) error { return lock.Delete(ctx, now) }) {
		r.Status, r.Notes, r.Err = Failed, nil, errors.New("its record could not be dropped, or a pass has worked on it meanwhile\nRun again")
	}
	return r
}

func (p *pass) deleteAll(ctx context.Context, keys []store.Key) ([]Result, error) {
	remaining := p.linkForDeletion(keys)
	if err := p.checkCycle(p.graph); err != nil {
		return nil, err
	}
	results := make([]Result, len(p.tasks))
	p.graph.Walk(0, func(i int) {
		var users []verdict.User
		for _, user := range p.graph[i] {
			if results[user].Status != Converged {
				users = append(users, verdict.User{Address: results[user].Address, Use: verdict.NotDeleted})
			}
		}
		results[i] = p.destroy(ctx, p.tasks[i], append(users, remaining[i]...))
	})
	return results, nil
}

// linkForDeletion makes a task of each key, and returns for each the records that depend on it and stay.
func (p *pass) linkForDeletion(keys []store.Key) (remaining map[int][]verdict.User) {
	doomed := map[store.Key]*task{}
	for _, key := range keys {
		if rec, ok := p.snapshot.Records[key]; ok {
			doomed[key] = p.add(&Node{Address: rec.Address}, rec)
		}
	}
	remaining = map[int][]verdict.User{}
	for _, rec := range slices.SortedFunc(maps.Values(p.snapshot.Records), compareRecords) {
		for _, used := range rec.DependsOn {
			if t, user := doomed[used], doomed[rec.Key]; t != nil && user != nil {
				p.graph[t.index] = append(p.graph[t.index], user.index)
			} else if t != nil && !isEmpty(rec) {
				remaining[t.index] = append(remaining[t.index], verdict.User{Address: rec.Address, Use: verdict.Remains})
			}
		}
	}
	return remaining
}

func (p *pass) destroy(ctx context.Context, t *task, users []verdict.User) Result {
	r := Result{Address: t.Address, Key: t.key, Action: store.Delete, Status: Converged, Running: applied(t.record).Digest}
	v := verdict.Judge(verdict.Facts{Address: t.Address, Intent: verdict.Destroy, Record: t.record, Write: verdict.Write{Action: store.Delete}, Users: users})
	if !v.Go() {
		return r.with(v)
	}
	f, err := p.locked(ctx, t, t.finding(), p.writers, writer.remove)
	if r.History, r.Running = f.done.history, applied(f.record).Digest; f.done.action == store.None {
		r.Action, r.Notes = store.None, f.done.notes
	}
	if f.verdict.Reason == verdict.Ownership {
		r.Action = store.None
		return r.with(f.verdict)
	}
	if f = f.end(ctx, err); f.ended != nil {
		r.Status, r.Err, r.Since = f.ended.status, f.ended.err, since(f.record, f.ended.status)
	}
	return r
}
