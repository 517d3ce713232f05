package reconcile

import (
	"cmp"
	"context"
	"slices"

	"github.com/restack/restack/internal/verdict"
)

// turn is an instance that waits to see how others of its block fare.
type turn struct {
	task    *task
	finding finding
	facts   verdict.Facts
	given   chan finding
}

// place is an instance's place in the line for turns.
type place struct {
	// ahead is the instance that asks before it, and asked is closed once it has asked itself.
	ahead *task
	asked chan struct{}
}

// lineUp fixes the order in which instances that are ready together ask for their turns,
// so that the same one goes first in every pass. What has been tried before comes first.
func (p *pass) lineUp(batch []*task) {
	instances := slices.DeleteFunc(slices.Clone(batch), func(t *task) bool { return t.rollout == nil })
	rank := func(t *task) int {
		if t.record.Pending != nil || t.record.Failure != nil {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(instances, func(a, b *task) int { return cmp.Compare(rank(a), rank(b)) })
	last := map[*rollout]*task{}
	for _, t := range instances {
		t.rollout.update(t, t.finding())
		if p.mode == planning || len(t.exporters)+len(t.importers) > 0 {
			continue
		}
		if t.asked = make(chan struct{}); last[t.rollout] != nil && slices.Equal(last[t.rollout].before(), t.before()) {
			t.ahead = last[t.rollout]
		}
		last[t.rollout] = t
	}
}

// takeTurn gives the verdict with max_failures. If that objects while this pass is at work on the block, it waits.
func (p *pass) takeTurn(ctx context.Context, t *task, f finding) (finding, error) {
	r := t.rollout
	if r == nil || !f.look.writes() && !f.hasWork() {
		return f, nil
	}
	was, facts := f.verdict.Reason, p.facts(ctx, t, f)
	if p.mode == planning {
		r.mu.Lock()
		defer r.mu.Unlock()
		f = f.judgedOn(r.complete(t, newInputs(f.record, f.revision()), facts))
		f.moved = f.moved || f.verdict.Reason != was
		return f, nil
	}
	if t.ahead != nil {
		<-t.ahead.asked
	}
	given := r.ask(&turn{t, f, facts, make(chan finding, 1)})
	select {
	case f = <-given:
		f.moved = f.moved || f.verdict.Reason != was
		return f, nil
	case <-ctx.Done():
		return f, ctx.Err()
	}
}

func (r *rollout) ask(next *turn) <-chan finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := next.task
	if t.hasAsked(); r.working[t] {
		delete(r.working, t)
		r.note(t, next.finding)
		r.admit()
	}
	if !r.give(next) {
		r.queue = append(r.queue, next)
	}
	return next.given
}

// hasAsked lets the next in line ask. It is called with the rollout's mutex held.
func (t *task) hasAsked() {
	select {
	case <-t.asked:
	default:
		if t.asked != nil {
			close(t.asked)
		}
	}
}

// give reports whether the turn's wait is over.
func (r *rollout) give(next *turn) bool {
	f := r.claim(next.task, next.finding, next.facts)
	if f.verdict.Reason == verdict.MaxFailures && f.record.Pending == nil && len(r.working) > 0 {
		return false
	}
	if f.hasWork() {
		r.working[next.task] = true
	}
	next.given <- f
	return true
}

func (r *rollout) admit() {
	var waiting []*turn
	for _, next := range r.queue {
		if !r.give(next) {
			waiting = append(waiting, next)
		}
	}
	r.queue = waiting
}

// end takes in the end of an instance's visit.
func (r *rollout) end(t *task, f finding) {
	if r == nil {
		return
	}
	if t.ahead != nil {
		<-t.ahead.asked
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t.hasAsked()
	delete(r.working, t)
	r.queue = slices.DeleteFunc(r.queue, func(next *turn) bool { return next.task == t })
	r.note(t, f)
	r.admit()
}
