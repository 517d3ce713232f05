package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// Recorded returns how a resource stands by its record alone.
func Recorded(rec *store.Record) Result {
	r := Result{Address: rec.Address, Key: rec.Key, Action: store.None, Status: recordedStatus(rec), Values: rec.Values, Running: applied(rec).Digest}
	revision := rec.Applied
	switch r.Since = since(rec, r.Status); {
	case r.Status == Orphaned:
		r.Notes = []string{"it is left running; apply --prune deletes it"}
	case r.Status == InProgress:
		r.Action, r.Reasons, revision = rec.Pending.Action, rec.Pending.Reasons, &rec.Pending.Revision
		r.Notes = []string{"operation " + rec.Pending.Token + " started at " + rec.Pending.Started.UTC().Format(time.RFC3339)}
	case rec.Error != "":
		r.Err = errors.New(rec.Error)
	case r.Status == Held:
		h := rec.Hold
		r.Action, r.Reasons, r.Notes, r.Approval, revision = h.Action, h.Reasons, verdict.HoldNotes(rec.Address, h), approvalOf(h), &h.Revision
	case r.Status == Failed:
		r.Err, revision = errors.New(rec.Failure.Message), &rec.Failure.Revision
	}
	if revision != nil {
		r.Digest, r.Contents = revision.Digest, revision.Contents
	}
	return r
}

func recordedStatus(rec *store.Record) Status {
	switch {
	case rec.Orphaned:
		return Orphaned
	case rec.Pending != nil:
		return InProgress
	case rec.Error != "":
		return Failed
	case rec.Hold != nil:
		return Held
	case rec.Failure != nil:
		return Failed
	case rec.Applied == nil, rec.Doubt != "":
		return Pending
	}
	return Converged
}

// since returns when a resource came to have a status, or zero if its record does not say.
func since(rec *store.Record, status Status) (at time.Time) {
	switch {
	case status == Failed && rec.Error != "":
		return rec.ErrorSince
	case status == Failed && rec.Failure != nil:
		return rec.Failure.Time
	case status == Held && rec.Hold != nil:
		return rec.Hold.Time
	case status == InProgress && rec.Pending != nil:
		return rec.Pending.Started
	case rec.Waiting != nil && rec.Waiting.Status == string(status):
		return rec.Waiting.Since
	case status == Orphaned && rec.Orphaned:
		return lastEntry(rec).Time
	case status == Converged:
		for _, e := range rec.History {
			if e.Digest != "" && e.Result != store.Failed {
				at = e.Time
			}
		}
	}
	return at
}

// Standing returns how a resource stands by the state alone: the verdict on what the last pass wanted of it.
func Standing(snapshot *store.Snapshot, rec *store.Record) Result {
	r, s := Recorded(rec), stored{rec, snapshot.Control(rec.Key)}
	if rec.Orphaned {
		if v := judgeOrphan(s, verdict.Claims{}); !v.Go() {
			r.Notes, r.Why = []string{v.Text}, whyOf(v)
		}
		return r
	}
	facts := storedFacts(snapshot, s)
	v := verdict.Judge(facts)
	if w := rec.Waiting; w != nil && (!v.Go() || w.Action == facts.Write.Action && rec.Pending == nil) && v.Reason != verdict.Hold {
		r.Status, r.Err, r.Notes, r.Action, r.Reasons = Pending, nil, nil, w.Action, w.Reasons
		r.Digest = w.Digest
	}
	switch {
	case v.Reason == verdict.Dependency && facts.Write.Action == "":
		r.Action = store.Unknown
	case v.Go() && r.Status == Held && s.control.Approval == r.Approval:
		r.Status, r.Notes = Pending, []string{"it is approved, and the next pass deploys it"}
	}
	failure := r.Err
	if r = r.with(v); failure != nil && r.Status == Paused {
		r.Err = failure
	}
	if r.RolledBack = s.control.Rollback.To != ""; r.RolledBack {
		r.Notes = append(r.Notes, rolledBackNote(s.control.Rollback))
	}
	r.Notes = append(r.Notes, steeringNotes(rec, s.control)...)
	facts.Control, facts.Write = store.Control{}, verdict.Write{Action: store.Update}
	if next := verdict.Judge(facts); next.Reason == verdict.Dependency && v.Reason != verdict.Dependency {
		r.Notes = append(r.Notes, "its updates are blocked while "+next.Text)
	}
	r.Since = since(rec, r.Status)
	return r
}

