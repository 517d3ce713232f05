package reconcile

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/restack/restack/internal/addr"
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
		named := len(p.Addresses) == 0 || slices.ContainsFunc(p.Addresses, func(a string) bool { return addr.Matches(a, rec.Address) })
		if named && !owned[key] && !rec.Standalone && !doubtful[rec.Address] && !doubtful[key.Name] && !p.superseded(key, rec.Author) {
			p.orphans = append(p.orphans, rec)
		}
	}
	slices.SortFunc(p.orphans, compareRecords)
}

func (p *pass) orphanResults() []Result {
	var results []Result
	for _, rec := range p.orphans {
		orphan := *rec
		orphan.Orphaned = true
		r := Recorded(&orphan)
		if p.snapshot.Controls[rec.Key].Paused {
			r.Notes = []string{pausedOrphanNote}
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
	p.confirmed = true
	for _, t := range p.tasks {
		if t.pruning = len(t.surplus) > 0; t.pruning {
			r := t.report()
			r.Notes = t.surplus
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
	results := p.orphanResults()
	if p.Prune == nil {
		for i, rec := range p.orphans {
			results[i].History = p.markOrphan(ctx, *rec)
		}
		return results, nil
	}
	var keys []store.Key
	var spared []Result
	for _, r := range results {
		switch {
		case r.Action != store.Delete:
			spared = append(spared, r)
		// After a change of name or region, the old one stays until the new one works.
		case slices.ContainsFunc(p.tasks, func(t *task) bool { return t.Address == r.Address && t.result.Status != Converged }):
			r.Status, r.Notes = Blocked, []string{"what replaces it has not converged"}
			spared = append(spared, r)
		default:
			keys = append(keys, r.Key)
		}
	}
	if len(keys) == 0 {
		return spared, nil
	}
	deleted, err := p.Destroy(ctx, p.Pass, keys)
	return append(spared, deleted...), err
}

// markOrphan lets status tell an orphan from the state alone, and returns the
// entry that it added. What it cannot write now, the next pass will.
func (p *pass) markOrphan(ctx context.Context, rec store.Record) []store.Entry {
	if rec.Orphaned {
		return nil
	}
	lock, err := p.state.Lock(ctx, rec.Key)
	if err != nil {
		return nil
	}
	defer lock.Release()
	// Taking over a lapsed lease gives the record a new version, and changes nothing in it.
	now, err := p.state.Get(ctx, rec.Key)
	if err != nil || !sameRecord(now, &rec) {
		return nil
	}
	rec = *now
	rec.Orphaned, rec.Author = true, succeed(rec.Author, p.author)
	addHistory(&rec, store.Entry{Action: store.None, Result: store.Noted, Message: "it left the config"})
	if lock.Put(ctx, &rec) != nil {
		return nil
	}
	return rec.History[len(rec.History)-1:]
}

func sameRecord(a, b *store.Record) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
