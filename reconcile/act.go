package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/store"
)

// maxRounds bounds the operations on one resource in one pass, since its content may never stand still.
const maxRounds = 5

// busyError says that someone else is writing a dependency.
type busyError struct{ dep *task }

func (e busyError) Error() string { return e.dep.Address + " is in progress" }

// act does what t needs. It is called once its dependencies have been acted on.
func (p *pass) act(ctx context.Context, t *task) {
	if !t.needed {
		return
	}
	if slices.ContainsFunc(t.before, func(dep *task) bool { return dep.acted }) {
		t.acted = true
		if err := p.lookers.Acquire(ctx, 1); err != nil {
			p.conclude(ctx, t, err)
			return
		}
		p.examine(ctx, t)
		p.lookers.Release(1)
	}
	// A hook must not report success while another process may yet write.
	mustSee := p.Wait && t.selected && !t.isSource() && t.result.Status == Converged
	switch {
	case t.todo && t.gate != "" && t.record.Pending == nil:
		t.acted = true
		t.block(t.gate)
	case t.todo || t.amended != nil || mustSee:
		p.conclude(ctx, t, p.write(ctx, t))
	}
}

// write takes t's lock and converges it. It never waits for a dependency with the lock held.
func (p *pass) write(ctx context.Context, t *task) error {
	for {
		err := p.locked(ctx, t, p.converge)
		busy, ok := errors.AsType[busyError](err)
		if !ok || !p.Wait {
			return err
		}
		dep := &task{Node: busy.dep.Node, key: busy.dep.key, record: busy.dep.record}
		if err := p.locked(ctx, dep, p.finish); err != nil {
			return err
		}
	}
}

// conclude turns the error that ended the work on t into its status.
func (p *pass) conclude(ctx context.Context, t *task, err error) {
	if err == nil {
		return
	}
	locked, isLocked := errors.AsType[*store.LockedError](err)
	_, isBusy := errors.AsType[busyError](err)
	switch {
	case isLocked && !t.todo:
		return // only the record was behind, and whoever has it will see to that
	case isLocked:
		t.result.Status, t.result.Notes = InProgress, []string{locked.Error()}
		t.standStill(t.Address + " is in progress")
		if note := p.pauseNote(t); note != "" {
			t.pause(note)
		}
	case errors.Is(err, errPaused):
		t.pause(p.pauseNote(t))
	case isBusy, errors.Is(err, errRetired):
		t.block(err.Error())
	case ctx.Err() != nil && t.record.Pending != nil:
		t.result.Status = InProgress
		t.result.Err = errors.New("stopped waiting; the operation goes on\nRun again to attach to it")
	case ctx.Err() != nil:
		t.result.Status, t.result.Err = Pending, errors.New("stopped before any write")
	default:
		t.fail(err)
	}
	t.acted = true
}

// work is done with a task's lock held, and its record read anew.
type work func(context.Context, *task, *store.Lock) error

func (p *pass) locked(ctx context.Context, t *task, do work) error {
	pace := schedule.Pace{First: 50 * time.Millisecond, Most: time.Second}
	for waited := false; ; waited = true {
		err := p.tryLocked(ctx, t, do)
		locked, isLocked := errors.AsType[*store.LockedError](err)
		if !isLocked || !p.Wait {
			return err
		}
		if !waited {
			p.emit(t, Event{Message: "waiting: " + locked.Error()})
		}
		if err := pace.Wait(ctx); err != nil {
			return err
		}
	}
}

func (p *pass) tryLocked(ctx context.Context, t *task, do work) error {
	key := t.key
	// The claim comes before the slot, or overlapping passes would queue up for one record.
	if !p.claims.Take(key) {
		return &store.LockedError{Holder: "this process"}
	}
	defer p.claims.Release(key)
	slots := p.lookers
	if t.todo {
		leave, err := t.rollout.enter(ctx)
		if err != nil {
			return err
		}
		defer leave()
		slots = p.writers
	}
	if err := slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer slots.Release(1)
	lock, err := p.state.Lock(ctx, key)
	if err != nil {
		return err
	}
	defer lock.Release()
	rec, err := p.state.Get(ctx, key)
	if err != nil {
		return err
	}
	if rec.Version() != t.record.Version() {
		t.record, t.amended, t.todo = rec, nil, true
	}
	return do(ctx, t, lock)
}

