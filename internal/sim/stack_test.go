package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/store"
)

// testStack is a stack in the config, and what the run has asked of it.
type testStack struct {
	name string
	// arguments and parameters are lines of its block.
	arguments, parameters []string

	location string
	upload   func(body string)
	large    bool
	// unpinned says that CloudFormation reads the template for itself.
	unpinned bool

	// editions names the template's contents, and values holds each parameter that the run sets.
	editions timeline
	values   map[string]*timeline
	// dependencies are the stacks whose outputs it uses.
	dependencies []*testStack
}

func newTestStack(name string) *testStack {
	return &testStack{name: name, values: map[string]*timeline{}}
}

func (s *testStack) address() string { return "stack." + s.name }

func (s *testStack) key() store.Key {
	return store.Key{Kind: stack.KindName, Account: awsfake.DefaultAccount, Region: awsfake.DefaultRegion, Name: s.name}
}

func (s *testStack) block() string {
	return fmt.Sprintf("stack %q {\n  %s\n  parameters = { %s }\n}\n", s.name, strings.Join(s.arguments, "\n  "), strings.Join(s.parameters, ", "))
}

// changed reports whether an input of s may have moved between two times.
func (w *world) changed(s *testStack, from, to time.Time) bool {
	moved := func(l *timeline) bool { return len(slices.Compact(l.between(from, to))) > 1 }
	ended := func(op awsfake.Operation) bool { return op.Ended.After(from) && !op.Ended.After(to) }
	operated := func(dependency *testStack) bool { return slices.ContainsFunc(w.aws.Operations(dependency.name), ended) }
	return moved(&s.editions) || slices.ContainsFunc(slices.Collect(maps.Values(s.values)), moved) || slices.ContainsFunc(s.dependencies, operated)
}

// timeline is each value that an input has had.
type timeline struct {
	mu      sync.Mutex
	changes []change
}

type change struct {
	at    time.Time
	value string
}

func (l *timeline) set(value string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.changes = append(l.changes, change{time.Now(), value})
}

func (l *timeline) now() string {
	values := l.between(time.Now(), time.Now())
	return values[len(values)-1]
}

// between lists the values that it had at any instant from one time to the other.
func (l *timeline) between(from, to time.Time) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var values []string
	for i, c := range l.changes {
		if !c.at.After(to) && (i+1 == len(l.changes) || !l.changes[i+1].at.Before(from)) {
			values = append(values, c.value)
		}
	}
	return values
}

func (l *timeline) had(value string, from, to time.Time) bool {
	return slices.Contains(l.between(from, to), value)
}

func byRestack(op awsfake.Operation) bool { return strings.HasPrefix(op.Token, "restack-") }

func deploys(op awsfake.Operation) bool {
	return op.Kind == "CREATE_STACK" || op.Kind == "UPDATE_STACK"
}

func succeeded(op awsfake.Operation) bool {
	return op.Outcome == "CREATE_COMPLETE" || op.Outcome == "UPDATE_COMPLETE"
}
