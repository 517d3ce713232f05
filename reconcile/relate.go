package reconcile

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// relations are what only reading the content shows of a task's place.
type relations struct {
	// related is set once the rest is, and batch counts from 1.
	related bool
	batch   int
	// providers make the exports that it imports, and are not among its deps.
	providers []*task
	// importers import what it is about to stop exporting, and exporters are the other way round.
	importers, exporters []*task
	// afterImporters says that it, or an ancestor, has importers. dropped and added are then the changes to its exports.
	afterImporters bool
	dropped, added []string
	// users use an output that it is about to drop, and harmed says that it is one.
	users  []*task
	harmed bool
	// shares says that something which was named follows content of its own.
	shares bool
}

// before lists the nodes that t comes right after.
func (t *task) before() []*task {
	if len(t.providers) == 0 {
		return t.deps
	}
	return slices.Concat(t.deps, t.providers)
}

// relate returns the next batch: those surveyed tasks whose place is known. It looks again at the ones that this concerns.
func (p *pass) relate(ctx context.Context, surveyed []bool) ([]*task, error) {
	graph, waiting := p.linkImports(surveyed)
	if err := p.checkCycle(graph); err != nil {
		return nil, err
	}
	var batch []*task
	number, stale := 1, make([]bool, len(p.tasks))
	for _, t := range p.tasks {
		number = max(number, t.batch+1)
	}
	for i, t := range p.tasks {
		if !t.related && !waiting[i] {
			for _, provider := range graph[i][len(t.deps):] {
				t.providers = append(t.providers, p.tasks[provider])
			}
			batch, t.related, t.batch, stale[i] = append(batch, t), true, number, len(t.providers) > 0
		}
	}
	p.findLostOutputs(ctx, number, stale)
	p.findCanaries(batch, stale)
	linkImporters(batch, graph)
	if slices.Contains(stale, true) {
		graph.Reverse().Spread(stale, always)
		graph.Walk(lookers, func(i int) {
			if t := p.tasks[i]; stale[i] && t.batch == number {
				p.examineAnew(ctx, t)
			}
		})
	}
	p.lineUp(batch)
	return batch, ctx.Err()
}

type export struct{ account, region, name string }

// linkImports returns the graph in which each node also comes after those that provide what it needs,
// in its own account and region. A node whose place is not known yet is waiting, and has no edges.
func (p *pass) linkImports(surveyed []bool) (graph schedule.Graph, waiting []bool) {
	providers, revisions := map[export][]int{}, make([]store.Revision, len(p.tasks))
	for i, t := range p.tasks {
		revisions[i] = t.finding().revision()
		for _, name := range revisions[i].Provides {
			e := export{t.key.Account, t.key.Region, name}
			providers[e] = append(providers[e], i)
		}
	}
	graph, waiting = slices.Clone(p.graph), make([]bool, len(p.tasks))
	partial := slices.Contains(surveyed, false)
	for i, t := range p.tasks {
		add := func(provider int) {
			if provider != i && !slices.Contains(graph[i], provider) {
				graph[i] = append(slices.Clip(graph[i]), provider)
			}
		}
		if t.related {
			for _, provider := range t.providers {
				add(provider.index)
			}
			continue
		}
		// What has yet to be read may provide a new import, or let go of an old one.
		waiting[i] = !surveyed[i] || partial && len(t.droppedExports()) > 0
		for _, name := range revisions[i].Needs {
			known := providers[export{t.key.Account, t.key.Region, name}]
			waiting[i] = waiting[i] || partial && known == nil && !slices.Contains(applied(t.record).Needs, name)
			for _, provider := range known {
				add(provider)
			}
		}
	}
	graph.Reverse().Spread(waiting, always)
	for i := range graph {
		if waiting[i] {
			graph[i] = nil
		}
	}
	return graph, waiting
}

// findLostOutputs finds the writes in a batch that would leave a dependant without an output that it uses.
func (p *pass) findLostOutputs(ctx context.Context, batch int, stale []bool) {
	mayDrop := func(dep *task) bool { return dep.batch == batch && dep.finding().offer().Declared != nil }
	for _, t := range p.tasks {
		if !slices.ContainsFunc(t.deps, mayDrop) || !p.mayLoseOutputs(t) || t.resolves(ctx, nil) != nil {
			continue
		}
		for _, dep := range t.deps {
			if !mayDrop(dep) {
				continue
			}
			if err := t.resolves(ctx, dep); err != nil {
				if dep.users, stale[dep.index] = append(dep.users, t), true; t.batch == batch {
					t.lost, t.harmed = err, true
				}
			}
		}
	}
}

// mayLoseOutputs is false for what the survey has resolved already.
func (p *pass) mayLoseOutputs(t *task) bool {
	switch {
	case t.isSource(), t.lost != nil:
		return false
	case t.role < consulted:
		return p.mode != rollingBack
	}
	return t.finding().look.obs == nil && t.record.Pending == nil
}

// resolves tries t as if each dependency that is about to be written, or
// that has not been looked at, might have any output, except for strict.
func (t *task) resolves(ctx context.Context, strict *task) error {
	up := t.offers(false).values
	for _, dep := range t.deps {
		if offer := up[dep.Address]; dep != strict {
			offer.Declared, offer.Unknown = nil, offer.Unknown || !dep.finding().wasJudged() || dep.isSource() && dep.role < consulted
			up[dep.Address] = offer
		}
	}
	_, err := t.resolve(ctx, up)
	return err
}

// findCanaries marks the unnamed ancestors that share content with what was named.
func (p *pass) findCanaries(batch []*task, stale []bool) {
	for _, a := range batch {
		if a.role != consulted || a.isSource() || a.record.Applied != nil {
			continue
		}
		follows := a.follows(a.finding())
		shared := func(c verdict.Content) bool { return slices.ContainsFunc(follows, c.SharedWith) }
		a.shares = slices.ContainsFunc(p.tasks, func(t *task) bool {
			return t.role >= entailed && !t.isSource() && slices.ContainsFunc(t.follows(t.finding()), shared)
		})
		stale[a.index] = stale[a.index] || a.shares
	}
}

// harmedBy lists those that t's write would harm.
func (p *pass) harmedBy(t *task) (users []verdict.User) {
	for _, user := range t.users {
		users = append(users, verdict.User{Address: user.Address, Use: verdict.UsesOutput})
	}
	for _, importer := range t.importers {
		if f := importer.finding(); f.early && p.stillImports(importer, f) {
			users = append(users, verdict.User{Address: importer.Address, Use: verdict.Imports, Name: importer.doomedImports(t)[0]})
		}
	}
	return users
}