func storedFacts(snapshot *store.Snapshot, s stored) verdict.Facts {
	rec := s.record
	facts := verdict.Facts{Now: time.Now().UTC(), Address: rec.Address, Record: rec, Control: s.control, Ancestors: storedAncestors(snapshot, rec)}
	w, h := rec.Waiting, rec.Hold
	if w != nil && w.Why.On != "" && stillWaits(snapshot, rec, map[store.Key]bool{}) {
		facts.Stored = verdict.Verdict{Reason: verdict.Reason(w.Why.Reason), Status: verdict.Status(w.Status), On: w.Why.On, Until: w.Why.Until, Text: w.Why.Text}
	}
	if w != nil && w.Why.Reason == string(verdict.Window) && (w.Why.Until.IsZero() || facts.Now.Before(w.Why.Until)) {
		facts.Stored = verdict.Verdict{Reason: verdict.Window, Status: verdict.IsWaiting, Until: w.Why.Until, Text: w.Why.Text, Trouble: w.Trouble}
	}
	waits := w != nil && w.Action != store.None && (w.Action != store.Unknown || w.Reasons != nil)
	switch {
	case rec.Pending != nil:
		facts.Write = wishOfJournal(s)
	case rec.Error != "":
	case h != nil:
		facts.Write, facts.Holds = verdict.Write{Action: h.Action, Digest: h.Revision.Digest, Stamp: h.Stamp, Overdue: true, AsHeld: true}, verdict.HoldsOf(h)
		if h.Check != nil {
			facts.Check = h.Check.Command
		}
		if verdict.IsForRewriting(h) {
			facts.Write.ChangesInARow, facts.Write.LastChange = rec.Echoes+1, h.Time
		}
	case waits:
		facts.Write = verdict.Write{Action: w.Action, Digest: w.Digest, ChangesInARow: w.Echoes, LastChange: w.Since}
	case rec.Failure != nil:
		facts.Write = verdict.Write{Action: store.Update, Digest: rec.Failure.Revision.Digest}
	}
	facts.Write.Under = s.control.Rollback
	return facts
}

// storedAncestors follows the stored edges. Below a failure no values can be relied on, down to a pause.
func storedAncestors(snapshot *store.Snapshot, rec *store.Record) (all []verdict.Ancestor) {
	exposed := storedLineage(snapshot, rec, func(a *store.Record) bool { return !snapshot.Control(a.Key).Paused })
	for _, a := range storedLineage(snapshot, rec, func(*store.Record) bool { return true }) {
		status := storedStatus(stored{a, snapshot.Control(a.Key)})
		if waitsOnThis := a.Waiting != nil && a.Waiting.Key == rec.Key; status != "" && !waitsOnThis {
			all = append(all, verdict.Ancestor{Address: a.Address, Status: status, Unusable: status == verdict.IsFailed && slices.Contains(exposed, a)})
		}
	}
	return all
}

// storedLineage lists rec's ancestors, nearest first, looking only through those that pass the test.
func storedLineage(snapshot *store.Snapshot, rec *store.Record, through func(*store.Record) bool) (all []*store.Record) {
	keys, seen := slices.Clone(rec.DependsOn), map[store.Key]bool{rec.Key: true}
	for ; len(keys) > 0; keys = keys[1:] {
		if a := snapshot.Records[keys[0]]; a != nil && !a.Orphaned && !seen[a.Key] {
			if all, seen[a.Key] = append(all, a), true; through(a) {
				keys = append(keys, a.DependsOn...)
			}
		}
	}
	return all
}

// stillWaits reports whether what rec waits on stands as it did when that was stored.
func stillWaits(snapshot *store.Snapshot, rec *store.Record, seen map[store.Key]bool) bool {
	w := rec.Waiting
	if seen[rec.Key] {
		return false
	}
	seen[rec.Key] = true
	on := stored{snapshot.Records[w.Key], snapshot.Control(w.Key)}
	if on.record == nil {
		on.record = &store.Record{}
	}
	return w.Cause == cause(on, verdict.Reason(w.Why.Reason), isBlocked(on.record) && stillWaits(snapshot, on.record, seen))
}

func isBlocked(rec *store.Record) bool {
	return rec.Waiting != nil && rec.Waiting.Status == string(Blocked)
}

// cause sums up a resource that another waits on. A pause or a rollback of it matters only to a dependant.
func cause(s stored, reason verdict.Reason, blocked bool) string {
	text := fmt.Sprintf("%s %.19s", recordedStatus(s.record), applied(s.record).Digest)
	if reason == verdict.Dependency {
		text += fmt.Sprintf(" %t %t %.19s %.19s", blocked, s.control.Paused, s.control.Rollback.To, s.control.Approval.Digest)
	}
	return text
}
