package reconcile

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// seesOrphans reports whether the pass has located every node, as it must to know what is left over.
func (p *pass) seesOrphans() bool {
	return p.Prune != nil || len(p.Addresses) == 0 && p.Changed == nil && !slices.ContainsFunc(p.Nodes, func(n Node) bool { return n.Standalone })
}

// findOrphans lists the records that no node owns. One that a node which could
// not be located might own, by its address or by its name, is not among them.
func (p *pass) findOrphans() {
	if !p.seesOrphans() {
		return
	}
	owned, doubtful := map[store.Key]bool{}, map[string]bool{}
	for _, t := range p.tasks {
		if owned[t.key] = true; !t.isSource() && t.key == (store.Key{}) {
			doubtful[t.Address], doubtful[t.Name] = true, true
		}
	}
	for key, rec := range p.snapshot.Records {
		addressed := len(p.Addresses) == 0 || slices.ContainsFunc(p.Addresses, func(a string) bool { return addr.Matches(a, rec.Address) })
		if addressed && !owned[key] && !rec.Standalone && !doubtful[rec.Address] && !doubtful[key.Name] && !p.takenOver(key, rec.Author) {
			p.orphans = append(p.orphans, rec)
		}
	}
	slices.SortFunc(p.orphans, compareRecords)
	for _, rec := range p.orphans {
		if isEmpty(rec) {
			p.leftovers = append(p.leftovers, rec)
		}
	}
	p.orphans = slices.DeleteFunc(p.orphans, isEmpty)
}

// isEmpty reports whether the record only says why its resource has yet to be created.
func isEmpty(rec *store.Record) bool {
	return rec.ID == "" && rec.Applied == nil && rec.Pending == nil && rec.Hold == nil && len(rec.History)+len(rec.Abandoned) == 0
}

// judgeOrphan says whether an orphan may be pruned.
func judgeOrphan(s stored, users ...verdict.User) verdict.Verdict {
	return verdict.Judge(verdict.Facts{
		Address: s.record.Address, Intent: verdict.Prune, Record: s.record, Control: s.control, Write: verdict.Write{Action: store.Delete}, Users: users,
	})
}

func (p *pass) orphanResults() []Result {
	var results []Result
	for _, rec := range p.orphans {
		orphan := *rec
		orphan.Orphaned = true
		r := Recorded(&orphan)
		r.Since = since(rec, Orphaned)
		if v := judgeOrphan(stored{rec, p.snapshot.Controls[rec.Key]}); !v.Go() {
			r.Notes, r.Why = []string{v.Text}, whyOf(v)
		} else if p.Prune != nil {
			r.Action, r.Status, r.Notes = store.Delete, Pending, nil
		}
		results = append(results, r)
	}
	return results
}

// confirmPrune shows the caller the orphans, and the parts of resources that would go.
func (p *pass) confirmPrune() error {
	if p.Prune == nil {
		return nil
	}
	doomed := slices.DeleteFunc(p.orphanResults(), func(r Result) bool { return r.Action != store.Delete })
	for _, t := range p.tasks {
		obs := t.finding().look.obs
		if t.spared = obs == nil || len(obs.Surplus) == 0 || t.role < entailed; !t.spared {
			r := t.result()
			r.Notes = obs.Surplus
			doomed = append(doomed, r)
		}
	}
	if len(doomed) == 0 {
		return nil
	}
	return p.Prune(doomed)
}

// settleOrphans comes last, so that what used an orphan has let go of it.
func (p *pass) settleOrphans(ctx context.Context) ([]Result, error) {
	for _, rec := range p.leftovers {
		p.rewrite(ctx, rec, func(lock *store.Lock, now *store.Record) error { return lock.Delete(ctx, now) })
	}
	results := p.orphanResults()
	if p.Prune == nil {
		for i, rec := range p.orphans {
			results[i].History = p.markOrphan(ctx, rec)
		}
		return results, nil
	}
	var keys []store.Key
	var spared []Result
	for i, r := range results {
		// After a change of name or region, the old one stays until the new one works.
		var users []verdict.User
		if t := p.byAddress[r.Address]; t != nil && t.finding().status() != Converged {
			users = []verdict.User{{Address: t.Address, Use: verdict.Replaces}}
		}
		if r.Action != store.Delete {
			spared = append(spared, r)
		} else if v := judgeOrphan(stored{record: p.orphans[i]}, users...); !v.Go() {
			spared = append(spared, r.with(v))
		} else {
			keys = append(keys, r.Key)
		}
	}
	if len(keys) == 0 {
		return spared, nil
	}
	deleted, err := p.Destroy(ctx, p.Pass, keys)
	return append(spared, deleted...), err
}

// markOrphan lets status tell an orphan from the state alone, and returns the entry that it added.
func (p *pass) markOrphan(ctx context.Context, was *store.Record) (added []store.Entry) {
	if was.Orphaned {
		return nil
	}
	p.rewrite(ctx, was, func(lock *store.Lock, rec *store.Record) error {
		rec.Orphaned, rec.Author, rec.Waiting = true, succeed(rec.Author, p.author), nil
		addHistory(rec, store.Entry{Action: store.None, Result: store.Noted, Message: "it left the config"})
		err := lock.Put(ctx, rec)
		if err == nil {
			added = []store.Entry{lastEntry(rec)}
		}
		return err
	})
	return added
}

// rewrite changes a record that is still as it was. What it cannot write now, the next pass will.
func (p *pass) rewrite(ctx context.Context, was *store.Record, change func(*store.Lock, *store.Record) error) {
	lock, err := p.state.Lock(ctx, was.Key)
	if err != nil {
		return
	}
	defer lock.Release()
	// Taking over a lapsed lease gives the record a new version, and changes nothing in it.
	if now, err := p.state.Get(ctx, was.Key); err == nil && sameJSON(now, was) {
		_ = change(lock, now)
	}
}
