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
	// failed holds what was new to each instance that has failed.
	failed map[store.Key][]store.Input
}

// planRollouts counts the failures of earlier passes, unless the instance has moved on from them.
func (p *pass) planRollouts() {
	blocks, tasks := map[string]*rollout{}, map[string]*task{}
	for _, t := range p.tasks {
		if t.MaxFailures == 0 {
			continue
		}
		name := addr.Block(t.Address)
		if blocks[name] == nil {
			blocks[name] = &rollout{
				limit: t.MaxFailures, scouts: make(chan struct{}, t.MaxFailures), proven: make(chan struct{}), failed: map[store.Key][]store.Input{},
			}
		}
		t.rollout, tasks[t.Address] = blocks[name], t
	}
	for key, rec := range p.snapshot.Records {
		t := tasks[rec.Address]
		if t != nil && rec.Failure != nil && !rec.Orphaned && (t.result.Digest == "" || t.result.Digest == rec.Failure.Revision.Digest) {
			t.rollout.failed[key] = newInputs(rec, rec.Failure.Revision)
		}
	}
}

func newInputs(rec *store.Record, revision store.Revision) []store.Input {
	return slices.DeleteFunc(slices.Clone(revision.Inputs), func(in store.Input) bool {
		return rec.Applied != nil && hasInput(rec.Applied.Inputs, in)
	})
}

func hasInput(inputs []store.Input, in store.Input) bool {
	return slices.ContainsFunc(inputs, func(other store.Input) bool { return other.Name == in.Name && other.Value == in.Value })
}

// enter waits for an instance's turn. The methods of a nil rollout allow everything.
func (r *rollout) enter(ctx context.Context) (leave func(), err error) {
	if r == nil {
		return func() {}, nil
	}
	select {
	case <-r.proven:
		return func() {}, nil
	case r.scouts <- struct{}{}:
		return func() { <-r.scouts }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// stop says why the revision may not be started on rec, or returns "".
func (r *rollout) stop(rec *store.Record, revision store.Revision) string {
	if r == nil || rec.Failure != nil && rec.Failure.Revision.Digest == revision.Digest {
		return "" // a retry reaches no further instance
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	fresh, count := newInputs(rec, revision), 0
	for key, inputs := range r.failed {
		if key != rec.Key && slices.ContainsFunc(fresh, func(in store.Input) bool { return hasInput(inputs, in) }) {
			count++
		}
	}
	if count < r.limit {
		return ""
	}
	return fmt.Sprintf("max_failures is %d, and %d of its block failed on this content", r.limit, count)
}

// ended takes in the end of an operation on rec, which is as it was before.
func (r *rollout) ended(rec *store.Record, revision store.Revision, end End) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch end {
	case Done, Unchanged:
		delete(r.failed, rec.Key)
		r.prove.Do(func() { close(r.proven) })
	case Broke, Refused:
		r.failed[rec.Key] = newInputs(rec, revision)
	case Superseded:
	}
}
