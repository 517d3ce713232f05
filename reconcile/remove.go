package reconcile

import (
	"context"
	"errors"

	"github.com/restack/restack/store"
)

func (w writer) remove(ctx context.Context, f finding) (_ finding, err error) {
	t := w.task
	// Someone may have taken it over while a person was being asked.
	if f.verdict, err = w.judgeDeletion(ctx, f.record); err != nil || !f.verdict.Go() {
		return f, err
	}
	// This comes first, so that after a crash a daemon finishes the deletion and goes no further.
	configured := !f.record.Standalone && !f.record.Orphaned && w.mode != pruning
	after := store.Control{Address: t.Address, Destroyed: configured}
	if !configured {
		after.Pruned = succeed(f.record.Author, w.author)
	}
	err = w.state.Steer(ctx, t.key, func(c *store.Control) {
		c.Address, c.Destroyed, c.Pruned = after.Address, after.Destroyed, after.Pruned
	})
	if err == nil {
		f, err = w.empty(ctx, f)
	}
	if err == nil {
		f, err = w.delete(ctx, f)
	}
	if err != nil {
		return f, err
	}
	// A pause and a rollback have had to outlast a deletion that failed.
	return f, w.state.Steer(ctx, t.key, func(c *store.Control) {
		after.Paused = c.Paused && configured
		*c = after
	})
}

// delete returns no error once the record has gone.
func (w writer) delete(ctx context.Context, f finding) (finding, error) {
	kind, err := w.kind(w.task.key)
	if err != nil {
		return f, err
	}
	request, err := kind.PrepareDelete(ctx, f.record)
	if err != nil {
		return f, err
	}
	if request == nil {
		if f.record.ID != "" {
			f.done.action, f.done.notes = store.None, []string{"restack never wrote to it, so it is forgotten and left running"}
		}
		if err = w.lock.Delete(ctx, f.record); err == nil {
			f.record = &store.Record{Key: w.task.key}
		}
		return f, err
	}
	rec, nothing := *f.record, store.Revision{Digest: digest(nil)}
	f, err = w.enter(ctx, f, &rec, store.Operation{Token: newToken(nothing.Digest), Action: store.Delete, Revision: nothing, Request: request})
	if err == nil {
		var outcome Outcome
		if f, outcome, err = w.send(ctx, f, unsent); err == nil {
			f, err = w.record(ctx, f, outcome)
		}
	}
	switch {
	case err != nil, f.record.Version() == "":
		return f, err
	case f.record.Failure != nil:
		return f, errors.New(f.record.Failure.Message)
	}
	return f, errors.New("it changed while it was being deleted\nRun again")
}
