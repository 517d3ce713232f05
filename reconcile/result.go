package reconcile

import (
	"errors"
	"time"

	"github.com/restack/restack/store"
)

// Status is how a node stands at the end of a pass.
type Status string

// The statuses.
const (
	Converged  Status = "converged"
	Pending    Status = "pending"
	InProgress Status = "in_progress"
	Held       Status = "held"
	Paused     Status = "paused"
	Failed     Status = "failed"
	Blocked    Status = "blocked" // by a dependency, or by MaxFailures
	Orphaned   Status = "orphaned"
)

// Result is what a pass found, and did, for one node. Its texts hold no
// secret, but its Values do.
type Result struct {
	Address string
	// Key is zero for a source, and for a resource that could not be located.
	Key    store.Key
	Source bool
	// Action is what was done, or what is still to do.
	Action     store.Action
	Status     Status
	Digest     string
	Reasons    []store.Reason
	Contents   []store.Content
	DependsOn  []string
	References map[string][]string
	Values     store.Values
	Notes      []string
	// History lists the entries that this pass added to the record.
	History []store.Entry
	Err     error
	// RolledBack says that it is kept on an earlier revision.
	RolledBack bool
	// Approval is what releases it, if it is held.
	Approval store.Approval
	Diffs    []Diff
	Effects  []Effect
	// Since is when it came to have its status, if that is on record.
	Since time.Time
	// Running is the digest of the revision that is deployed, or empty.
	Running string
	// Why is nil unless something keeps it from being written.
	Why *store.Why
}

// Recorded returns how a resource stands by its record alone.
func Recorded(rec *store.Record) Result {
	r := Result{Address: rec.Address, Key: rec.Key, Action: store.None, Status: Converged, Values: rec.Values}
	revision := rec.Applied
	switch {
	case rec.Orphaned:
		r.Status, r.Notes = Orphaned, []string{"it is left running; apply --prune deletes it"}
	case rec.Pending != nil:
		r.Status, r.Action, r.Reasons, revision = InProgress, rec.Pending.Action, rec.Pending.Reasons, &rec.Pending.Revision
		r.Notes = []string{"operation " + rec.Pending.Token + " started at " + formatTime(rec.Pending.Started)}
	case rec.Error != "":
		r.Status, r.Err = Failed, errors.New(rec.Error)
	case rec.Hold != nil:
		h := rec.Hold
		r.Status, r.Action, r.Reasons, r.Notes, r.Since, revision = Held, h.Action, h.Reasons, holdNotes(rec.Address, h), h.Time, &h.Revision
		r.Approval = store.Approval{Digest: h.Revision.Digest, Stamp: h.Stamp}
	case rec.Failure != nil:
		r.Status, r.Err, revision = Failed, errors.New(rec.Failure.Message), &rec.Failure.Revision
	case rec.Applied == nil || rec.Doubt != "":
		r.Status = Pending
	}
	if revision != nil {
		r.Digest, r.Contents = revision.Digest, revision.Contents
	}
	return r
}
