package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/store"
)

// The order of writes makes a crash safe at any instant: the whole request and
// its token are stored before the call, and leave the record only in the write
// that records the outcome.

// start journals the change that l decided on, and runs it.
func (p *pass) start(ctx context.Context, t *task, lock *store.Lock, l look) error {
	request, err := prepare(ctx, l)
	if errors.Is(err, ErrLookAgain) {
		return nil
	}
	rec := *t.record
	if err != nil {
		err = secret.Error(err, l.obs.Secrets)
		if ctx.Err() == nil && t.amend(&rec, failedLook(err)) {
			return errors.Join(err, t.save(ctx, lock, &rec))
		}
		return err
	}
	if err := p.mayStart(ctx, t); errors.Is(err, ErrLookAgain) {
		return nil
	} else if err != nil {
		return err
	}
	t.label(&rec, false)
	notice(&rec, l.obs)
	return p.journal(ctx, t, lock, &rec, store.Operation{
		Token: newToken(l.obs.Revision.Digest), Action: l.Action, Revision: l.obs.Revision,
		Reasons: l.reasons, Request: request, Secrets: l.obs.Secrets, Replays: l.replays, Echoes: t.echoes(l),
	})
}

// ErrLookAgain may be wrapped by [Observation.Prepare] and [Reading.Stage]
// when content has moved since it was observed.
var ErrLookAgain = errors.New("look again")

func prepare(ctx context.Context, l look) (json.RawMessage, error) {
	if err := l.stage(ctx); err != nil {
		return nil, err
	}
	if l.obs.Keep != nil {
		if err := l.obs.Keep(ctx); err != nil {
			return nil, err
		}
	}
	return l.obs.Prepare(ctx, l.Change)
}

func (p *pass) journal(ctx context.Context, t *task, lock *store.Lock, rec *store.Record, op store.Operation) error {
	op.Started = time.Now().UTC()
	rec.Pending, rec.Error, rec.Hold = &op, "", nil
	if err := t.save(ctx, lock, rec); err != nil {
		return err
	}
	return p.run(ctx, t, lock, false)
}

// finish attaches to the operation in the journal, if there is one.
func (p *pass) finish(ctx context.Context, t *task, lock *store.Lock) error {
	if t.record.Pending == nil {
		return nil
	}
	t.result.Notes = nil
	err := p.run(ctx, t, lock, true)
	if errors.Is(err, errPaused) {
		t.rollout.paused(t.key)
	}
	if _, refused := errors.AsType[refusal](err); refused {
		return nil // the request was an earlier pass's, and today's may fare better
	}
	return err
}

// refusal is the error of a request that started no operation.
type refusal struct{ error }

func (p *pass) run(ctx context.Context, t *task, lock *store.Lock, resumed bool) error {
	op := *t.record.Pending
	kind, err := p.kind(t.record.Key)
	if err != nil {
		return err
	}
	started := Event{Action: op.Action, Reasons: op.Reasons}
	if resumed {
		started.Message = "attaching to operation " + op.Token
	}
	p.emit(t, started)
	outcome, err := kind.Run(ctx, &Job{
		Token: op.Token, Request: op.Request, Resumed: resumed, Record: t.record,
		Hash: p.state.Hash, Report: p.reporter(t, op.Secrets),
		Check: func(ctx context.Context) error {
			if err := p.mayWrite(ctx, t); err != nil && (op.Action != store.Delete || !errors.Is(err, errPaused)) {
				return err
			}
			return lock.Check(ctx)
		},
		Checkpoint: func(ctx context.Context, request json.RawMessage) error {
			rec, step := *t.record, op
			step.Request, rec.Pending = request, &step
			return t.save(ctx, lock, &rec)
		},
	})
	if err != nil {
		return secret.Error(err, op.Secrets)
	}
	outcome.Message = secret.Mask(outcome.Message, op.Secrets)
	if outcome.End != Superseded {
		t.ran(op)
		t.forceSpent = t.forceSpent || !resumed || slices.Contains(op.Reasons, forceReason)
	}
	t.succeeded = outcome.End == Done || outcome.End == Unchanged
	t.rollout.ended(t.record, op.Revision, outcome.End)
	return t.end(ctx, lock, op, outcome)
}

// ran puts an operation in the result. After a create, an update is still part of creating.
func (t *task) ran(op store.Operation) {
	if !hasOperation(t.result.History) {
		t.result.Action, t.result.Reasons = op.Action, nil
	}
	t.result.Reasons = append(t.result.Reasons, op.Reasons...)
}

// end takes the operation out of the journal, and records its outcome in the same write.
func (t *task) end(ctx context.Context, lock *store.Lock, op store.Operation, outcome Outcome) error {
	rec := concluded(*t.record, op, outcome)
	gone := op.Action == store.Delete && (outcome.End == Done || outcome.End == Unchanged)
	empty := outcome.Live == nil && rec.ID == "" && len(rec.History) == 0
	if gone || empty {
		if err := lock.Delete(ctx, t.record); err != nil {
			return err
		}
		if t.record = (&store.Record{Key: rec.Key}); gone {
			t.result.History = append(t.result.History, lastEntry(&rec))
		}
	} else if err := t.save(ctx, lock, &rec); err != nil {
		return err
	}
	if outcome.End == Refused {
		return refusal{errors.New(outcome.Message)}
	}
	return nil
}

func concluded(rec store.Record, op store.Operation, outcome Outcome) store.Record {
	rec.Pending = nil
	if outcome.Live != nil {
		rec.Live = *outcome.Live
	}
	if outcome.End != Refused {
		setError(&rec, "")
	}
	entry := store.Entry{Action: op.Action, Digest: op.Revision.Digest, Token: op.Token, Reasons: op.Reasons, Message: outcome.Message}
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
			failure.Count = max(failure.Count, len(retryAfter)+1)
		}
		if rec.Failure, entry.Result = &failure, store.Failed; outcome.Doubt != "" {
			rec.Doubt = outcome.Doubt
		}
		addHistory(&rec, entry)
	case Refused:
		setError(&rec, outcome.Message)
	case Superseded:
	}
	return rec
}

func (p *pass) kind(key store.Key) (Kind, error) {
	if kind, ok := p.Kinds[key.Kind]; ok {
		return kind, nil
	}
	return nil, fmt.Errorf("the record is of kind %q, which this program does not know\nUpgrade restack", key.Kind)
}

func (p *pass) reporter(t *task, secrets []string) func(Event) {
	return func(e Event) {
		e.Message = secret.Mask(e.Message, secrets)
		p.emit(t, e)
	}
}
