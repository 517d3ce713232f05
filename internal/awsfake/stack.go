package awsfake

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

type stack struct {
	region           *region
	id, name         string
	parent, namesake *stack // namesake is the deleted stack that had this name
	state

	status, reason    string
	created           time.Time
	updated, deleted  *time.Time
	protected, paused bool // paused: rollback is disabled
	policy            string

	run        *run // the latest create or update
	epoch      int  // raised to drop the steps that are still to come
	operations []*Operation
	changeSets []*changeSet
	receipts   map[string]receipt
	events     []event // oldest first
	views      []timedView
	// cancelToken is set once the current operation has been cancelled.
	cancelToken *string
}

// state is what a rollback restores.
type state struct {
	spec      *spec
	resources map[string]resource
	outputs   []output
	imports   []string
}

type output struct {
	OutputKey, OutputValue string
	Description            string `xml:",omitempty"`
	ExportName             string `xml:",omitempty"`
}

type event struct {
	EventId, StackId, StackName                         string
	LogicalResourceId, PhysicalResourceId, ResourceType string
	ResourceStatus                                      string
	Timestamp                                           time.Time
	ResourceStatusReason                                string `xml:",omitempty"`
	ClientRequestToken                                  string `xml:",omitempty"`
	OperationId                                         string `xml:",omitempty"`
}

func (rg *region) newStack(name string, parent *stack) *stack {
	st := &stack{
		region: rg, name: name, parent: parent, namesake: rg.stackByKey[name],
		id:       rg.arn("cloudformation", "stack/"+name+"/"+rg.server.uuid()),
		state:    state{spec: &spec{}, resources: map[string]resource{}},
		created:  rg.server.clock.stamp(),
		receipts: map[string]receipt{},
	}
	rg.stacks = append(rg.stacks, st)
	rg.stackByKey[name], rg.stackByKey[st.id] = st, st
	return st
}

// find returns nil for a missing stack. A deleted one is found only by id.
func (rg *region) find(nameOrID string) *stack {
	st := rg.stackByKey[nameOrID]
	if st == nil || st.status == "DELETE_COMPLETE" && nameOrID != st.id {
		return nil
	}
	return st
}

func (rg *region) target(q *request) (*stack, error) {
	if st := rg.find(q.form.Get("StackName")); st != nil {
		return st, nil
	}
	return nil, invalid("Stack [%s] does not exist", q.form.Get("StackName"))
}

func (st *stack) root() *stack {
	if st.parent == nil {
		return st
	}
	return st.parent.root()
}

func (st *stack) is(statuses ...string) bool { return slices.Contains(statuses, st.status) }

func (st *stack) busy() bool {
	return strings.HasSuffix(st.status, "_IN_PROGRESS") && st.status != "REVIEW_IN_PROGRESS"
}

// later schedules a step of the current operation.
func (st *stack) later(d time.Duration, do func()) {
	root := st.root()
	epoch := root.epoch
	st.region.server.clock.after(d, func() {
		if root.epoch == epoch {
			do()
		}
	})
}

// begin records an operation, and closes one that it interrupts.
func (st *stack) begin(kind, token string) {
	st.finish()
	st.cancelToken = nil
	s := st.region.server
	op := &Operation{
		ID: s.uuid(), Token: token, Kind: kind, Started: s.clock.now,
		Template: st.spec.body(), Parameters: st.spec.values(), Tags: maps.Clone(st.spec.tags),
	}
	st.operations = append(st.operations, op)
}

// current returns the operation under way, or nil.
func (st *stack) current() *Operation {
	if n := len(st.operations); n > 0 && st.operations[n-1].Outcome == "" {
		return st.operations[n-1]
	}
	return nil
}

func (st *stack) finish() {
	if op := st.current(); op != nil {
		op.Outcome, op.Ended, op.Resources = st.status, st.region.server.clock.now, st.tree()
	}
}

func (st *stack) setStatus(status, reason string) {
	st.status, st.reason = status, reason
	st.emit(st.name, Resource{Type: stackType, PhysicalID: st.id}, status, reason)
	st.publish()
	if !st.busy() {
		st.finish()
	}
}

func (st *stack) emit(logicalID string, r Resource, status, reason string) {
	s := st.region.server
	e := event{
		EventId: s.uuid(), StackId: st.id, StackName: st.name, Timestamp: s.clock.stamp(),
		LogicalResourceId: logicalID, PhysicalResourceId: r.PhysicalID, ResourceType: r.Type,
		ResourceStatus: status, ResourceStatusReason: reason,
	}
	if op := st.current(); op != nil && st.parent == nil && !s.opts.Emulator {
		e.ClientRequestToken, e.OperationId = *cmp.Or(st.cancelToken, &op.Token), op.ID
	}
	st.events = append(st.events, e)
}

// record stores a resource with a new status, and emits the event.
func (st *stack) record(r resource, status, reason string) {
	r.Status, r.reason, r.changed = status, reason, st.region.server.clock.stamp()
	st.resources[r.id] = r
	st.emit(r.id, r.Resource, status, reason)
}

// tree returns the resources of the stack and its descendants.
func (st *stack) tree() map[string]Resource {
	tree := map[string]Resource{}
	for id, r := range st.resources {
		r.Properties = maps.Clone(r.Properties)
		if r.child != nil {
			r.Template = r.child.spec.body()
			for path, nested := range r.child.tree() {
				tree[id+"/"+path] = nested
			}
		}
		tree[id] = r.Resource
	}
	return tree
}

// maxDepth stops a template that nests itself.
const maxDepth = 10

func (st *stack) depth() int {
	if st.parent == nil {
		return 0
	}
	return 1 + st.parent.depth()
}
