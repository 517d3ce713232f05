package reconcile

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/restack/restack/store"
)

// replay returns the revision to observe instead of what the config names now, if there is one. now is nil if that could not be read.
func (t *task) replay(rec *store.Record, r store.Rollback, now *Observation, up upstream) *store.Revision {
	known := now != nil && !now.Partial
	switch {
	case r.To == "" && t.unsteered && (!known || sameInputs(now.Revision, *t.target)):
		return t.target
	case r.To == "", known && t.hasMovedOn(rec, r, now.Revision):
		return nil
	}
	if i := slices.IndexFunc(rec.Revisions, func(known store.Revision) bool { return known.Digest == r.To }); i >= 0 {
		return new(t.following(rec, rec.Revisions[i], now, up, leftNames(r)))
	}
	return rec.Applied
}

// hasMovedOn reports whether what a rollback left has changed. One that was made with no config may
// count outputs among that, and a change to those alone does not end it.
func (t *task) hasMovedOn(rec *store.Record, r store.Rollback, now store.Revision) bool {
	if digestOfLeft(r, now.Inputs) == r.Left {
		return false
	}
	hasOwn := slices.ContainsFunc(leftNames(r), func(name string) bool { return !t.isFromOutputs(name) })
	return !hasOwn || !slices.ContainsFunc(rec.Revisions, func(old store.Revision) bool {
		asThen, _ := t.withOutputs(now, old, func(store.Input) bool { return true })
		return digestOfLeft(r, asThen.Inputs) == r.Left
	})
}

// endRollback ends one whose inputs have changed, even if they come back.
func (w writer) endRollback(ctx context.Context, f finding) (finding, error) {
	over := f.control.Rollback
	f.control.Rollback, f.look.under = store.Rollback{}, store.Rollback{}
	return f, w.state.Steer(ctx, w.task.key, func(c *store.Control) {
		if c.Rollback == over {
			c.Rollback = store.Rollback{}
		}
	})
}

func leftNames(r store.Rollback) (names []string) {
	_ = json.Unmarshal([]byte(r.Inputs), &names) // written by planRollback, and sealed since
	return names
}

// rolledBackNote says what ends a rollback.
func rolledBackNote(r store.Rollback) string {
	return "it is rolled back, and other edits wait, until one of these changes: " + strings.Join(leftNames(r), ", ")
}

func digestOfLeft(r store.Rollback, inputs []store.Input) string {
	names := leftNames(r)
	return digest(slices.DeleteFunc(slices.Clone(inputs), func(in store.Input) bool { return !slices.Contains(names, in.Name) }))
}

// keptSecrets names the secrets that a rollback does not take back.
func keptSecrets(target, live store.Revision) (notes []string) {
	for _, in := range live.Inputs {
		if in.Secret && !hasInput(target.Inputs, in) {
			notes = append(notes, in.Name+" is a secret, and so keeps its live value")
		}
	}
	return notes
}
