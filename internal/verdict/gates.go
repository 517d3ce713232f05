package verdict

import (
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/store"
)

// Shut is a window that is not open.
type Shut struct {
	// Name is that of the window, or of its calendar.
	Name string
	// Until is zero if it is not known when it opens.
	Until time.Time
	// Trouble says why it cannot be told whether it is open.
	Trouble string
}

// window governs when an operation may start.
func window(f Facts) Verdict {
	s := f.Shut
	if s == nil || !f.Write.starts() || f.Write.GoesBack || f.Write.Action == store.Delete {
		return Verdict{}
	}
	v := Verdict{Status: IsWaiting, Until: s.Until, Text: s.Name + " is closed", Trouble: s.Trouble}
	if s.Trouble != "" {
		v.Text = s.Name + " cannot be read, and so counts as closed"
	} else if !s.Until.IsZero() {
		v.Text += " until " + formatTime(s.Until)
	}
	return v
}

// Checked is the answer of a check. It has passed if there is neither a refusal nor trouble.
type Checked struct {
	// Refusal holds its last lines, and Trouble says why it gave no answer.
	Refusal []string
	Trouble string
}

// check holds a write that the user's own command has refused. No approval gets it past that.
func check(f Facts) Verdict {
	h := f.CheckHold()
	if h == nil {
		return Verdict{}
	}
	v := Verdict{Status: IsHeld, Until: nextCheck(h, f.Now), Trouble: h.Check.Trouble, Text: "its check failed: " + strings.Join(h.Why, "; ")}
	v.Details = append(slices.Clone(h.Why), "the check runs again after "+formatTime(v.Until)+", or now with --force")
	return v
}

func (f Facts) checkable() bool {
	w := f.Write
	return f.Check != "" && w.wanted() && w.Action != store.Delete && w.Stage == Observed && !w.Unsure && !w.GoesBack
}

// failedCheck returns the stored hold, if this command has refused this revision.
func (f Facts) failedCheck() *store.Hold {
	if h := f.Record.Hold; h != nil && h.Check != nil && h.Check.Command == f.Check && h.Revision.Digest == f.Write.Digest {
		return h
	}
	return nil
}

// CheckHold returns the hold that a check puts on the write, or nil. A new one lacks the revision, the action and its reasons.
func (f Facts) CheckHold() *store.Hold {
	switch c := f.Write.Checked; {
	case !f.checkable():
		return nil
	case c == nil:
		return f.failedCheck()
	case c.Refusal == nil && c.Trouble == "":
		return nil
	}
	c := f.Write.Checked
	h := &store.Hold{
		Revision: store.Revision{Digest: f.Write.Digest}, Stamp: f.Write.Stamp, Why: c.Refusal, Time: f.Now,
		Check: &store.FailedCheck{Command: f.Check, Count: 1, Time: f.Now, Trouble: c.Trouble},
	}
	if c.Trouble != "" {
		h.Why = []string{"the check gave no answer"}
	}
	if was := f.failedCheck(); was != nil {
		h.Time, h.Check.Count = was.Time, was.Check.Count+1
	}
	return h
}

func nextCheck(h *store.Hold, now time.Time) time.Time {
	return backOff(h.Check.Time, h.Check.Count, now)
}

// NeedsCheck reports whether the check has to run before the write may go ahead. A refused revision is spared that on every poll.
func NeedsCheck(f Facts) bool {
	if !f.checkable() || f.Write.Checked != nil {
		return false
	}
	h := f.failedCheck()
	return h == nil || f.Write.Forced || !f.Now.Before(nextCheck(h, f.Now))
}
