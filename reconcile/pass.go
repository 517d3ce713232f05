package reconcile

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/store"
)

// mode is what sort of pass it is.
type mode int

const (
	planning mode = iota
	applying
	rollingBack
	destroying
	pruning
)

// pass is one run over the graph. It first surveys, which only reads, so that
// bad input is found before any write. Then it visits each node.
type pass struct {
	*Engine
	Pass
	mode      mode
	snapshot  *store.Snapshot
	tasks     []*task
	byAddress map[string]*task
	graph     schedule.Graph
	// declared holds the keys of the nodes that have been located, and identity says which config those came from.
	declared map[store.Key]bool
	identity Identity
	// orphans are the records that no node has, and leftovers those that also describe nothing.
	orphans   []*orphan
	leftovers []*store.Record
	twinning  twinning
	// undone holds, by block, the records that have been rolled back.
	undone schedule.Once[map[string][]*store.Record]
	// author is the keyed hash of Config.
	author string
}

// begin returns a pass that knows its nodes and their records, and has yet to look at them.
func (e *Engine) begin(ctx context.Context, opts Pass, m mode) (p *pass, err error) {
	p = &pass{Engine: e, Pass: opts, mode: m, author: e.sign(opts.Config)}
	if err := p.link(); err != nil {
		return nil, err
	}
	if p.snapshot, err = p.state.Snapshot(ctx); err != nil {
		return nil, err
	}
	if err := p.closeToOlder(ctx); err != nil {
		return nil, err
	}
	if p.Tenure != nil {
		p.Tenure.begin(p.snapshot)
	}
	if err := p.choose(ctx); err != nil {
		return nil, err
	}
	p.findOrphans(ctx)
	p.foresee()
	p.planRollouts()
	return p, nil
}

func (p *pass) foresee() {
	byKind := map[string][]*store.Record{}
	for _, t := range p.tasks {
		if t.role >= consulted && !t.isSource() {
			byKind[t.key.Kind] = append(byKind[t.key.Kind], t.record)
		}
	}
	for name, records := range byKind {
		if kind, ok := p.Kinds[name].(Foreseer); ok {
			kind.Foresee(records)
		}
	}
}

func (p *pass) link() error {
	p.byAddress = make(map[string]*task, len(p.Nodes))
	for i := range p.Nodes {
		n := &p.Nodes[i]
		if p.byAddress[n.Address] != nil {
			return fmt.Errorf("%s is declared twice", n.where())
		}
		p.byAddress[n.Address] = p.add(n, &store.Record{})
	}
	for _, t := range p.tasks {
		for _, address := range t.DependsOn {
			dep := p.byAddress[address]
			if dep == nil {
				return fmt.Errorf("%s depends on %s, which is not declared", t.where(), address)
			}
			p.graph[t.index], t.deps = append(p.graph[t.index], dep.index), append(t.deps, dep)
		}
	}
	return p.checkCycle(p.graph)
}

func (p *pass) add(n *Node, rec *store.Record) *task {
	t := &task{Node: n, index: len(p.tasks), key: rec.Key, record: rec, visited: make(chan struct{})}
	p.tasks, p.graph = append(p.tasks, t), append(p.graph, nil)
	return t
}

func (p *pass) checkCycle(g schedule.Graph) error {
	cycle := g.Cycle()
	if cycle == nil {
		return nil
	}
	path := make([]string, len(cycle))
	for i, key := range cycle {
		path[i] = p.tasks[key].Address
	}
	return fmt.Errorf("%s is on a cycle: %s\nRemove one of these references", p.tasks[cycle[0]].where(), strings.Join(path, " -> "))
}

// locate finds the records of the marked nodes.
func (p *pass) locate(ctx context.Context, marked []bool) error {
	make(schedule.Graph, len(p.tasks)).Walk(lookers, func(i int) {
		if t := p.tasks[i]; marked[i] && !t.isSource() {
			p.locateOne(ctx, t)
		}
	})
	var errs []error
	owners := map[store.Key]*task{}
	for _, t := range p.tasks {
		key := t.key
		if first, taken := owners[key]; taken && key != (store.Key{}) {
			errs = append(errs, fmt.Errorf("%s and %s are both %s %s in account %s, region %s\nGive one of them another name",
				first.where(), t.where(), key.Kind, key.Name, key.Account, key.Region))
		}
		owners[key] = t
	}
	return errors.Join(errs...)
}

func (p *pass) locateOne(ctx context.Context, t *task) {
	if t.Locate == nil {
		t.lost = errors.New("its node has no Locate\nSet Locate and Resolve for a resource, or Read for a source")
		return
	}
	key, err := t.Locate(ctx)
	if err != nil {
		t.lost = err
		return
	}
	t.key, t.record.Key, t.lost = key, key, p.snapshot.Damaged[key]
	t.control = p.snapshot.Control(key)
	if rec, ok := p.snapshot.Records[key]; ok {
		t.record = rec
	}
}

// results lists what was looked at, and whatever else stands in its way.
func (p *pass) results() []Result {
	var results []Result
	for _, t := range p.tasks {
		if r, ok := p.report(t); ok {
			results = append(results, r)
		}
	}
	return results
}

// visitedResults is for a pass that has ended early, since some writes may have been made.
func (p *pass) visitedResults() []Result {
	var results []Result
	for _, t := range p.tasks {
		if r, ok := p.report(t); ok && t.finding().final {
			results = append(results, r)
		}
	}
	return results
}

func (p *pass) report(t *task) (Result, bool) {
	r := t.result()
	inTheWay := t.role == supplier && r.Status != Converged && (p.mode != rollingBack || t.lost != nil)
	return r, t.role >= consulted || inTheWay || t.role == outsider && t.lost != nil && t.harmed
}

func (p *pass) emit(t *task, e Event) {
	if p.OnEvent != nil {
		e.Address = t.Address
		p.OnEvent(e)
	}
}
