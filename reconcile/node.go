package reconcile

import (
	"context"
	"encoding/json"

	"github.com/restack/restack/store"
)

// Node is one instance in the graph: a resource, which has Locate and Resolve,
// or a source, which has Read and no record.
type Node struct {
	// Address is unique, as in stack.fn[0]. What precedes the bracket is its block.
	Address string
	// Origin is where it is declared, as file:line, for errors.
	Origin string
	// DependsOn lists the addresses that come first, and whose values it may use.
	DependsOn []string
	// References maps each argument to the values that it uses. It is only shown.
	References map[string][]string
	// Locations lists the content that it is known to use without reading any.
	Locations []string
	// Standalone marks a resource that no config declares.
	Standalone bool
	// Name is the name in its key. While it cannot be located, no record of that name is an orphan.
	Name string
	// MaxFailures, unless zero, stops its block from starting more instances on
	// content that so many have failed on.
	MaxFailures int
	// Hold lists the writes that need a person's approval.
	Hold []Rule
	// Recipe is stored with a Standalone resource, for its maker to make the node again.
	Recipe json.RawMessage

	// Locate returns the key of the resource's record.
	Locate func(context.Context) (store.Key, error)
	// Resolve turns the values of DependsOn into a spec. It may be called many
	// times, and concurrently with other nodes'.
	Resolve func(context.Context, Upstream) (Spec, error)
	// Read reads a source. With fresh set, no answer from earlier in the pass will do.
	Read func(ctx context.Context, up Upstream, fresh bool) (Reading, error)
}

// Upstream holds what a node's dependencies offer, by address.
type Upstream map[string]Offer

// Offer is what one node offers to those that depend on it.
type Offer struct {
	Values store.Values
	// Unknown says that the values are known only after apply.
	Unknown bool
	// Declared lists the outputs that it will have then. It is nil if they cannot be told.
	Declared []string
}

// Reading is the result of reading a source.
type Reading struct {
	Offer
	Contents []store.Content
	// Stage, if set, makes true what the values promise, such as a pinned copy.
	// It is called before a dependant is written, and must be safe to repeat.
	Stage func(context.Context) error
}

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
	// Noticed describes, once, an operation by someone else.
	Noticed string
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
	// Replayed says that this is an observation of View.Replay.
	Replayed bool

	// Preview, if set, says what the write would do. It may leave out what
	// falls under none of the rules, unless rules is nil. If it cannot be told,
	// that is an effect under every rule: an error means only "ask again later".
	Preview func(ctx context.Context, rules []Rule) ([]Effect, error)
	// Diff, if set, returns the texts that differ from the applied revision's.
	Diff func(context.Context) ([]Diff, error)
	// Keep, if set, puts in View.Blobs what Diff and Replay will need of this revision.
	Keep func(context.Context) error
	// Wait is set while someone else's operation runs, and returns when that has ended.
	Wait func(context.Context, func(Event)) error
	// Prepare stages content and returns the whole request, which Kind.Run is given.
	Prepare func(context.Context, Change) (json.RawMessage, error)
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

// Kind carries out the operations on one kind of resource.
type Kind interface {
	// Run starts the job, or attaches to it, from the stored request alone, and
	// waits for its end. An error means that the end is not known: the job stays
	// in the journal, and is run again.
	Run(context.Context, *Job) (Outcome, error)
	// PrepareDelete returns the request that deletes what the record describes, or nil if nothing exists.
	PrepareDelete(context.Context, *store.Record) (json.RawMessage, error)
}

// Foreseer is a [Kind] that can read many resources with few calls.
type Foreseer interface {
	// Foresee is given the records of those that the pass is about to observe. It must not change them.
	Foresee([]*store.Record)
}

// Job is an operation from the journal.
type Job struct {
	Token   string
	Request json.RawMessage
	// Resumed says that the request may have been sent before.
	Resumed bool
	// Record is as it was before the operation, and must not be changed.
	Record *store.Record
	// Hash is the keyed hash under which secrets are compared.
	Hash func(string) string
	// Checkpoint replaces the stored request, so that a job can have several steps.
	Checkpoint func(context.Context, json.RawMessage) error
	// Check fails if the record's lock has been lost, or it has been paused. Call it before each send.
	Check func(context.Context) error
	// Report shows progress.
	Report func(Event)
}

// End is how a job ended.
type End int

// The ends of a job.
const (
	Done       End = iota // the revision is deployed
	Unchanged             // there was nothing to update
	Broke                 // an operation ran and failed; it counts against the revision
	Refused               // no operation began; a later pass may try again
	Superseded            // no operation began, because the resource has moved; look again now
)

// Outcome is the end of a job.
type Outcome struct {
	End     End
	Message string
	// Final says that a revision that Broke is not tried again by itself.
	Final bool
	// Live, if set, replaces the record's.
	Live *store.Live
	// Doubt says why what is deployed may be neither this revision nor the last.
	Doubt string
}

// Event is a line of progress.
type Event struct {
	// Address is filled in by the engine.
	Address string
	// Resource and Status are set for a part of the resource, such as a stack event.
	Resource, Status string
	Message          string
	// Action and Reasons are set when an operation starts, or is attached to.
	Action  store.Action
	Reasons []store.Reason
}
