package reconcile

import (
	"context"
	"fmt"
	"slices"

	"github.com/restack/restack/store"
)

// relate adds what only reading the content shows, and looks again at the nodes that it concerns.
func (p *pass) relate(ctx context.Context) error {
	stale := make([]bool, len(p.tasks))
	p.linkImports(stale)
	if err := p.checkCycle(); err != nil {
		return err
	}
	p.vetoLostOutputs(ctx, stale)
	if !slices.Contains(stale, true) {
		return nil
	}
	p.graph.Reverse().Spread(stale, always)
	p.graph.Walk(lookers, func(i int) {
		if t := p.tasks[i]; stale[i] && t.needed {
			p.examine(ctx, t)
		}
	})
	return nil
}

// linkImports orders each node after those that provide what it needs, in its own account and region.
func (p *pass) linkImports(stale []bool) {
	type export struct{ account, region, name string }
	providers := map[export][]int{}
	labelled := map[string]*store.Record{}
	for _, rec := range p.snapshot.Records {
		if !rec.Orphaned {
			labelled[rec.Address] = rec
		}
	}
	for i, t := range p.tasks {
		// A node outside the pass was not located, but its record still tells of its exports.
		if rec := labelled[t.Address]; rec != nil && !t.needed && t.key == (store.Key{}) {
			t.key, t.record = rec.Key, rec
		}
		for _, name := range t.revision().Provides {
			e := export{t.key.Account, t.key.Region, name}
			providers[e] = append(providers[e], i)
		}
	}
	for i, t := range p.tasks {
		for _, name := range t.revision().Needs {
			for _, provider := range providers[export{t.key.Account, t.key.Region, name}] {
				if provider != i && !slices.Contains(p.graph[i], provider) {
					p.graph[i], t.before, stale[i] = append(p.graph[i], provider), append(t.before, p.tasks[provider]), true
				}
			}
		}
	}
}

// revision is the newest that is known of t.
func (t *task) revision() store.Revision {
	switch {
	case t.seen != nil:
		return *t.seen
	case t.record.Pending != nil:
		return t.record.Pending.Revision
	case t.record.Applied != nil:
		return *t.record.Applied
	}
	return store.Revision{}
}

// vetoLostOutputs stops a write that would leave a dependant without an output that it uses.
func (p *pass) vetoLostOutputs(ctx context.Context, stale []bool) {
	for i, t := range p.tasks {
		if !p.mayLoseOutputs(t) || t.resolves(ctx, nil) != nil {
			continue
		}
		for j, dep := range t.deps {
			if dep.offer.Declared == nil {
				continue
			}
			if err := t.resolves(ctx, dep); err != nil {
				t.lost, t.needed, stale[p.graph[i][j]] = err, true, true
				dep.veto = fmt.Sprintf("%s uses an output that this revision does not have", t.Address)
			}
		}
	}
}

// mayLoseOutputs is false for what the survey has resolved already.
func (p *pass) mayLoseOutputs(t *task) bool {
	switch {
	case t.isSource(), t.lost != nil, !slices.ContainsFunc(t.deps, func(dep *task) bool { return dep.offer.Declared != nil }):
		return false
	case !t.selected:
		return !p.rollingBack
	}
	return t.result.Status == Failed || t.result.Status == Paused || t.result.Status == Blocked
}

// resolves tries t as if each dependency that is about to be written, or
// that is outside the pass, might have any output, except for strict.
func (t *task) resolves(ctx context.Context, strict *task) error {
	up := t.upstream()
	for _, dep := range t.deps {
		if offer := dep.offer; dep != strict {
			offer.Declared, offer.Unknown = nil, offer.Unknown || !dep.needed
			up[dep.Address] = offer
		}
	}
	_, err := t.Resolve(ctx, up)
	return err
}
