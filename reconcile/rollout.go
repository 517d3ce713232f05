package reconcile

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/store"
)

// rollout keeps content that fails from reaching all the instances of a block.
type rollout struct {
	limit int
	// Until proven is closed by a first success, only as many run as may fail.
	scouts chan struct{}
	proven chan struct{}
	prove  sync.Once

	mu sync.Mutex
	// failed holds what was new to each instance that has failed, and flying to each whose operation has no known end.
	failed, flying map[store.Key][]store.Input
	// unsent holds the instances whose stored request a pause keeps from being sent.
	unsent map[store.Key]bool
	// worked holds the names and values that some instance runs.
	worked map[[2]string]bool
	// kept counts the scouts that stay out for those instances. One is always left, to be judged by stop.
	kept int
}

// planRollouts counts the failures of earlier passes, unless the instance has
// moved on from them, and the operations that those or other processes have begun.
func (p *pass) planRollouts() {
	blocks, tasks := map[string]*rollout{}, map[string]*task{}
	for _, t := range p.tasks {
		if t.MaxFailures == 0 {
			continue
		}
		name := addr.Block(t.Address)
		if blocks[name] == nil {
			blocks[name] = &rollout{
				limit: t.MaxFailures, scouts: make(chan struct{}, t.MaxFailures), proven: make(chan struct{}),
				failed: map[store.Key][]store.Input{}, flying: map[store.Key][]store.Input{},
				unsent: map[store.Key]bool{}, worked: map[[2]string]bool{},
			}
		}
		t.rollout, tasks[t.Address] = blocks[name], t
	}
	for key, rec := range p.snapshot.Records {
		t := tasks[rec.Address]
		if t == nil || rec.Orphaned {
			continue
		}
		t.rollout.note(rec)
		if rec.Failure != nil && (t.result.Digest == "" || t.result.Digest == rec.Failure.Revision.Digest) {
			t.rollout.failed[key] = newInputs(rec, rec.Failure.Revision)
		}
	}
	p.attachFirst()
}

// attachFirst orders a block's instances after those that are trying new content, so that they know how it ended.
func (p *pass) attachFirst() {
	first, graph := map[*rollout][]int{}, slices.Clone(p.graph)
	for i, t := range p.tasks {
		if r := t.rollout; r != nil && t.todo && len(first[r]) < r.limit && slices.ContainsFunc(r.flying[t.key], r.untried) {
			first[r] = append(first[r], i)
		}
	}
	for i, t := range p.tasks {
		if t.todo && t.record.Pending == nil {
			graph[i] = slices.Concat(graph[i], first[t.rollout])
		}
	}
	if len(first) > 0 && graph.Cycle() == nil {
		p.graph = graph
	}
}

// noNewInput stands for what an update risks when nothing is new, as under --force.
var noNewInput = store.Input{Name: "(none)"}

func newInputs(rec *store.Record, revision store.Revision) []store.Input {
	inputs := slices.DeleteFunc(slices.Clone(revision.Inputs), func(in store.Input) bool {
		return rec.Applied != nil && hasInput(rec.Applied.Inputs, in)
	})
	if len(inputs) == 0 {
		return []store.Input{noNewInput}
	}
	return inputs
}

func hasInput(inputs []store.Input, in store.Input) bool {
	return slices.ContainsFunc(inputs, func(other store.Input) bool { return other.Name == in.Name && other.Value == in.Value })
}

func (r *rollout) untried(in store.Input) bool { return !r.worked[[2]string{in.Name, in.Value}] }

func (r *rollout) noteWorking(inputs []store.Input) {
	for _, in := range inputs {
		r.worked[[2]string{in.Name, in.Value}] = true
	}
}

// note takes in a record, which another process may have written.
func (r *rollout) note(rec *store.Record) {
	if inputs, flew := r.flying[rec.Key]; flew && rec.Pending == nil && lastEntry(rec).Result == store.Failed {
		r.failed[rec.Key] = inputs
	}
	delete(r.flying, rec.Key)
	if rec.Pending != nil && rec.Pending.Action != store.Delete && !r.unsent[rec.Key] {
		r.flying[rec.Key] = newInputs(rec, rec.Pending.Revision)
	}
	if rec.Applied != nil {
		r.noteWorking(rec.Applied.Inputs)
	}
}

// enter waits for t's turn. The methods of a nil rollout allow everything.
func (r *rollout) enter(ctx context.Context, t *task) (leave func(), err error) {
	if r == nil {
		return func() {}, nil
	}
	for {
		select {
		case <-r.proven:
			return func() { r.leave(t.record, false) }, nil
		case r.scouts <- struct{}{}:
			if t.record.Pending != nil || t.record.Failure != nil || !r.keepScout() {
				return func() { r.leave(t.record, true) }, nil
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// keepScout reports whether a scout is owed to an instance that has failed, or may yet.
func (r *rollout) keepScout() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	owed := r.kept < min(len(r.failed)+len(r.flying), r.limit-1)
	if owed {
		r.kept++
	}
	return owed
}

func (r *rollout) leave(rec *store.Record, scout bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.note(rec); scout {
		<-r.scouts
	}
}

func (r *rollout) paused(key store.Key) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsent[key] = true
}

// stop says why the revision may not be started on rec, or returns "".
func (r *rollout) stop(rec *store.Record, revision store.Revision) string {
	if r == nil || rec.Failure != nil && rec.Failure.Revision.Digest == revision.Digest {
		return "" // a retry reaches no further instance
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	sharing := func(others map[store.Key][]store.Input, fresh []store.Input) (count int) {
		for key, inputs := range others {
			if key != rec.Key && slices.ContainsFunc(fresh, func(in store.Input) bool { return hasInput(inputs, in) }) {
				count++
			}
		}
		return count
	}
	fresh := newInputs(rec, revision)
	failed := sharing(r.failed, fresh)
	if failed >= r.limit {
		return fmt.Sprintf("max_failures is %d, and %d of its block failed on this content", r.limit, failed)
	}
	if flying := sharing(r.flying, slices.DeleteFunc(fresh, func(in store.Input) bool { return !r.untried(in) })); failed+flying >= r.limit {
		return fmt.Sprintf("max_failures is %d, and %d of its block may yet fail on this content", r.limit, flying)
	}
	return ""
}

// ended takes in the end of an operation on rec, which is as it was before.
func (r *rollout) ended(rec *store.Record, revision store.Revision, end End) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.flying, rec.Key)
	switch end {
	case Done, Unchanged:
		delete(r.failed, rec.Key)
		r.noteWorking(newInputs(rec, revision))
		r.prove.Do(func() { close(r.proven) })
	case Broke, Refused:
		r.failed[rec.Key] = newInputs(rec, revision)
	case Superseded:
	}
}
