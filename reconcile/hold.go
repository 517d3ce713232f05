package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/store"
)

// maxEchoes is how many operations in a row may each be followed at once by another change.
const maxEchoes = 3

// stamp also covers the changes that the digest does not, and restack's own last operation, which not every kind can see.
func stamp(rec *store.Record, obs *Observation) string {
	text := obs.Stamp
	if len(obs.Adjust) > 0 {
		text += " " + hashing.Bytes(fmt.Appendf(nil, "%q", obs.Adjust))
	}
	for _, e := range slices.Backward(rec.History) {
		if e.Token != "" {
			return text + " " + e.Token
		}
	}
	return text
}

func (t *task) rules() string { return fmt.Sprint(slices.Sorted(slices.Values(t.Hold))) }

func (t *task) approved(l look) bool {
	return t.control.Approval == store.Approval{Digest: l.obs.Revision.Digest, Stamp: stamp(t.record, l.obs)}
}

// forceApproved reports whether a person has released a write that --force asked for.
func (t *task) forceApproved() bool {
	h := t.record.Hold
	return h != nil && h.Forced && t.control.Approval == store.Approval{Digest: h.Revision.Digest, Stamp: h.Stamp}
}

// holds reports whether the record's hold is still about this write.
func (t *task) holds(rec *store.Record, l look) bool {
	h := rec.Hold
	return h != nil && l.writes() && h.Revision.Digest == l.obs.Revision.Digest && h.Stamp == stamp(rec, l.obs) && h.Rules == t.rules()
}

// stillHeld spares a held revision a preview on every poll. --force asks for another.
func (t *task) stillHeld(l look) bool { return !l.forced && t.holds(t.record, l) && !t.approved(l) }

// evidentHolds lists what holds a write without any preview.
func (t *task) evidentHolds(l look) (why []string) {
	if l.undoes && slices.Contains(t.Hold, HoldOutside) {
		why = append(why, "outside: it would undo what someone else did")
	}
	if slices.Contains(t.Hold, HoldAll) {
		why = append(why, "all: every write needs approval")
	}
	if t.echoes(l) >= maxEchoes {
		why = append(why, fmt.Sprintf("its inputs changed during each of its last %d operations, so it may be rewriting one itself; ignore can leave that out", maxEchoes))
	}
	return why
}

// echoes counts this write too, if it answers a change made during the operation that has just ended.
func (t *task) echoes(l look) int {
	if rec := t.record; t.succeeded && rec.Applied != nil && rec.Applied.Digest != l.obs.Revision.Digest {
		return rec.Echoes + 1
	}
	return 0
}

// guard says why the write needs a person, or returns nothing.
func (t *task) guard(ctx context.Context, l look) ([]string, error) {
	if t.approved(l) {
		return nil, nil
	}
	why := t.evidentHolds(l)
	previewed := slices.DeleteFunc(slices.Clone(t.Hold), func(r Rule) bool { return r == HoldOutside || r == HoldAll })
	if len(previewed) == 0 || l.AdjustOnly {
		return why, nil
	}
	effects, err := l.preview(ctx, previewed)
	for _, e := range effects {
		if i := slices.IndexFunc(e.Rules, func(r Rule) bool { return slices.Contains(previewed, r) }); i >= 0 {
			why = append(why, string(e.Rules[i])+": "+e.String())
		}
	}
	return why, err
}

func (l look) preview(ctx context.Context, rules []Rule) ([]Effect, error) {
	if l.obs.Preview == nil {
		return nil, nil
	}
	// The preview may name a source's copy.
	if err := l.stage(ctx); err != nil {
		return nil, err
	}
	effects, err := l.obs.Preview(ctx, rules)
	for i := range effects {
		effects[i].Detail = secret.Mask(effects[i].Detail, l.obs.Secrets)
	}
	return effects, secret.Error(err, l.obs.Secrets)
}

// String words the effect for people.
func (e Effect) String() string {
	text := strings.TrimSpace(e.Action + " " + e.Resource)
	if e.Type != "" {
		text += " (" + e.Type + ")"
	}
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

// guarded starts the write, or records that it is held. It reports whether it was held.
func (p *pass) guarded(ctx context.Context, t *task, lock *store.Lock, l look) (held bool, err error) {
	if t.stillHeld(l) {
		t.hold()
		return true, nil
	}
	why, err := t.guard(ctx, l)
	switch {
	case errors.Is(err, ErrLookAgain):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("preview: %w", err)
	case len(why) == 0:
		return false, p.start(ctx, t, lock, l)
	}
	rec, since := *t.record, time.Now().UTC()
	if t.holds(&rec, l) {
		since = rec.Hold.Time
	}
	t.label(&rec, false)
	notice(&rec, l.obs)
	setError(&rec, "")
	rec.Hold = &store.Hold{
		Revision: l.obs.Revision, Stamp: stamp(&rec, l.obs), Rules: t.rules(), Action: l.Action, Reasons: l.reasons, Why: why, Time: since,
		Forced: l.forced,
	}
	if err := t.save(ctx, lock, &rec); err != nil {
		return false, err
	}
	t.hold()
	return true, nil
}

// hold shows the record's hold, and lets none of t's dependants be written.
func (t *task) hold() {
	h := t.record.Hold
	t.result.Status, t.result.Action, t.result.Reasons, t.result.Since = Held, h.Action, h.Reasons, h.Time
	t.result.Notes, t.result.Approval = holdNotes(t.Address, h), store.Approval{Digest: h.Revision.Digest, Stamp: h.Stamp}
	t.standStill(t.Address + " is held")
}

func holdNotes(address string, h *store.Hold) []string {
	if strings.Contains(address, "[") {
		address = "'" + address + "'"
	}
	return append(slices.Clone(h.Why), "to go ahead: restack approve "+address+" --digest "+shortDigest(h.Revision.Digest))
}
