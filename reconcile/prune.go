package reconcile

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// spareTakenOver keeps a pass from pruning parts of a resource that another state may have added.
func (p *pass) spareTakenOver(ctx context.Context) {
	for _, t := range p.tasks {
		f := t.finding()
		witness, ok := p.Kinds[t.key.Kind].(Witness)
		if !ok || p.Prune == nil || f.look.obs == nil || len(f.look.obs.Surplus) == 0 {
			continue
		}
		writer, err := witness.OtherWriter(ctx, f.record)
		if err != nil {
			writer = "it cannot be told who updated it last: " + firstLine(err)
		}
		if v := judgeOrphan(stored{record: f.record}, verdict.Claims{Writer: writer}); !v.Go() {
			t.spared = true
			t.publish(p.examine(ctx, t, f).noting("none of its parts is pruned, since " + writer))
		}
	}
}

// confirmPrune shows the caller the orphans, and the parts of resources that would go.
func (p *pass) confirmPrune(ctx context.Context) error {
	if p.Prune == nil {
		return nil
	}
	var doomed []Result
	for i, r := range p.orphanResults(ctx) {
		if p.orphans[i].confirmed = r.Status == Pending; r.Status == Pending {
			doomed = append(doomed, r)
		}
	}
	for _, t := range p.tasks {
		obs := t.finding().look.obs
		if t.spared = t.spared || obs == nil || len(obs.Surplus) == 0 || t.role < entailed; !t.spared {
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
	var keys []store.Key
	var spared []Result
	for _, o := range p.orphans {
		r := p.orphanResult(ctx, o, Converged)
		switch {
		case r.Status == Pending && o.confirmed:
			keys = append(keys, r.Key)
			continue
		case r.Status == Pending:
			r = Recorded(&store.Record{Key: r.Key, Address: r.Address, Applied: o.record.Applied, Orphaned: true})
		}
		if p.Prune == nil || p.identity.Was != (store.Owner{}) {
			r.History = p.markOrphan(ctx, o)
		}
		spared = append(spared, r)
	}
	if len(keys) == 0 {
		return spared, nil
	}
	deleting, err := p.beginDeletion(ctx, p.Pass, pruning)
	if err != nil {
		return spared, err
	}
	deleting.identity, deleting.Scope = p.identity, Scope{} // where the command is aimed has been settled
	deleted, err := deleting.deleteAll(ctx, keys)
	return append(spared, deleted...), err
}

// successors lists the nodes that take an orphan's place, and are not ready to. The old one stays until the new one works.
func (p *pass) successors(ctx context.Context, rec *store.Record, ready []Status) (users []verdict.User) {
	successors := []*task{p.byAddress[rec.Address]}
	for _, t := range p.uncreated() {
		if slices.Contains(p.twins(ctx, t, t.finding().look), rec) {
			successors = append(successors, t)
		}
	}
	for _, t := range successors {
		if t != nil && (!slices.Contains(ready, t.finding().status()) || t.role < consulted && t.record.Applied == nil) {
			users = append(users, verdict.User{Address: t.Address, Use: verdict.Replaces})
		}
	}
	return users
}
