package awsfake

import (
	"maps"
	"slices"
	"time"
)

// Stack is the truth about a stack at one moment, secrets included.
type Stack struct {
	ID, Name, ParentID        string
	Status, Reason            string
	Template                  string
	Parameters, Tags, Outputs map[string]string
	RoleARN, Policy           string
	NotificationARNs          []string
	TerminationProtection     bool
	// Resources holds the whole tree: "Child/Function" is in the nested stack "Child".
	Resources  map[string]Resource
	Operations []Operation // oldest first
}

// Resource is a resource as deployed.
type Resource struct {
	Type, PhysicalID, Status string
	// Properties are evaluated and keyed by path: "Code.S3Key", "Tags.0.Value".
	Properties map[string]string
	CodeSHA256 string // in hex, of the bytes last read from S3
	Template   string // of a nested stack
}

// Operation is a write that was accepted. Resends and "No updates" make none.
type Operation struct {
	ID, Token string
	Kind      string // CREATE_STACK, UPDATE_STACK, DELETE_STACK, CONTINUE_ROLLBACK or ROLLBACK
	// Outcome is the status in which it left the stack; "" while it runs.
	Outcome          string
	Started, Ended   time.Time
	Template         string              // as requested
	Parameters, Tags map[string]string   // as requested, with defaults and kept values
	Resources        map[string]Resource // the tree when it ended
}

// Stack finds a stack by name or id. A deleted one is found only by id.
func (sc Scope) Stack(nameOrID string) (Stack, bool) {
	defer sc.server.lock()()
	if st := sc.region().find(nameOrID); st != nil {
		return st.inspect(), true
	}
	return Stack{}, false
}

// Stacks returns every stack, oldest first, nested and deleted ones too.
func (sc Scope) Stacks() []Stack {
	defer sc.server.lock()()
	var stacks []Stack
	for _, st := range sc.region().stacks {
		stacks = append(stacks, st.inspect())
	}
	return stacks
}

// Operations returns the operations of every stack that has had this name,
// oldest first.
func (sc Scope) Operations(name string) []Operation {
	defer sc.server.lock()()
	var operations []Operation
	for st := sc.region().stackByKey[name]; st != nil; st = st.namesake {
		operations = append(st.history(), operations...)
	}
	return operations
}

// Busy reports whether any operation, in any account, has steps still to come.
func (s *Server) Busy() bool {
	defer s.lock()()
	return len(s.clock.steps) > 0
}

// Wait sleeps until no operation is under way.
func (s *Server) Wait() {
	for {
		unlock := s.lock()
		if len(s.clock.steps) == 0 {
			unlock()
			return
		}
		pause := time.Until(s.clock.steps[0].at)
		if len(s.awaited) > 0 { // a provider may answer at any moment
			pause = min(pause, 50*time.Millisecond)
		}
		unlock()
		time.Sleep(pause)
	}
}

func (st *stack) history() []Operation {
	var operations []Operation
	for _, op := range st.operations {
		operations = append(operations, *op)
	}
	return operations
}

func (st *stack) inspect() Stack {
	found := Stack{
		ID: st.id, Name: st.name, Status: st.status, Reason: st.reason,
		Template: st.spec.body(), Parameters: st.spec.values(), Tags: maps.Clone(st.spec.tags), Outputs: map[string]string{},
		RoleARN: st.spec.role, Policy: st.policy, NotificationARNs: slices.Clone(st.spec.topics), TerminationProtection: st.protected,
		Resources: st.tree(), Operations: st.history(),
	}
	if st.parent != nil {
		found.ParentID = st.parent.id
	}
	for _, o := range st.outputs {
		found.Outputs[o.OutputKey] = o.OutputValue
	}
	return found
}
