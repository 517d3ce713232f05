package reconcile

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/store"
)

// writer is a task whose lock is held.
type writer struct {
	*pass
	task *task
	lock *store.Lock
}

// step is done with a task's lock held, and its record read anew.
type step func(writer, context.Context, finding) (finding, error)

func (p *pass) locked(ctx context.Context, t *task, f finding, slots *semaphore.Weighted, do step) (finding, error) {
	pace := schedule.Pace{First: 50 * time.Millisecond, Most: time.Second}
	for waited := false; ; waited = true {
		next, err := p.tryLocked(ctx, t, f, slots, do)
		locked, isLocked := errors.AsType[*store.LockedError](err)
		if !isLocked || !p.Wait {
			return next, err
		}
		if !waited {
			p.emit(t, Event{Message: "waiting: " + locked.Error()})
		}
		if err := pace.Wait(ctx); err != nil {
			return f, err
		}
	}
}

func (p *pass) tryLocked(ctx context.Context, t *task, f finding, slots *semaphore.Weighted, do step) (finding, error) {
	// The claim comes before the slot, or overlapping passes would queue up for one record.
	if !p.claims.Take(t.key) {
		return f, &store.LockedError{Holder: "this process"}
	}
	defer p.claims.Release(t.key)
	if err := slots.Acquire(ctx, 1); err != nil {
		return f, err
	}
	defer slots.Release(1)
	lock, err := p.state.Lock(ctx, t.key)
	if err != nil {
		return f, err
	}
	defer lock.Release()
	rec, err := p.state.Get(ctx, t.key)
	if err != nil {
		return f, err
	}
	f.record, f.unsent = rec, nil
	return do(writer{p, t, lock}, ctx, f)
}

// save makes rec the record, and adds what is new in its history to the progress.
func (w writer) save(ctx context.Context, f finding, rec *store.Record) (finding, error) {
	grown := !reflect.DeepEqual(lastEntry(rec), lastEntry(f.record))
	if grown && lastEntry(rec).Result == store.Adopted {
		rec.History[len(rec.History)-1].By = w.state.Actor(ctx, rec.Key)
	}
	if err := w.lock.Put(ctx, rec); err != nil {
		return f, err
	}
	if grown {
		f.done.history = append(slices.Clip(f.done.history), lastEntry(rec))
	}
	// All of a full history is copied, so that a later write makes up for one that fails.
	if grown && len(rec.History) >= historyLength {
		w.state.LogHistory(ctx, rec.Key, rec.Address, slices.Concat(f.record.History, rec.History))
	}
	f.record = rec
	return f, nil
}
