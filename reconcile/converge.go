package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

const (
	// maxWrites bounds the operations on one resource in one pass, since its content may never stand still.
	maxWrites = 5
	// maxSettles bounds the waits for content to stand still: ten minutes of the daemon's default.
	maxSettles = 120
)

// converge goes round until a look finds nothing that may be done.
func (w writer) converge(ctx context.Context, f finding) (finding, error) {
	f, err := w.attach(ctx, f)
	for err == nil {
		if f, err = w.gather(ctx, f); err != nil {
			break
		}
		switch f = w.judgeAnew(ctx, f); {
		case f.look.arrived():
			f, err = w.attachLate(ctx, f)
		case f.withdrawn():
			f, err = w.abandon(ctx, f)
		case f.look.busy() && f.verdict.Go():
			err = f.look.obs.Wait(ctx, w.reporter(f.look.obs.Secrets))
		case !f.mayWrite():
			return w.note(ctx, f)
		case w.Settle > 0 && f.unsent == nil && f.done.settled != f.look.digest():
			f, err = w.settle(ctx, f)
		default:
			f, err = w.write(ctx, f)
		}
	}
	if errors.Is(err, errStopped) {
		return w.note(ctx, f)
	}
	return f, err
}

// write makes one write. Whatever stops it before the send leaves nothing in the journal.
func (w writer) write(ctx context.Context, f finding) (finding, error) {
	f, op, err := w.prepare(ctx, f)
	if err == nil {
		f, err = w.journal(ctx, f, op)
	}
	if err == nil {
		var outcome Outcome
		if f, outcome, err = w.send(ctx, f, unsent); err == nil {
			f, err = w.record(ctx, f, outcome)
		}
	}
	if errors.Is(err, ErrLookAgain) {
		return f, nil
	}
	return f, err
}

// gather reads everything again, or a slow process would deploy old values over new.
func (w writer) gather(ctx context.Context, f finding) (_ finding, err error) {
	t := w.task
	f.look = look{}
	if f, err = w.reread(ctx, f, resourcesIn(t.deps)); err != nil {
		return f, err
	}
	if f = w.judge(ctx, t, f); !f.worthALook() {
		return f, nil
	}
	up, err := t.readUpstream(ctx, f.ancestors, true)
	if err != nil && f.verdict.Go() {
		return f, err
	} else if err == nil {
		f.look = w.look(ctx, t, f, up, true)
	}
	if f.rollbackIsOver() && f.verdict.Go() {
		f, err = w.endRollback(ctx, f)
	}
	if err == nil && (f.look.writes() || f.unsent != nil) {
		f, err = w.reread(ctx, f, t.lineage())
	}
	return f, cmp.Or(err, ctx.Err())
}

// reread reads the control anew, and the ancestors given.
func (w writer) reread(ctx context.Context, f finding, ancestors []*task) (_ finding, err error) {
	if w.mode == rollingBack {
		ancestors = resourcesIn(w.task.deps) // only their values matter
	}
	f.ancestors = make(map[*task]stored, len(ancestors))
	for _, a := range ancestors {
		if a.key == (store.Key{}) {
			continue
		}
		var s stored
		if s.record, err = w.state.Get(ctx, a.key); err == nil {
			s.control, err = w.state.Control(ctx, a.key)
		}
		if err != nil {
			return f, fmt.Errorf("%s: %w", a.Address, err)
		}
		f.ancestors[a] = s
	}
	control, err := w.state.Control(ctx, w.task.key)
	if err != nil {
		return f, err
	}
	everything, err := w.state.Control(ctx, store.Everything())
	if err == nil {
		f.control = control.Under(everything)
	}
	return f, err
}

// judgeAnew is judge with max_failures.
func (w writer) judgeAnew(ctx context.Context, f finding) finding {
	return w.task.rollout.judge(w.task, f, w.facts(ctx, w.task, f))
}

// mayWrite reports whether there is a write, which only a preview could still stop.
func (f finding) mayWrite() bool {
	if f.unsent != nil {
		return f.stillWanted() && f.verdict.Go()
	}
	return f.look.writes() && (f.verdict.Go() || f.needsPreview)
}

func (w writer) settle(ctx context.Context, f finding) (finding, error) {
	if f.done.settles++; f.done.settles > maxSettles {
		return f, fmt.Errorf("its inputs have not stood still for %s in %d tries\nLook for one that differs on every read, such as a generated time", w.Settle, maxSettles)
	}
	f.done.settled = f.look.digest()
	return f, schedule.Sleep(ctx, w.Settle)
}

// note records a look that leads to no write.
func (w writer) note(ctx context.Context, f finding) (finding, error) {
	f.needsPreview = false
	rec, changed := w.amend(w.task, f)
	if !changed {
		return f, nil
	}
	if !sameLive(f.record.Live, rec.Live) {
		err := f.look.preserve(ctx)
		if errors.Is(err, ErrLookAgain) && f.done.writes < maxWrites {
			f.done.writes++
			return w.converge(ctx, f)
		} else if err != nil {
			return f, err
		}
	}
	adopted, held := f.record.Applied == nil && rec.Applied != nil, rec.Hold != nil && rec.Hold != f.record.Hold
	if (adopted || held) && f.look.obs.Keep != nil {
		_ = f.look.obs.Keep(ctx) // without it only a diff or a rollback is poorer
	}
	return w.save(ctx, f, rec)
}

// errStopped says that a verdict, which is in the finding, has stopped a write on its way.
var errStopped = errors.New("the write may no longer go ahead")

// confirm asks for the verdict once more, on a request that is ready to be sent.
func (w writer) confirm(ctx context.Context, f finding, stage verdict.Stage) (_ finding, err error) {
	var ancestors []*task
	if stage != verdict.Underway {
		ancestors = w.task.lineage()
	}
	if f, err = w.reread(ctx, f, ancestors); err != nil {
		return f, err
	}
	facts := w.facts(ctx, w.task, f)
	if facts.Write.Stage = stage; facts.Write.Action == store.Delete {
		facts.Intent = verdict.Destroy
	}
	switch f = w.task.rollout.judge(w.task, f, facts); {
	case f.verdict.Go():
		return f, nil
	case stage != verdict.Underway && verdict.RolledBackSince(f.control, f.look.under):
		return f, ErrLookAgain
	}
	return f, errStopped
}
