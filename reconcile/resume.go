package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/restack/restack/store"
)

const (
	// A record remembers maxAbandoned requests, each for at least abandonedLife. AWS refuses a signature far younger.
	maxAbandoned  = 3
	abandonedLife = 24 * time.Hour
)

// attach follows the operation in the journal, if there is one, to its end. A request that
// has started nothing stays there, to be judged anew.
func (w writer) attach(ctx context.Context, f finding) (finding, error) {
	op := f.record.Pending
	if op == nil {
		return f, nil
	}
	known := maybeSent
	if op.Action == store.Delete && (w.mode == destroying || w.mode == pruning || w.Unattended && f.control.Destroyed) {
		known = decided
	}
	f.look = look{}
	f, outcome, err := w.send(ctx, f, known)
	switch {
	case err != nil:
		return f, err
	case outcome.End == Unsent:
		f.unsent = &outcome
		return f, nil
	}
	f, err = w.record(ctx, f, outcome)
	if _, refused := errors.AsType[refusal](err); refused {
		return f, nil // the request was an earlier pass's, and today's may fare better
	}
	return f, err
}

// isUnsent reports whether a pass has left the request in the journal to wait.
func isUnsent(rec *store.Record) bool { return rec.Pending != nil && rec.Waiting != nil }

// stillWanted reports whether the look would make the journal's request again.
func (f finding) stillWanted() bool {
	op, l := f.record.Pending, f.look
	return l.digest() == op.Revision.Digest && !l.busy() && !l.arrived() &&
		(op.Stamp == "" || op.Stamp == l.stamp) && (op.Settings == "" || op.Settings == l.obs.Settings)
}

// withdrawn reports whether the journal's request is known not to be wanted. A process that is standing down cannot tell.
func (f finding) withdrawn() bool {
	return f.unsent != nil && f.look.digest() != "" && !f.stillWanted() && !f.verdict.Local
}

// abandon takes an unsent request out of the journal. It is remembered, since a send may yet arrive.
func (w writer) abandon(ctx context.Context, f finding) (_ finding, err error) {
	op, outcome, rec := *f.record.Pending, *f.unsent, *f.record
	w.emit(w.task, Event{Message: "abandoning " + op.Token + ", which started nothing and is no longer wanted"})
	if op.Action == store.Delete && !w.Unattended && w.mode == applying {
		if f, err = w.forgetDestruction(ctx, f); err != nil {
			return f, err
		}
	}
	rec.Pending, rec.Waiting, rec.Doubt = nil, nil, cmp.Or(outcome.Doubt, rec.Doubt)
	if outcome.Live != nil {
		rec.Live = *outcome.Live
	}
	op.Started = time.Now().UTC()
	rec.Abandoned = append(slices.Clip(rec.Abandoned[max(len(rec.Abandoned)-maxAbandoned+1, 0):]), op)
	if f, err = w.save(ctx, f, &rec); err == nil {
		f.unsent = nil
		w.task.rollout.update(w.task, f)
	}
	return f, err
}

// attachLate puts an abandoned request that has arrived after all back in the journal, so that it is recorded as any other.
func (w writer) attachLate(ctx context.Context, f finding) (_ finding, err error) {
	token := f.look.obs.Arrived
	if f.unsent != nil {
		if f, err = w.abandon(ctx, f); err != nil {
			return f, err
		}
	}
	rec := *f.record
	i := abandoned(&rec, token)
	if i < 0 {
		return f, nil
	}
	op := rec.Abandoned[i]
	rec.Abandoned = slices.Delete(slices.Clone(rec.Abandoned), i, i+1)
	if f, err = w.enter(ctx, f, &rec, op); err == nil {
		f, err = w.attach(ctx, f)
	}
	if f.done.succeeded = false; err != nil || f.unsent == nil {
		return f, err // what follows answers no change to the inputs
	}
	// The rest of it is dropped for good, or the next look would bring it back.
	outcome := *f.unsent
	f.unsent, outcome.End = nil, Superseded
	return w.record(ctx, f, outcome)
}

// abandoned returns the place of a token among the record's abandoned requests, or -1.
func abandoned(rec *store.Record, token string) int {
	return slices.IndexFunc(rec.Abandoned, func(op store.Operation) bool { return op.Token == token })
}

// forgetOldRequests is for a record that is written anyway, after a look that found none of them arrived.
func forgetOldRequests(rec *store.Record) {
	rec.Abandoned = slices.DeleteFunc(slices.Clone(rec.Abandoned), func(op store.Operation) bool {
		return time.Since(op.Started).Abs() > abandonedLife
	})
}

// empty leaves nothing in the journal, for work that wants no stored request but a deletion.
func (w writer) empty(ctx context.Context, f finding) (finding, error) {
	f, err := w.attach(ctx, f)
	if err == nil && f.unsent != nil {
		return w.abandon(ctx, f)
	}
	return f, err
}
