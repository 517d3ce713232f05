package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// The order of writes makes a crash safe at any instant: the whole request and
// its token are stored before the call, and leave the record only in the write
// that records the outcome.

// journal stores the request, if the verdict still allows it.
func (w writer) journal(ctx context.Context, f finding, op store.Operation) (finding, error) {
	f, err := w.confirm(ctx, f, verdict.Prepared)
	if err == nil {
		f, err = w.forgetDestruction(ctx, f)
	}
	if err != nil || f.unsent != nil && f.record.Waiting == nil {
		return f, err
	}
	rec := *f.record
	if f.unsent == nil {
		w.label(w.task, &rec, f.control, false)
		notice(&rec, f.look.obs)
		forgetOldRequests(&rec)
	}
	return w.enter(ctx, f, &rec, op)
}

func (w writer) enter(ctx context.Context, f finding, rec *store.Record, op store.Operation) (finding, error) {
	if op.Started.IsZero() {
		op.Started, op.By = time.Now().UTC(), w.state.Actor(ctx, w.task.key)
	}
	rec.Pending, rec.Error, rec.Hold, rec.Waiting = &op, "", nil, nil
	return w.save(ctx, f, rec)
}

// forgetDestruction lets a daemon look after what a person has applied again.
func (w writer) forgetDestruction(ctx context.Context, f finding) (finding, error) {
	if !f.control.Destroyed {
		return f, nil
	}
	f.control.Destroyed = false
	return f, w.state.Steer(ctx, w.task.key, func(c *store.Control) { c.Destroyed = false })
}

// knowledge is what is known of the request in the journal.
type knowledge int

const (
	unsent    knowledge = iota // it has started nothing
	maybeSent                  // it is to be attached to, and otherwise left
	decided                    // it is to be seen through, whatever became of it
)

// send runs the request in the journal to its end.
func (w writer) send(ctx context.Context, f finding, known knowledge) (finding, Outcome, error) {
	op := *f.record.Pending
	kind, err := w.kind(w.task.key)
	if err != nil {
		return f, Outcome{}, err
	}
	resumed, before := known != unsent || f.unsent != nil, f.record
	started := Event{Action: op.Action, Reasons: op.Reasons}
	if resumed {
		started.Message = "attaching to operation " + op.Token
	}
	w.emit(w.task, started)

	// Until its first check has passed, the request stands as one that has started nothing.
	untouched, wasUnsent := known == unsent, f.unsent
	var stop error
	outcome, err := kind.Run(ctx, &Job{
		Token: op.Token, Request: op.Request, Stored: op.Started, Resumed: resumed, AttachOnly: known == maybeSent, Record: before,
		Hash: w.state.Hash, Report: w.reporter(op.Secrets),
		Check: func(ctx context.Context) error {
			stage := verdict.Underway
			if f.unsent = nil; untouched && op.Action != store.Delete {
				stage, f.unsent = verdict.Prepared, &Outcome{}
			}
			if f, stop = w.confirm(ctx, f, stage); stop != nil {
				return stop
			}
			untouched = false
			return w.lock.Check(ctx)
		},
		Checkpoint: func(ctx context.Context, request json.RawMessage) (err error) {
			rec, step := *f.record, op
			step.Request, step.Stamp, rec.Pending, rec.Waiting = request, "", &step, nil
			f, err = w.save(ctx, f, &rec)
			return err
		},
	})
	f.unsent = nil
	outcome.Message = secret.Mask(outcome.Message, op.Secrets)
	switch stopped := errors.Is(stop, errStopped) || errors.Is(stop, ErrLookAgain); {
	case err != nil && stopped && untouched && !resumed:
		f, err = w.record(ctx, f, Outcome{End: Superseded})
		return f, outcome, cmp.Or(err, stop)
	case err != nil && stopped:
		if untouched {
			f.unsent = wasUnsent
		}
		return f, outcome, stop
	case err != nil:
		return f, outcome, secret.Error(err, op.Secrets)
	}
	f.done = f.done.with(before, f.look, op, outcome.End, resumed)
	return f, outcome, nil
}

