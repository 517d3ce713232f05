package reconcile

import (
	"context"
	"encoding/json"
	"time"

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
	// References maps each argument to the values that it uses, each as ADDRESS.PATH. An input that
	// has an argument's name follows those values even while a rollback keeps the rest back.
	References map[string][]string
	// Locations lists the content that it is known to use without reading any.
	Locations []string
	// Standalone marks a resource that no config declares.
	Standalone bool
	// Name is the name in its key. While it cannot be located, no record of that name is an orphan.
	Name string
	// Aim, if set, says what of its key the command has chosen. It is stored for [Scope.Elsewhere].
	Aim *store.Aim
	// MaxFailures, unless zero, stops its block from starting more instances on
	// content that so many have failed on.
	MaxFailures int
	// Hold lists the writes that need a person's approval.
	Hold []Rule
	// Window, if set, returns nil while an operation may start. With fresh set, no answer from earlier in the pass will do.
	Window func(ctx context.Context, now time.Time, fresh bool) *Closed
	// Check, if set, is run before each write but a rollback's.
	Check *Check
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
	// Origin is to its contents what Observation.Origins is to a resource's.
	Origin string
	// Stage, if set, makes true what the values promise, such as a pinned copy.
	// It is called before a dependant is written, and must be safe to repeat.
	Stage func(context.Context) error
}