// converge looks again, since all that was seen without the lock may be old,
// and goes round until a look finds nothing to do.
func (p *pass) converge(ctx context.Context, t *task, lock *store.Lock) error {
	if !t.todo {
		return t.save(ctx, lock, t.amended)
	}
	t.acted = true
	if err := p.finish(ctx, t, lock); err != nil {
		return err
	}
	if dep := t.brokenDependency(); dep != nil {
		t.block(dep.Address + " is " + string(dep.result.Status))
		return nil
	}
	for rounds, settled := 0, ""; ; {
		if err := p.mayWrite(ctx, t); err != nil {
			return err
		}
		l, stages, err := p.lookAgain(ctx, t)
		if err != nil {
			return err
		}
		t.show(t.record, l)
		stop := cmp.Or(t.gate, t.veto)
		if l.writes() {
			stop = cmp.Or(stop, t.rollout.stop(t.record, l.obs.Revision))
		}
		switch {
		case l.busy():
			err = l.obs.Wait(ctx, p.reporter(t, l.obs.Secrets))
		case !l.writes():
			if rec := *t.record; t.amend(&rec, l) {
				err = t.save(ctx, lock, &rec)
			}
			return err
		case stop != "":
			t.block(stop)
			return nil
		case l.obs.Partial:
			return errors.New("a value is still unknown although its dependencies have ended")
		case p.Settle > 0 && settled != l.obs.Revision.Digest:
			settled, err = l.obs.Revision.Digest, schedule.Sleep(ctx, p.Settle)
		case rounds == maxRounds:
			return fmt.Errorf("it changed again during each of %d operations in a row\nRun again once its inputs stand still", maxRounds)
		default:
			rounds++
			err = p.start(ctx, t, lock, l, stages)
		}
		if err != nil {
			return err
		}
	}
}

// lookAgain reads the dependencies too, or a slow process would deploy old values over new.
func (p *pass) lookAgain(ctx context.Context, t *task) (look, []func(context.Context) error, error) {
	var stages []func(context.Context) error
	up, err := p.freshUpstream(ctx, t, &stages)
	if err != nil {
		return look{}, nil, err
	}
	l := p.look(ctx, t, t.record, up, true)
	return l, stages, ctx.Err()
}

func (p *pass) freshUpstream(ctx context.Context, t *task, stages *[]func(context.Context) error) (Upstream, error) {
	up := make(Upstream, len(t.deps))
	for _, dep := range t.deps {
		if !dep.isSource() {
			rec, err := p.state.Get(ctx, dep.key)
			if err != nil {
				return nil, err
			}
			if rec.Pending != nil {
				return nil, busyError{dep}
			}
			up[dep.Address] = Offer{Values: rec.Values, Unknown: rec.Applied == nil}
			continue
		}
		above, err := p.freshUpstream(ctx, dep, stages)
		if err != nil {
			return nil, err
		}
		reading, err := dep.Read(ctx, above, true)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dep.Address, err)
		}
		if up[dep.Address] = reading.Offer; reading.Stage != nil {
			*stages = append(*stages, reading.Stage)
		}
	}
	return up, nil
}

// save makes rec the task's record, and adds what is new in its history to the result.
func (t *task) save(ctx context.Context, lock *store.Lock, rec *store.Record) error {
	if rec == nil {
		return nil
	}
	if err := lock.Put(ctx, rec); err != nil {
		return err
	}
	// addHistory always makes a new array.
	if old, n := t.record.History, len(rec.History); n > 0 && (len(old) == 0 || &old[0] != &rec.History[0]) {
		t.result.History = append(t.result.History, rec.History[n-1])
	}
	t.record, t.amended = rec, nil
	return nil
}
