package reconcile

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/internal/verdict"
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
	Waiting    Status = "waiting" // for a window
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

func (f finding) status() Status {
	switch l := f.look; {
	case f.ended != nil:
		return f.ended.status
	case !f.verdict.Go():
		return Status(f.verdict.Status)
	case l.err != nil, f.forcedInVain() != nil:
		return Failed
	case f.reading != nil && f.reading.Unknown, l.writes() && f.record.Pending == nil, l.arrived():
		return Pending
	case l.busy(), f.record.Pending != nil:
		return InProgress
	case l.obs != nil, f.record.Key == store.Key{}:
		return Converged
	}
	return recordedStatus(f.record)
}

// forcedInVain returns the failure of a forced update, after which the resource runs its revision all the same.
func (f finding) forcedInVain() error {
	if done := f.done.history; len(done) > 0 && f.look.obs != nil && f.look.Action == store.None {
		if last := done[len(done)-1]; last.Result == store.Failed && last.Digest == f.look.obs.Revision.Digest {
			return errors.New(last.Message)
		}
	}
	return nil
}

// wants says what is still to do.
func (f finding) wants() (store.Action, string, []store.Reason) {
	switch l, op := f.look, f.record.Pending; {
	case op != nil:
		return op.Action, op.Revision.Digest, op.Reasons
	case l.arrived():
		return store.Unknown, l.digest(), []store.Reason{{Input: "an abandoned request has arrived after all"}}
	case l.obs != nil:
		return l.Action, l.digest(), l.reasons
	case f.verdict.Reason == verdict.Dependency, f.reading != nil && f.reading.Unknown:
		return store.Unknown, "", nil
	}
	return store.None, "", nil
}

// result tells of t's latest finding.
func (t *task) result() Result {
	f := t.finding()
	r := Recorded(f.record)
	if l := f.look; l.obs != nil || l.err != nil || f.reading != nil || f.verdict.Reason == verdict.Dependency {
		if r.Action, r.Digest, r.Reasons = f.wants(); f.record.Pending == nil {
			r.Notes = nil
		}
		if r.Err, r.Approval, r.RolledBack = cmp.Or(l.err, f.forcedInVain()), (store.Approval{}), l.replays != "" && l.under.To != ""; l.obs != nil {
			r.Contents, r.Values, r.Notes = l.obs.Revision.Contents, l.obs.Live.Values, l.obs.Notes
		}
	}
	if f.reading != nil {
		r.Contents, r.Values = f.reading.Contents, f.reading.Values
	}
	if f.done.ran() || f.done.action != "" && f.ended != nil {
		r.Action, r.Reasons, r.Notes = f.done.action, f.done.reasons, f.done.notes
	}
	if f.done.ran() && f.record.Pending == nil {
		r.Values = f.record.Values
	}
	r.Address, r.Key, r.Source, r.Status = t.Address, t.key, t.isSource(), f.status()
	r.History, r.Diffs, r.Effects = f.done.history, f.diffs, f.effects
	switch {
	case f.ended != nil && f.ended.note != "":
		r.Notes = []string{f.ended.note}
	case f.ended != nil:
		r.Err = f.ended.err
	case f.verdict.Status == verdict.IsHeld:
		if r.Action, _, r.Reasons = f.wants(); f.verdict.Reason == verdict.Hold {
			r.Approval = approvalOf(f.hold)
		}
		fallthrough
	default:
		r = r.with(f.verdict)
	}
	r.Notes = append(slices.Clip(r.Notes), f.remarks...)
	r.Since, r.DependsOn, r.References = since(f.record, r.Status), slices.Clip(t.DependsOn), t.References
	for _, provider := range t.providers {
		r.DependsOn = append(r.DependsOn, provider.Address)
	}
	return r
}

// with shows a verdict.
func (r Result) with(v verdict.Verdict) Result {
	if v.Go() {
		return r
	}
	said := said(v)
	switch r.Status, r.Why, r.Err = Status(v.Status), whyOf(v), nil; r.Status {
	case Failed:
		r.Err = errors.New(strings.Join(said, "\n"))
	case Paused, Held:
		r.Notes = said
	default:
		r.Notes = slices.Concat(r.Notes, said)
	}
	if v.Trouble != "" {
		r.Err = errors.New(v.Trouble)
	}
	return r
}

func whyOf(v verdict.Verdict) *store.Why {
	return &store.Why{Reason: string(v.Reason), On: v.On, Until: v.Until, Text: v.Text}
}

func said(v verdict.Verdict) []string {
	if v.Details == nil {
		return []string{v.Text}
	}
	return v.Details
}