// with adds the end of an operation on rec. After a create, an update is still part of creating.
func (d progress) with(rec *store.Record, l look, op store.Operation, end End, resumed bool) progress {
	if d.succeeded = end == Done || end == Unchanged; end == Superseded || end == Unsent {
		return d
	}
	if !d.ran() {
		if d.action, d.reasons, d.notes = op.Action, nil, nil; l.obs != nil {
			d.notes = l.obs.Notes
		}
	}
	d.reasons = slices.Concat(d.reasons, op.Reasons)
	d.forceSpent = d.forceSpent || !resumed || slices.Contains(op.Reasons, forceReason)
	if d.failedOn = nil; !d.succeeded {
		d.failedOn = newInputs(rec, op.Revision)
	}
	return d
}

// refusal is the error of a request that started no operation.
type refusal struct{ error }

// record takes the operation out of the journal, and records its outcome in the same write.
func (w writer) record(ctx context.Context, f finding, outcome Outcome) (_ finding, err error) {
	op := *f.record.Pending
	rec := concluded(*f.record, op, outcome)
	gone := op.Action == store.Delete && (outcome.End == Done || outcome.End == Unchanged)
	if empty := outcome.Live == nil && rec.ID == "" && len(rec.History)+len(rec.Abandoned) == 0; !gone && !empty {
		f, err = w.save(ctx, f, &rec)
	} else if err = w.lock.Delete(ctx, &rec); err == nil {
		if f.record = (&store.Record{Key: rec.Key}); gone {
			f.done.history = append(slices.Clip(f.done.history), lastEntry(&rec))
		}
	}
	if w.task.rollout.update(w.task, f); err == nil && outcome.End == Refused {
		err = refusal{errors.New(outcome.Message)}
	}
	return f, err
}

func concluded(rec store.Record, op store.Operation, outcome Outcome) store.Record {
	rec.Pending, rec.Waiting = nil, nil
	if outcome.Live != nil {
		rec.Live = *outcome.Live
	}
	if outcome.End != Refused {
		setError(&rec, "")
	}
	entry := store.Entry{Action: op.Action, Digest: op.Revision.Digest, Token: op.Token, Reasons: op.Reasons, Message: outcome.Message, By: op.By}
	switch outcome.End {
	case Done, Unchanged:
		remember(&rec, op.Revision, op.Replays)
		rec.Failure, rec.Doubt, rec.Echoes, entry.Result = nil, outcome.Doubt, op.Echoes, store.Succeeded
		if outcome.End == Unchanged {
			entry.Result = store.NoEffect
		}
		addHistory(&rec, entry)
	case Broke:
		failure := store.Failure{Revision: op.Revision, Count: 1, Time: time.Now().UTC(), Message: outcome.Message}
		if rec.Failure != nil && rec.Failure.Revision.Digest == op.Revision.Digest {
			failure.Count += rec.Failure.Count
		}
		if outcome.Final {
			failure.Count = max(failure.Count, verdict.MaxTries)
		}
		if rec.Failure, entry.Result = &failure, store.Failed; outcome.Doubt != "" {
			rec.Doubt = outcome.Doubt
		}
		addHistory(&rec, entry)
	case Refused:
		setError(&rec, outcome.Message)
	case Superseded, Unsent:
		rec.Doubt = cmp.Or(outcome.Doubt, rec.Doubt)
	}
	return rec
}

func (p *pass) kind(key store.Key) (Kind, error) {
	if kind := p.Kinds[key.Kind]; kind != nil {
		return kind, nil
	}
	return nil, fmt.Errorf("the record is of kind %q, which this program does not know\nUpgrade restack", key.Kind)
}

func (w writer) reporter(secrets []string) func(Event) {
	return func(e Event) {
		e.Message = secret.Mask(e.Message, secrets)
		w.emit(w.task, e)
	}
}
