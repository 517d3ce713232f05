package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/store"
)

// pass is one run over the graph. It first surveys, which only reads, so that
// bad input is found before any write. Then it acts on what needs it.
type pass struct {
	*Engine
	Pass
	snapshot *store.Snapshot
	tasks    []*task
	graph    schedule.Graph
	orphans  []*store.Record
	// author is the keyed hash of Config.
	author string
	// confirmed is set once the caller has agreed to what is pruned.
	confirmed bool
	// deleting is set for Destroy, which no pause stops, and pruned if that deletes orphans.
	deleting, pruned bool
	// rollingBack is set for Rollback, which neither a pause nor a dependency stops.
	rollingBack bool
	// steered holds the addresses that Rollback has sent back.
	steered map[string]bool
}

// task is a node within a pass. Only its own visit writes to it, and its
// dependants read it afterwards.
type task struct {
	*Node
	// deps are the nodes whose values it may use. before also has those that only come first.
	deps, before []*task
	rollout      *rollout
	// asked is set for what the caller named, selected also for what that entails,
	// and needed also for what merely supplies values.
	asked, selected, needed bool

	// author signs what it writes.
	author string
	// key is zero unless it has been located.
	key     store.Key
	record  *store.Record
	control store.Control
	// lost says why there is no record to work on.
	lost   error
	result Result
	offer  Offer
	// seen is the revision that it was last seen to need, if the pass uses any of it.
	seen *store.Revision
	// surveyed holds its inputs as the pass first saw them.
	surveyed []store.Input
	// gate says why it and its dependants may not be written, and veto why it alone may not.
	gate, veto string
	// surplus names the parts of it that have left the config, and pruning says that they may go.
	surplus []string
	pruning bool
	// todo is set if it needs more than a look, amended if only its record does.
	todo    bool
	amended *store.Record
	// acted says that its result is no longer the survey's.
	acted bool
	// succeeded says that its last operation in this pass did.
	succeeded bool
	// forceSpent says that it has had the one operation that Force asks for.
	forceSpent bool
	// keep stores the content of a revision that amended adopts.
	keep func(context.Context) error
}

func (t *task) isSource() bool { return t.Read != nil }

func (p *pass) survey(ctx context.Context) (err error) {
	p.author = p.sign(p.Config)
	if err := p.link(); err != nil {
		return err
	}
	if p.snapshot, err = p.state.Snapshot(ctx); err != nil {
		return err
	}
	if p.Tenure != nil {
		p.Tenure.begin(p.snapshot)
	}
	if err := p.choose(ctx); err != nil {
		return err
	}
	p.findOrphans()
	p.foresee()
	p.examineAll(ctx)
	if err := p.relate(ctx); err != nil {
		return err
	}
	return ctx.Err()
}

func (p *pass) foresee() {
	byKind := map[string][]*store.Record{}
	for _, t := range p.tasks {
		if t.selected && !t.isSource() {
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
	index := make(map[string]int, len(p.Nodes))
	for i := range p.Nodes {
		n := &p.Nodes[i]
		if _, twice := index[n.Address]; twice {
			return fmt.Errorf("%s is declared twice", n.where())
		}
		index[n.Address] = i
		p.tasks = append(p.tasks, &task{Node: n, author: p.author, record: &store.Record{}})
	}
	p.graph = make(schedule.Graph, len(p.tasks))
	for i, t := range p.tasks {
		for _, address := range t.DependsOn {
			dep, ok := index[address]
			if !ok {
				return fmt.Errorf("%s depends on %s, which is not declared", t.where(), address)
			}
			p.graph[i], t.deps = append(p.graph[i], dep), append(t.deps, p.tasks[dep])
		}
		t.before = slices.Clip(t.deps)
	}
	return p.checkCycle()
}

func (p *pass) checkCycle() error {
	cycle := p.graph.Cycle()
	if cycle == nil {
		return nil
	}
	path := make([]string, len(cycle))
	for i, key := range cycle {
		path[i] = p.tasks[key].Address
	}
	return fmt.Errorf("%s is on a cycle: %s\nRemove one of these references", p.tasks[cycle[0]].where(), strings.Join(path, " -> "))
}

func (n *Node) where() string {
	if n.Origin == "" {
		return n.Address
	}
	return n.Address + " (" + n.Origin + ")"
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
	key, err := t.Locate(ctx)
	if err != nil {
		t.lost = err
		return
	}
	t.key, t.record.Key, t.lost = key, key, p.snapshot.Damaged[key]
	t.control = p.snapshot.Controls[key]
	if rec, ok := p.snapshot.Records[key]; ok {
		t.record = rec
	}
}

// results lists what was selected, and whatever else stands in its way.
func (p *pass) results() []Result {
	var results []Result
	for _, t := range p.tasks {
		if p.reports(t) {
			results = append(results, t.report())
		}
	}
	return results
}

func (p *pass) reports(t *task) bool {
	return t.selected || t.needed && t.result.Status != Converged && (!p.rollingBack || t.lost != nil)
}

func (t *task) report() Result {
	r := t.result
	r.Address, r.Key, r.Source = t.Address, t.key, t.isSource()
	if rec := t.record; r.Status == Failed && rec.Error != "" {
		r.Since = rec.ErrorSince
	} else if r.Status == Failed && rec.Failure != nil {
		r.Since = rec.Failure.Time
	}
	r.DependsOn, r.References = slices.Clip(t.DependsOn), t.References
	for _, provider := range t.before[len(t.deps):] {
		r.DependsOn = append(r.DependsOn, provider.Address)
	}
	return r
}

// dependencyKeys lists the records that t comes after, looking through sources.
func (t *task) dependencyKeys() []store.Key {
	var keys []store.Key
	for _, dep := range t.before {
		if dep.isSource() {
			keys = append(keys, dep.dependencyKeys()...)
		} else if dep.key != (store.Key{}) {
			keys = append(keys, dep.key)
		}
	}
	return sortedKeys(keys)
}

func sortedKeys(keys []store.Key) []store.Key {
	slices.SortFunc(keys, func(a, b store.Key) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(keys)
}

func (p *pass) emit(t *task, e Event) {
	if p.OnEvent != nil {
		e.Address = t.Address
		p.OnEvent(e)
	}
}
