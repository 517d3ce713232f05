// Package reconcile is restack's pass: it orders nodes, decides what each
// needs, stores the request before it is sent, and records the outcome.
// Start with [Engine]. It knows no kind of resource: those come in as a
// [Spec], which only reads, and a [Kind], which runs stored requests.
package reconcile

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/store"
)

const (
	defaultConcurrency = 100
	// lookers bounds the nodes that are read at once.
	lookers = 32
)

// Engine runs passes on one state. Passes may overlap: a record that one has
// in hand is in progress for the others.
type Engine struct {
	state   *store.Store
	writers *semaphore.Weighted
	lookers *semaphore.Weighted
	claims  schedule.Claims[store.Key]
	// slow holds the addresses whose first read a pass has stopped waiting for.
	slow schedule.Claims[string]
}

// New returns an engine that runs at most concurrency operations at once, or 100 if that is zero.
func New(state *store.Store, concurrency int) *Engine {
	return &Engine{
		state:   state,
		writers: semaphore.NewWeighted(int64(cmp.Or(max(concurrency, 0), defaultConcurrency))),
		lookers: semaphore.NewWeighted(lookers),
	}
}

// Pass says what one pass works on.
type Pass struct {
	Nodes []Node
	// Kinds has an entry for the kind in each record's key.
	Kinds map[string]Kind

	// Addresses limits the pass to these instances or blocks, and dependencies that were never deployed.
	Addresses []string
	// Changed limits it to what uses content at a matching location, and their dependants.
	Changed func(location string) bool
	// Force writes even what has not changed, or has failed too often.
	Force bool
	// Wait waits for a locked record instead of leaving it as in progress.
	Wait bool
	// Prune, if set, deletes what has left the config. Before any write it is
	// shown what that is, and an error from it ends the pass.
	// Plan only says what that would be.
	Prune func(doomed []Result) error
	// Confirm, if set, is to Destroy what Prune is to Apply.
	Confirm func(doomed []Result) error
	// Scope limits what is pruned and destroyed, unless Addresses has its key.
	Scope Scope

	// Diff and Preview have Plan fill in Result.Diffs and Result.Effects. A preview may write to AWS.
	Diff, Preview bool
	// Settle is how long a new revision must stand still before it is deployed.
	Settle time.Duration
	// Unattended says that nobody asked for this pass, so what was destroyed stays so. It leaves
	// out, with its dependants, a node that an earlier pass of the engine is still reading.
	Unattended bool
	// Config tells the config that the nodes came from from any other. It is stored as a keyed hash.
	Config string
	// Tenure is set by a process that outlives its config.
	Tenure *Tenure
	// Resting, if set, may return an error to report for a node in place of looking at it.
	Resting func(address string) error
	// Retired, if set, says when the nodes are out of date, and no more operations are to start.
	Retired func() bool

	// OnEvent, if set, is called with progress, from many goroutines.
	OnEvent func(Event)
	// OnSurveyed, if set, is called before any write, when Apply has read all but what is slow to answer.
	OnSurveyed func()
	// OnResult, if set, is given each of Apply's results as soon as it is final, from many goroutines.
	OnResult func(Result)
}

// Plan says what Apply would do. It writes nothing. An error is about the
// whole pass; what concerns one node is in its result.
func (e *Engine) Plan(ctx context.Context, opts Pass) ([]Result, error) {
	p, err := e.begin(ctx, opts, planning)
	if err != nil {
		return nil, err
	}
	batch, err := p.surveyAll(ctx)
	if err != nil {
		return nil, err
	}
	p.spareTakenOver(ctx)
	p.visitAll(ctx, batch)
	p.sweep(ctx)
	if p.Diff || p.Preview {
		p.graph.Walk(lookers, func(i int) { p.tasks[i].publish(p.explain(ctx, p.tasks[i])) })
	}
	return append(p.results(), p.orphanResults(ctx)...), nil
}

// Apply brings each node in step, as soon as its dependencies are. If ctx
// ends, operations go on in AWS, and a later pass attaches to them.
func (e *Engine) Apply(ctx context.Context, opts Pass) ([]Result, error) {
	p, err := e.begin(ctx, opts, applying)
	if err != nil {
		return nil, err
	}
	return p.apply(ctx)
}

func (p *pass) apply(ctx context.Context) ([]Result, error) {
	var visits sync.WaitGroup
	first := sync.OnceValue(func() error { return p.beforeWrites(ctx) })
	err := p.survey(ctx, func(batch []*task) error {
		if err := first(); err != nil {
			return err
		}
		visits.Go(func() { p.visitAll(ctx, batch) })
		return nil
	})
	if visits.Wait(); err != nil {
		return p.visitedResults(), err
	}
	if slices.ContainsFunc(p.tasks, func(t *task) bool { return t.finding().done.succeeded }) {
		_ = p.state.Sweep(ctx) // it only saves space, and the next operation tries again
	}
	p.sweep(ctx)
	orphans, err := p.settleOrphans(ctx)
	for i := 0; i < len(orphans) && p.OnResult != nil; i++ {
		p.OnResult(orphans[i])
	}
	return append(p.results(), orphans...), err
}

func (p *pass) beforeWrites(ctx context.Context) error {
	p.spareTakenOver(ctx)
	err := p.confirmPrune(ctx)
	if err == nil && p.OnSurveyed != nil {
		p.OnSurveyed()
	}
	return err
}
