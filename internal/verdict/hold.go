package verdict

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/store"
)

// The sorts of write that need no preview.
const (
	HoldOutside = "outside"
	HoldAll     = "all"
)

const (
	// A preview or a check that failed is tried again after firstWait, which doubles up to longestWait.
	firstWait   = 5 * time.Minute
	longestWait = time.Hour

	// A stored hold is known by these words in its reasons.
	rewriting     = "so it may be rewriting one itself; ignore can leave that out"
	previewFailed = "the preview failed: "
	leftConfig    = "has left the config, has the same template, and keeps data"
	undone        = "was rolled back, and has come again"
)

// hold stops a write that needs a person.
func hold(f Facts) Verdict {
	if !f.reviewable() {
		return Verdict{}
	}
	h := f.NextHold()
	if h == nil {
		return Verdict{}
	}
	v := Verdict{Status: IsHeld, Text: h.Why[0], Details: HoldNotes(f.Address, h)}
	if len(h.Why) > 1 {
		v.Text += fmt.Sprintf(" (and %d more)", len(h.Why)-1)
	}
	v.Until, _ = nextPreview(h, f.Now)
	return v
}

func (f Facts) reviewable() bool {
	return f.Write.wanted() && f.Write.Action != store.Delete && f.Write.Stage == Observed && !f.Write.Unsure && !f.approved()
}

func (f Facts) approved() bool {
	return f.Control.Approval == store.Approval{Digest: f.Write.Digest, Stamp: f.Write.Stamp}
}

// HoldApplies reports whether the record's hold is about this write.
func (f Facts) HoldApplies() bool {
	h := f.Record.Hold
	return h != nil && h.Check == nil && f.Write.wanted() && h.Revision.Digest == f.Write.Digest && h.Stamp == f.Write.Stamp && h.Rules == f.holdsText() &&
		(!IsForRewriting(h) || f.Write.ChangesInARow > maxChanges) &&
		(f.Write.AsHeld || says(h, leftConfig) == (f.Write.Twin != nil) && says(h, undone) == (f.Write.Undone != ""))
}

func (f Facts) holdsText() string { return fmt.Sprint(slices.Sorted(slices.Values(f.Holds))) }

// HoldsOf returns the sorts of write that needed approval when h was stored.
func HoldsOf(h *store.Hold) []string { return strings.Fields(strings.Trim(h.Rules, "[]")) }

// IsForRewriting reports whether h is about inputs that keep changing.
func IsForRewriting(h *store.Hold) bool { return says(h, rewriting) }

func says(h *store.Hold, words string) bool {
	return slices.ContainsFunc(h.Why, func(why string) bool { return strings.Contains(why, words) })
}

// NeedsPreview reports whether v, the verdict on f, is only the first word. A held revision is
// spared a preview on every poll, unless it is forced or its preview failed.
func NeedsPreview(f Facts, v Verdict) bool {
	switch {
	case !v.Go() && v.Reason != Hold, !f.reviewable(), f.Write.Preview != nil:
		return false
	case !f.HoldApplies(), f.Write.Forced:
		return true
	}
	at, planned := nextPreview(f.Record.Hold, f.Now)
	return planned && !f.Now.Before(at)
}

func nextPreview(h *store.Hold, now time.Time) (at time.Time, planned bool) {
	failures, last := h.FailedPreviews, h.Previewed
	if failures == 0 && says(h, previewFailed) { // format 1 has holds without the count
		failures, last = 1, h.Time
	}
	if failures <= 0 {
		return at, false
	}
	return backOff(last, failures, now), true
}

func backOff(last time.Time, failures int, now time.Time) time.Time {
	return due(last, min(firstWait<<min(max(failures, 1)-1, 10), longestWait), now)
}

// NextHold returns the hold that the write is under, or nil. A new one lacks the revision, the action and its reasons.
func (f Facts) NextHold() *store.Hold {
	w, same := f.Write, f.HoldApplies()
	if same && w.Preview == nil {
		return f.Record.Hold
	}
	h := &store.Hold{Revision: store.Revision{Digest: w.Digest}, Stamp: w.Stamp, Rules: f.holdsText(), Time: f.Now, Forced: w.Forced}
	if w.Undoes && slices.Contains(f.Holds, HoldOutside) {
		h.Why = append(h.Why, "outside: it would undo what someone else did")
	}
	if w.Twin != nil {
		h.Why = append(h.Why, fmt.Sprintf("stateful: it would be created empty, while %s %s; to keep that one, set name = %q", w.Twin.Address, leftConfig, w.Twin.Name))
	}
	if w.Undone != "" {
		h.Why = append(h.Why, w.Undone+" "+undone)
	}
	if slices.Contains(f.Holds, HoldAll) {
		h.Why = append(h.Why, "all: every write needs approval")
	}
	if w.ChangesInARow > maxChanges {
		h.Why = append(h.Why, fmt.Sprintf("its inputs changed during each of its last %d operations, %s", w.ChangesInARow, rewriting))
	}
	for _, e := range w.effects() {
		if i := slices.IndexFunc(e.Holds, func(sort string) bool { return slices.Contains(f.Holds, sort) }); i >= 0 {
			if h.Why = append(h.Why, e.Holds[i]+": "+e.Text); e.Failed {
				h.FailedPreviews, h.Previewed = 1, f.Now
			}
		}
	}
	if h.Why == nil {
		return nil
	}
	if same {
		if h.Time = f.Record.Hold.Time; h.FailedPreviews > 0 {
			h.FailedPreviews += f.Record.Hold.FailedPreviews
		}
	}
	return h
}

func (w Write) effects() []Effect {
	if w.Preview == nil {
		return nil
	}
	return w.Preview.Effects
}

// HoldNotes says why h holds, and what releases it.
func HoldNotes(address string, h *store.Hold) []string {
	if h.Check != nil {
		return h.Why
	}
	return append(slices.Clone(h.Why), fmt.Sprintf("to go ahead: %s --digest %.12s", command("approve", address), strings.TrimPrefix(h.Revision.Digest, "sha256:")))
}
