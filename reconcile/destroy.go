package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// Destroy deletes the resources, each after all that depend on it by the
// stored edges. One that a remaining resource depends on is left, as failed.
// Of opts it uses Kinds and OnEvent.
func (e *Engine) Destroy(ctx context.Context, opts Pass, keys []store.Key) ([]Result, error) {
	snapshot, err := e.state.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	p := &pass{Engine: e, Pass: Pass{Kinds: opts.Kinds, OnEvent: opts.OnEvent, Wait: true}, mode: destroying, snapshot: snapshot, author: e.sign(opts.Config)}
	if opts.Prune != nil {
		p.mode = pruning
	}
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
	if f = f.end(ctx, err); f.ended != nil {
		r.Status, r.Err, r.Since = f.ended.status, f.ended.err, since(f.record, f.ended.status)
	}
	return r
}

func (w writer) remove(ctx context.Context, f finding) (finding, error) {
	t := w.task
	// This comes first, so that after a crash a daemon finishes the deletion and goes no further.
	configured := !f.record.Standalone && !f.record.Orphaned && w.mode != pruning
	after := store.Control{Address: t.Address, Destroyed: configured}
	if !configured {
		after.Pruned = succeed(f.record.Author, w.author)
	}
	err := w.state.Steer(ctx, t.key, func(c *store.Control) {
		c.Address, c.Destroyed, c.Pruned = after.Address, after.Destroyed, after.Pruned
	})
	if err == nil {
		f, err = w.empty(ctx, f)
	}
	if err == nil {
		f, err = w.delete(ctx, f)
	}
	if err != nil {
		return f, err
	}
	// A pause and a rollback have had to outlast a deletion that failed.
	return f, w.state.Steer(ctx, t.key, func(c *store.Control) {
		after.Paused = c.Paused && configured
		*c = after
	})
}

// delete returns no error once the record has gone.
func (w writer) delete(ctx context.Context, f finding) (finding, error) {
	kind, err := w.kind(w.task.key)
	if err != nil {
		return f, err
	}
	request, err := kind.PrepareDelete(ctx, f.record)
	if err != nil {
		return f, err
	}
	if request == nil {
		if f.record.ID != "" {
			f.done.action, f.done.notes = store.None, []string{"restack never wrote to it, so it is forgotten and left running"}
		}
		if err = w.lock.Delete(ctx, f.record); err == nil {
			f.record = &store.Record{Key: w.task.key}
		}
		return f, err
	}
	rec, nothing := *f.record, store.Revision{Digest: digest(nil)}
	f, err = w.enter(ctx, f, &rec, store.Operation{Token: newToken(nothing.Digest), Action: store.Delete, Revision: nothing, Request: request})
	if err == nil {
		var outcome Outcome
		if f, outcome, err = w.send(ctx, f, unsent); err == nil {
			f, err = w.record(ctx, f, outcome)
		}
	}
	switch {
	case err != nil, f.record.Version() == "":
		return f, err
	case f.record.Failure != nil:
		return f, errors.New(f.record.Failure.Message)
	}
	return f, errors.New("it changed while it was being deleted\nRun again")
}
