package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/restack/restack/store"
)

// Kind carries out the operations on one kind of resource.
type Kind interface {
	// Run starts the job, or attaches to it, from the stored request alone, and
	// waits for its end. An error means that the end is not known: the job stays
	// in the journal, and is run again.
	Run(context.Context, *Job) (Outcome, error)
	// PrepareDelete returns the request that deletes what the record describes, or nil if
	// nothing exists or what does was never the record's own.
	PrepareDelete(context.Context, *store.Record) (json.RawMessage, error)
}

// Foreseer is a [Kind] that can read many resources with few calls.
type Foreseer interface {
	// Foresee is given the records of those that the pass is about to observe. It must not change them.
	Foresee([]*store.Record)
}

// Canceller is a [Kind] whose operations can be cancelled.
type Canceller interface {
	// Cancel cancels what is running on the resource, whoever began it, and waits for its end.
	// It is called without the record's lock. If nothing is running, its error wraps ErrNothingToCancel.
	Cancel(context.Context, *Cancellation) error
}

// ErrNothingToCancel is wrapped by the error for a resource on which no operation is running.
var ErrNothingToCancel = errors.New("there is nothing to cancel")

// Cancellation is a person's wish to end an operation.
type Cancellation struct {
	// Record must not be changed.
	Record *store.Record
	// Accepted is to be called once the operation is being undone, before the wait.
	Accepted func()
	// Report shows progress.
	Report func(Event)

	_ [0]func() // not comparable, so that it may gain any field
}

// Job is an operation from the journal.
type Job struct {
	Token   string
	Request json.RawMessage
	// Stored is when the request entered the journal. It was not sent before then.
	Stored time.Time
	// Resumed says that the request may have been sent before.
	Resumed bool
	// AttachOnly asks that a resumed request be sent no further if it has started
	// nothing. The job then ends as Unsent. A kind that cannot tell ignores it, and resends.
	AttachOnly bool
	// Record is as it was before the operation, and must not be changed.
	Record *store.Record
	// Hash is the keyed hash under which secrets are compared.
	Hash func(string) string
	// Checkpoint replaces the stored request, so that a job can have several steps.
	Checkpoint func(context.Context, json.RawMessage) error
	// Check fails if the record's lock has been lost, or the write may no longer go ahead. Call it before each send.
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
	Unsent                // with Job.AttachOnly, no operation had begun; Live and Doubt count only if the request is abandoned
)

// Outcome is the end of a job.
type Outcome struct {
	End     End
	Message string
	// Final says that a revision that Broke is not tried again by itself.
	Final bool
	// Live, if set, replaces the record's. Without it, a record with no id or history is dropped.
	Live *store.Live
	// Doubt says why what is deployed may be neither this revision nor the last.
	Doubt string

	_ [0]func() // not comparable, so that it may gain any field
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
