// Package verdict is the one place that decides whether a write may go ahead.
// [Judge] is pure: its callers differ only in how fresh their [Facts] are.
package verdict

import "time"

// Reason is the stable code of a rule.
type Reason string

// The reasons.
const (
	Ownership   Reason = "ownership"
	Paused      Reason = "paused"
	Superseded  Reason = "superseded"
	Dependency  Reason = "dependency"
	Window      Reason = "window"
	MaxFailures Reason = "max_failures"
	Retry       Reason = "retry"
	Check       Reason = "check"
	Hold        Reason = "hold"
	NotNamed    Reason = "not_named"
)

type rule struct {
	reason Reason
	judge  func(Facts) Verdict
}

// rules are asked in this order, and the first to object gives the verdict.
var rules = []rule{
	{Ownership, ownership},
	{Paused, pause},
	{Superseded, superseded},
	{Dependency, dependency},
	{Window, window},
	{MaxFailures, maxFailures},
	{Retry, retry},
	{Check, check},
	{Hold, hold},
	{NotNamed, notNamed},
}

// Status is how a resource stands. All but the last are spelt as results spell them.
type Status string

// The statuses. The zero value is that of an ancestor in good order.
const (
	IsPaused     Status = "paused"
	IsBlocked    Status = "blocked"
	IsFailed     Status = "failed"
	IsHeld       Status = "held"
	IsPending    Status = "pending"
	IsWaiting    Status = "waiting"
	IsOrphaned   Status = "orphaned"
	IsInProgress Status = "in progress"
)

// Verdict says what stops a write. The zero value lets it go ahead.
type Verdict struct {
	Reason Reason
	// Status is the one that the resource has meanwhile.
	Status Status
	// On is the address that it waits on, and Until the time of the next try. Either may be zero.
	On    string
	Until time.Time
	// Text is one sentence for people. Details, if any, say the same at length.
	Text    string
	Details []string
	// Trouble is an error that keeps a gate shut.
	Trouble string
	// Local says that it is true only of the process that asked, and so is not to be stored.
	Local bool
	// ByRollback says that it is an ancestor's rollback that keeps a part of the write back.
	ByRollback bool
}

// Go reports whether the write may go ahead.
func (v Verdict) Go() bool { return v.Reason == "" }

// Judge gives the verdict. Some rules object even when no write is wanted.
func Judge(f Facts) Verdict {
	for _, r := range rules {
		if f.Stored.Reason == r.reason {
			return f.Stored
		}
		if v := r.judge(f); v.Status != "" {
			v.Reason = r.reason
			return v
		}
	}
	return Verdict{}
}
