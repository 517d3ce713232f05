package reconcile

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/restack/restack/store"
)

// Spec is the desired state of a resource.
type Spec interface {
	// Observe compares it with the world. It only reads.
	Observe(context.Context, View) (*Observation, error)
}

// View is what a Spec is observed against.
type View struct {
	// Record is never nil, and must not be changed.
	Record *store.Record
	// Fresh says that no answer from earlier in the pass will do.
	Fresh bool
	// Replay, if set, is an earlier revision to observe in place of what the
	// spec names, with the spec's secrets. A kind that does so sets Observation.Replayed.
	Replay *store.Revision
	// Blobs holds content by its hash.
	Blobs *store.Store
	// Force says that the caller has asked for a write, whatever has changed.
	Force bool
	// Prune says that the write may delete what Observation.Surplus lists.
	Prune bool
	// Hash is the keyed hash under which secrets are compared.
	Hash func(string) string
}

// Text is a string from the config, with what is known about it.
type Text struct {
	Value   string
	Secret  bool
	Unknown bool // known only after apply
}

// Input returns t as an input of a revision. A secret enters as a keyed hash.
func (v View) Input(name string, t Text) store.Input {
	switch {
	case t.Unknown:
		return store.Input{Name: name, Value: unknownValue}
	case t.Secret:
		return store.Input{Name: name, Value: v.Hash(t.Value), Secret: true}
	}
	return store.Input{Name: name, Value: t.Value}
}

// Observation is what a resource is made from now, and how the real one stands.
type Observation struct {
	// Revision holds the inputs. The engine fills in the digest.
	Revision store.Revision
	// Partial says that some inputs are unknown, so that others may be missing.
	Partial bool
	// Origins tells apart, by Content.Name, the places whose Location reads alike. Equal origins
	// give equal bytes at any one time. A content without one is known by its Location.
	Origins map[string]string
	// Declared lists the outputs that the revision has, or is nil if they cannot be told.
	Declared []string
	// Secrets are masked in whatever is said about the resource.
	Secrets []string
	// Notes are shown with the plan.
	Notes []string

	// Exists is false if the next write creates the resource.
	Exists bool
	// Live is what to record about the real resource if no write follows.
	Live store.Live
	// Token is that of the last successful operation on a resource which has no applied revision.
	Token string
	// Found, if set, says how a resource which has no applied revision compares with this one.
	Found *Found
	// Noticed describes, once, an operation by someone else.
	Noticed string
	// Arrived is the token of the last operation, which matters only if the record has Abandoned
	// requests. If it is one of theirs, the engine attaches to it and looks again.
	Arrived string
	// Outside lists what someone else has changed of what the spec manages.
	Outside []store.Reason
	// Adjust lists what needs a write although it is not part of the digest.
	Adjust []store.Reason
	// Overdue says that the write only finishes an earlier one, so that the earlier failure does not stop it.
	Overdue bool
	// Surplus names parts of the resource that have left the config. With
	// View.Prune, Adjust must call for their deletion.
	Surplus []string
	// Obstacle says why no write can be made. It matters only if one is needed.
	Obstacle error

	// Stamp changes whenever anyone operates on the real resource. An approval holds for one stamp.
	Stamp string
	// Settings sums up what a request would carry beside the revision, so that a stored one can be told to be out of date.
	Settings string
	// Replayed says that this is an observation of View.Replay.
	Replayed bool

	// Preview says what the write would do. It may leave out what falls under none
	// of the rules, unless rules is nil. If it cannot be told, or Preview is nil,
	// that is an effect under every rule: an error means only "ask again later".
	Preview func(ctx context.Context, rules []Rule) ([]Effect, error)
	// Diff, if set, returns the texts that differ from the applied revision's.
	Diff func(context.Context) ([]Diff, error)
	// Keep, if set, puts in View.Blobs what Diff and Replay will need of this revision.
	Keep func(context.Context) error
	// Preserve, if set, stores what a rollback will need and Live counts on. It is called before Live is recorded.
	Preserve func(context.Context) error
	// Wait is set while someone else's operation runs, and returns when that has ended.
	Wait func(context.Context, func(Event)) error
	// Prepare stages content and returns the whole request, which Kind.Run is given. A write needs it.
	Prepare func(context.Context, Change) (json.RawMessage, error)
}

// Found is a resource that restack meets already deployed.
type Found struct {
	// Differences lists the inputs that it cannot be shown to run. With none, it is adopted with no write.
	Differences []store.Reason
	// Revision, if set, is what it runs instead, and becomes its revision zero. The engine fills in the digest.
	Revision *store.Revision
}

// Rule names a sort of write that needs a person's approval.
type Rule string

// The rules. The engine itself judges HoldOutside and HoldAll.
const (
	HoldStateful    Rule = "stateful"    // replacing or removing what keeps data
	HoldDestructive Rule = "destructive" // any replacement or removal
	HoldIAM         Rule = "iam"         // any change to permissions
	HoldOutside     Rule = "outside"     // undoing someone else's update or deletion
	HoldAll         Rule = "all"
)

// Effect is what a write would do to one part of a resource.
type Effect struct {
	// Action is a verb, such as add, modify, replace or remove, or "unknown".
	Action string `json:"action"`
	// Resource is a path of logical ids, such as Child/Database.
	Resource string `json:"resource"`
	Type     string `json:"type"`
	Detail   string `json:"detail"`
	// Rules lists those that it falls under.
	Rules []Rule `json:"rules"`
	// Failed says that it stands in for a call that failed, so that a later preview may tell more.
	Failed bool `json:"-"`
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

// Diff is two editions of one text. Old is empty for a new one, and New for one that has gone.
type Diff struct {
	Name, Old, New string
}

// Change is the write that was decided on.
type Change struct {
	Action store.Action
	// AdjustOnly says that nothing but Observation.Adjust calls for it.
	AdjustOnly bool
}
