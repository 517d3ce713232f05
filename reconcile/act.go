package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/store"
)

// maxRounds bounds the operations on one resource in one pass, since its content may never stand still.
const maxRounds = 5

// maxSettles bounds the waits for content to stand still: ten minutes of the daemon's default.
const maxSettles = 120

// busyError says that someone else is writing a dependency.
type busyError struct{ dep *task }

func (e busyError) Error() string { return e.dep.Address + " is in progress" }

// blockedError says why a resource may not be written now, through no fault of its own.
type blockedError string

func (e blockedError) Error() string { return string(e) }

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
	case t.gated():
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
	_, isBlocked := errors.AsType[blockedError](err)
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
	case isBusy, isBlocked:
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
		leave, err := t.rollout.enter(ctx, t)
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
		return t.saveAmended(ctx, lock)
	}
	t.acted = true
	if err := p.finish(ctx, t, lock); err != nil {
		return err
	}
	if dep := t.brokenDependency(); dep != nil && !p.rollingBack {
		t.block(dep.Address + " is " + string(dep.result.Status))
		return nil
	}
	for rounds, settles, settled := 0, 0, ""; ; {
		if err := p.mayWrite(ctx, t); err != nil {
			return err
		}
		l, err := p.lookAgain(ctx, t)
		if err != nil {
			return err
		}
		t.show(t.record, l)
		stop := cmp.Or(t.gate, t.veto, p.newGate(ctx, t, l))
		if l.writes() {
			stop = cmp.Or(stop, t.rollout.stop(t.record, l.obs.Revision))
		}
		switch {
		case l.busy():
			err = l.obs.Wait(ctx, p.reporter(t, l.obs.Secrets))
		case !l.writes():
			return t.rest(ctx, lock, l)
		case stop != "":
			t.block(stop)
			return nil
		case l.obs.Partial:
			return errors.New("a value is still unknown although its dependencies have ended")
		case p.Settle > 0 && settled != l.obs.Revision.Digest:
			if settles++; settles > maxSettles {
				return fmt.Errorf("its inputs have not stood still for %s in %d tries\nLook for one that differs on every read, such as a generated time", p.Settle, maxSettles)
			}
			settled, err = l.obs.Revision.Digest, schedule.Sleep(ctx, p.Settle)
		case rounds == maxRounds:
			return fmt.Errorf("it changed again during each of %d operations in a row\nRun again once its inputs stand still", maxRounds)
		default:
			rounds++
			var held bool
			if held, err = p.guarded(ctx, t, lock, l); held {
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
}

// rest records a look that leads to no write.
func (t *task) rest(ctx context.Context, lock *store.Lock, l look) error {
	t.gateIfRolledBack(l)
	// After a forced update has failed, the resource runs its revision all the same.
	if done := t.result.History; l.err == nil && len(done) > 0 {
		if last := done[len(done)-1]; last.Result == store.Failed && last.Digest == l.obs.Revision.Digest {
			t.fail(errors.New(last.Message))
		}
	}
	t.proposeAmendment(l)
	return t.saveAmended(ctx, lock)
}

// proposeAmendment notes what a look that leads to no write would change in the record.
func (t *task) proposeAmendment(l look) {
	t.amended, t.keep = nil, nil
	if rec := *t.record; t.amend(&rec, l) {
		if t.amended = &rec; t.record.Applied == nil && rec.Applied != nil {
			t.keep = l.obs.Keep
		}
	}
}

func (t *task) saveAmended(ctx context.Context, lock *store.Lock) error {
	if t.amended == nil {
		return nil
	}
	if t.keep != nil {
		_ = t.keep(ctx) // without it only a diff or a rollback is poorer
	}
	return t.save(ctx, lock, t.amended)
}

// save makes rec the task's record, and adds what is new in its history to the result.
func (t *task) save(ctx context.Context, lock *store.Lock, rec *store.Record) error {
	if err := lock.Put(ctx, rec); err != nil {
		return err
	}
	if last := lastEntry(rec); !reflect.DeepEqual(last, lastEntry(t.record)) {
		t.result.History = append(t.result.History, last)
	}
	t.record, t.amended = rec, nil
	return nil
}
