package verdict

import (
	"fmt"
	"time"
)

// retryAfter is how long a revision waits after its first and second failure.
var retryAfter = [...]time.Duration{5 * time.Minute, 30 * time.Minute}

// MaxTries is how often a revision is tried without --force.
const MaxTries = len(retryAfter) + 1

const (
	// maxChanges is how many operations in a row may each meet a change before the next one waits for changeWait.
	maxChanges = 3
	changeWait = 5 * time.Minute
	// clockSkew is how far ahead a stored time is still believed.
	clockSkew = time.Minute
)

// retry spaces out the tries of a revision that has failed, or that keeps changing.
func retry(f Facts) Verdict {
	w := f.Write
	switch {
	case !w.wanted(), w.Stage != Observed, w.Unsure, w.Forced:
	case f.HoldApplies() && f.Record.Hold.Forced: // a forced try waits only for its approval
	case f.failedBefore() && !w.Overdue:
		return afterFailure(f)
	case w.ChangesInARow == maxChanges && !f.approved():
		if until := due(w.LastChange, changeWait, f.Now); f.Now.Before(until) {
			return Verdict{Status: IsPending, Until: until, Text: fmt.Sprintf(
				"its inputs changed during each of its last %d operations, so the next waits until %s", maxChanges, formatTime(until))}
		}
	}
	return Verdict{}
}

func (f Facts) failedBefore() bool {
	return f.Record.Failure != nil && f.Record.Failure.Revision.Digest == f.Write.Digest
}

func afterFailure(f Facts) Verdict {
	failure := f.Record.Failure
	v := Verdict{Status: IsFailed}
	advice := "revision is not tried again: change it, or use --force"
	if failure.Count < MaxTries {
		if v.Until = due(failure.Time, retryAfter[max(failure.Count, 1)-1], f.Now); !f.Now.Before(v.Until) {
			return Verdict{}
		}
		advice = "revision is tried again after " + formatTime(v.Until) + ", or now with --force"
	}
	v.Text, v.Details = "this "+advice, []string{failure.Message, "This " + advice}
	return v
}

// due returns the end of a wait that began at a stored time. A time in the future comes
// from a wrong clock and tells nothing, so the wait is then over.
func due(began time.Time, wait time.Duration, now time.Time) time.Time {
	switch {
	case began.After(now.Add(clockSkew)):
		return now
	case began.After(now):
		return now.Add(wait)
	}
	return began.Add(wait)
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
