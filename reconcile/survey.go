package reconcile

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// patience is how long the survey waits for one node before the others go on, give or take as much again.
const patience = time.Second

// survey looks at each node once. It hands them to next in batches, each with or after
// all its ancestors. There is more than one batch only if some are slow to answer.
func (p *pass) survey(ctx context.Context, next func(batch []*task) error) (err error) {
	release := func(surveyed []bool) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return
		}
		var batch []*task
		if batch, err = p.relate(ctx, surveyed); err == nil {
			err = next(batch)
		}
	}
	reads := reads{running: map[string]bool{}}
	visit := func(i int) {
		t := p.tasks[i]
		reads.begin(t.Address)
		p.examineAnew(ctx, t)
		reads.end(p.Engine, t.Address)
	}
	// A plan, a question about pruning and a rollback are about the whole.
	if p.mode == applying && p.Prune == nil {
		p.graph.WalkPastSlow(lookers, patience, visit, func(surveyed []bool) {
			reads.markSlow(p.Engine)
			release(surveyed)
		})
	} else {
		p.graph.Walk(lookers, visit)
	}
	release(slices.Repeat([]bool{true}, len(p.tasks)))
	return err
}

func (p *pass) surveyAll(ctx context.Context) (all []*task, err error) {
	err = p.survey(ctx, func(batch []*task) error {
		all = batch
		return nil
	})
	return all, err
}

// reads tells an engine's later passes which nodes a survey is stuck on.
type reads struct {
	mu sync.Mutex
	// running says, for each address that is being read, whether it has been marked as slow.
	running map[string]bool
}

func (r *reads) begin(address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[address] = false
}

func (r *reads) markSlow(e *Engine) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for address, marked := range r.running {
		r.running[address] = marked || e.slow.Take(address)
	}
}

func (r *reads) end(e *Engine, address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running[address] {
		e.slow.Release(address)
	}
	delete(r.running, address)
}

func (p *pass) examineAnew(ctx context.Context, t *task) {
	t.publish(p.examine(ctx, t, finding{stored: stored{t.record, t.control}}))
}

// examine says, without a lock or a write, what t needs and whether it may have that.
func (p *pass) examine(ctx context.Context, t *task, was finding) finding {
	f := finding{stored: was.stored, done: was.done, early: was.early, moved: was.moved}
	if t.lost != nil {
		f.look = failedLook(t.lost)
	}
	if t.lost != nil || t.role == outsider {
		return f
	}
	if f = p.judge(ctx, t, f); t.role == supplier || f.record.Pending != nil || !f.worthALook() {
		return f
	}
	if p.Resting != nil {
		if err := p.Resting(t.Address); err != nil {
			f.look = look{err: err, borrowed: true}
			return f
		}
	}
	if t.isSource() {
		reading, err := t.Read(ctx, t.offers(f.early).values, false)
		f.reading, f.look.err = &reading, err
		return f
	}
	f.look = p.look(ctx, t, f, t.offers(f.early), false)
	return p.judge(ctx, t, f)
}
