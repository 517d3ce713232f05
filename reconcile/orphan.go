package reconcile

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// orphan is a record that no node has.
type orphan struct {
	record *store.Record
	claims verdict.Claims
	// err says why the claims on it could not be told.
	err error
	// confirmed says that it was shown to the caller for pruning.
	confirmed bool
}

// seesOrphans reports whether the pass has located every node, as it must to know what is left over.
func (p *pass) seesOrphans() bool {
	return p.Prune != nil || len(p.Addresses) == 0 && p.Changed == nil && !slices.ContainsFunc(p.Nodes, func(n Node) bool { return n.Standalone })
}

// findOrphans lists the records that no node has. One that a node which could not be located might
// have, by its address or by its name, is not among them. Another config's is, only if it would be pruned.
func (p *pass) findOrphans(ctx context.Context) {
	if !p.seesOrphans() {
		return
	}
	doubtful := map[string]bool{}
	for _, t := range p.tasks {
		if !t.isSource() && t.key == (store.Key{}) {
			doubtful[t.Address], doubtful[t.Name] = true, true
		}
	}
	for key, rec := range p.snapshot.Records {
		addressed := len(p.Addresses) == 0 || p.namesKey(key) ||
			slices.ContainsFunc(p.Addresses, func(a string) bool { return addr.Matches(a, rec.Address) })
		switch {
		case !addressed, p.declared[key], rec.Standalone, doubtful[rec.Address], doubtful[key.Name], p.takenOver(key, rec.Author):
		case isEmpty(rec):
			if p.otherConfig(rec) == "" {
				p.leftovers = append(p.leftovers, rec)
			}
		case p.Prune != nil || p.otherConfig(rec) == "" || rec.Owner == store.Owner{}:
			p.orphans = append(p.orphans, &orphan{record: rec})
		}
	}
	slices.SortFunc(p.orphans, func(a, b *orphan) int { return compareRecords(a.record, b.record) })
	make(schedule.Graph, len(p.orphans)).Walk(lookers, func(i int) {
		o := p.orphans[i]
		o.claims, o.err = p.claimsOn(ctx, o.record, p.Prune != nil && !p.snapshot.Control(o.record.Key).Paused)
	})
}

// isEmpty reports whether the record only says why its resource has yet to be created.
func isEmpty(rec *store.Record) bool {
	return rec.ID == "" && rec.Applied == nil && rec.Pending == nil && len(rec.History)+len(rec.Abandoned) == 0
}

// judgeOrphan says whether an orphan may be pruned.
func judgeOrphan(s stored, claims verdict.Claims, users ...verdict.User) verdict.Verdict {
	return verdict.Judge(verdict.Facts{
		Address: s.record.Address, Intent: verdict.Prune, Record: s.record, Control: s.control,
		Write: verdict.Write{Action: store.Delete, Under: s.control.Rollback}, Claims: claims, Users: users,
	})
}

// orphanResult says what becomes of an orphan. What takes its place is ready if its status is among those given.
func (p *pass) orphanResult(ctx context.Context, o *orphan, ready ...Status) Result {
	marked := *o.record
	marked.Orphaned = true
	r := Recorded(&marked)
	r.Since = since(o.record, Orphaned)
	var users []verdict.User
	if p.Prune != nil {
		users = p.successors(ctx, o.record, ready)
	}
	switch v := judgeOrphan(stored{o.record, p.snapshot.Control(r.Key)}, o.claims, users...); {
	case v.Reason == verdict.Dependency:
		r.Action, r.Notes = store.Delete, nil
		return r.with(v)
	case !v.Go():
		r.Notes, r.Why = said(v), whyOf(v)
	case p.Prune != nil && o.err != nil:
		r.Action, r.Status, r.Notes, r.Err = store.Delete, Failed, nil, o.err
	case p.Prune != nil:
		r.Action, r.Status, r.Notes = store.Delete, Pending, nil
	}
	return r
}

// orphanResults is for before any write.
func (p *pass) orphanResults(ctx context.Context) (results []Result) {
	for _, o := range p.orphans {
		results = append(results, p.orphanResult(ctx, o, Converged, Pending, InProgress))
	}
	return results
}

// markOrphan lets status tell an orphan from the state alone, and returns the entry that it added.
// What the command is only aimed away from has not left its config, but moves with it.
func (p *pass) markOrphan(ctx context.Context, o *orphan) (added []store.Entry) {
	was := o.record
	left, moved := !was.Orphaned && o.claims.Aim == "" && o.err == nil, was.Owner == p.identity.Was && was.Owner != store.Owner{}
	if o.claims.Config != "" || !left && !moved {
		return nil
	}
	p.rewrite(ctx, was, func(lock *store.Lock, rec *store.Record) error {
		if moved {
			rec.Owner = p.identity.Is
		}
		if left {
			rec.Orphaned, rec.Author, rec.Waiting = true, succeed(rec.Author, p.author), nil
			addHistory(rec, store.Entry{Action: store.None, Result: store.Noted, Message: "it left the config"})
		}
		err := lock.Put(ctx, rec)
		if err == nil && left {
			added = []store.Entry{lastEntry(rec)}
		}
		return err
	})
	return added
}

// rewrite changes a record that is still as it was, and reports whether it did. What it cannot write now, the next pass will.
func (p *pass) rewrite(ctx context.Context, was *store.Record, change func(*store.Lock, *store.Record) error) bool {
	lock, err := p.state.Lock(ctx, was.Key)
	if err != nil {
		return false
	}
	defer lock.Release()
	// Taking over a lapsed lease gives the record a new version, and changes nothing in it.
	now, err := p.state.Get(ctx, was.Key)
	return err == nil && sameJSON(now, was) && change(lock, now) == nil
}
