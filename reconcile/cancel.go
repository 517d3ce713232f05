package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// Cancel cancels what is running on each record, and waits until the outcome is recorded, by this process or by
// the one that follows the operation. That revision is not tried again by itself. It returns an error for each
// record, which is nil if it was cancelled. Of opts it uses Kinds and OnEvent.
func (e *Engine) Cancel(ctx context.Context, opts Pass, records []*store.Record) []error {
	// This pass attaches only to an operation that has ended, and whose events have been shown.
	p := &pass{Engine: e, Pass: Pass{Kinds: opts.Kinds}, mode: rollingBack}
	for _, rec := range records {
		p.add(&Node{Address: rec.Address}, rec)
	}
	errs := make([]error, len(records))
	var all sync.WaitGroup
	for i, t := range p.tasks {
		all.Go(func() { errs[i] = p.cancel(ctx, t, opts.OnEvent) })
	}
	all.Wait()
	return errs
}

func (p *pass) cancel(ctx context.Context, t *task, onEvent func(Event)) error {
	kind, err := p.kind(t.key)
	if err != nil {
		return err
	}
	canceller, ok := kind.(Canceller)
	if !ok {
		return fmt.Errorf("an operation on a %s cannot be cancelled\nWait for it to end", t.key.Kind)
	}
	op, accepted := store.Operation{}, false
	if t.record.Pending != nil {
		op = *t.record.Pending
	}
	err = secret.Error(canceller.Cancel(ctx, &Cancellation{
		Record: t.record,
		Accepted: func() {
			accepted = true
			p.state.Log(ctx, t.key, t.Address, store.EventCancel, op.Revision.Digest)
		},
		Report: func(e Event) {
			if e.Address, e.Message = t.Address, secret.Mask(e.Message, op.Secrets); onEvent != nil {
				onEvent(e)
			}
		},
	}), op.Secrets)
	if accepted && op.Token != "" && ctx.Err() == nil {
		err = p.recordCancel(ctx, t, op, err)
	}
	switch {
	case accepted && err != nil && ctx.Err() != nil:
		return errors.New("stopped waiting; the cancel goes on\nRun again to wait for it")
	case errors.Is(err, ErrNothingToCancel) && op.Token != "":
		return fmt.Errorf("%w\nIts request has either ended or not been sent. To keep it from being sent, use restack pause", err)
	}
	return err
}

// recordCancel waits until op has left the journal, and takes it out if nobody else does. ended is how the cancel itself ended.
func (p *pass) recordCancel(ctx context.Context, t *task, op store.Operation, ended error) error {
	for pace := (schedule.Pace{First: 50 * time.Millisecond, Most: time.Second}); ; {
		rec, err := p.state.Get(ctx, t.key)
		if err == nil && (inJournal(rec, op) || isToBeRetried(rec, op)) {
			var f finding
			f, err = p.tryLocked(ctx, t, t.finding(), p.writers, func(w writer, ctx context.Context, f finding) (finding, error) {
				return w.endCancelled(ctx, f, op)
			})
			rec = f.record
		}
		if _, locked := errors.AsType[*store.LockedError](err); locked {
			if err = pace.Wait(ctx); err == nil {
				continue
			}
		}
		if err != nil {
			return errors.Join(ended, err)
		}
		return judgeCancel(rec, op, ended)
	}
}

// judgeCancel goes by the record, since what was seen to end may have been a step before the update itself.
func judgeCancel(rec *store.Record, op store.Operation, ended error) error {
	switch {
	case endedAs(rec, op, store.Failed) && rec.Doubt == "":
		return nil // a rollback that failed has been continued to its end
	case ended != nil:
		return ended
	case endedAs(rec, op, store.Succeeded):
		return errors.New("the update had yet to begin, and has since succeeded\nTo go back, use restack rollback")
	case inJournal(rec, op):
		return errors.New("the update has yet to be sent\nTo keep it from being sent, use restack pause")
	}
	return nil
}

// endCancelled also ends the retries of an update that was failing by itself, or at its timeout, as it was cancelled.
func (w writer) endCancelled(ctx context.Context, f finding, op store.Operation) (_ finding, err error) {
	if inJournal(f.record, op) {
		f, err = w.attach(ctx, f)
	}
	if err != nil || !isToBeRetried(f.record, op) {
		return f, err
	}
	rec, failure := *f.record, *f.record.Failure
	failure.Count, rec.Failure = verdict.MaxTries, &failure
	return w.save(ctx, f, &rec)
}

func inJournal(rec *store.Record, op store.Operation) bool {
	return rec.Pending != nil && rec.Pending.Token == op.Token
}

func endedAs(rec *store.Record, op store.Operation, result store.Result) bool {
	return slices.ContainsFunc(rec.History, func(e store.Entry) bool { return e.Token == op.Token && e.Result == result })
}

// isToBeRetried is false once another operation has begun, which may hold the lock for long.
func isToBeRetried(rec *store.Record, op store.Operation) bool {
	failure := rec.Failure
	return rec.Pending == nil && endedAs(rec, op, store.Failed) && failure != nil && failure.Revision.Digest == op.Revision.Digest && failure.Count < verdict.MaxTries
}
