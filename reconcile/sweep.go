package reconcile

import (
	"context"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/store"
)

// Sweeper is a [Kind] whose previews leave something behind if they are killed.
type Sweeper interface {
	// Sweep clears that away in the one account and region of the specs, of which there is at least one.
	// It returns lines of progress. What it cannot clear does not fail the pass.
	Sweep(context.Context, []Spec) []string
}

// sweep clears what killed previews have left where the pass may write. Only a
// pass that prunes or previews does so, and not a plan of what pruning would delete.
func (p *pass) sweep(ctx context.Context) {
	previews, prunes := p.mode == planning && p.Preview && p.Prune == nil, p.mode == applying && p.Prune != nil
	if !previews && !prunes {
		return
	}
	groups := p.byPlace()
	make(schedule.Graph, len(groups)).Walk(lookers, func(i int) { p.sweepPlace(ctx, groups[i]) })
}

// byPlace groups the resources that the pass may write by kind, account and region.
func (p *pass) byPlace() (groups [][]*task) {
	index := map[store.Key]int{}
	for _, t := range p.tasks {
		if t.role < entailed || t.isSource() || t.lost != nil {
			continue
		}
		place := store.Key{Kind: t.key.Kind, Account: t.key.Account, Region: t.key.Region}
		if _, seen := index[place]; !seen {
			index[place], groups = len(groups), append(groups, nil)
		}
		groups[index[place]] = append(groups[index[place]], t)
	}
	return groups
}

func (p *pass) sweepPlace(ctx context.Context, tasks []*task) {
	sweeper, ok := p.Kinds[tasks[0].key.Kind].(Sweeper)
	if !ok {
		return
	}
	var specs []Spec
	for _, t := range tasks {
		if spec, err := t.resolve(ctx, t.offers(false).values); err == nil {
			specs = append(specs, spec)
		}
	}
	if len(specs) == 0 || ctx.Err() != nil {
		return
	}
	for _, line := range sweeper.Sweep(ctx, specs) {
		p.emit(tasks[0], Event{Message: line})
	}
}
