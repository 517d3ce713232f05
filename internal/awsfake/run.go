package awsfake

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// run takes one stack's resources to a new spec. Each step schedules the next,
// and ends by calling a done function.
type run struct {
	stack    *stack
	verb     string // CREATE or UPDATE
	span     time.Duration
	old      state
	eval     *evaluator
	pending  []string
	touched  []string
	children []*run     // nested stacks that are being updated
	updates  []resource // custom resources as their Updates were sent
	garbage  []resource // deleted in cleanup
}

func (st *stack) newRun(verb string, next *spec, token string, span time.Duration) *run {
	r := &run{stack: st, verb: verb, span: span, old: st.state}
	st.run, st.spec, st.resources = r, next, maps.Clone(st.resources)
	r.eval = &evaluator{stack: st, spec: next, resources: st.resources}
	for _, id := range next.template.order {
		if r.eval.active(next.template.resources[id]) {
			r.pending = append(r.pending, id)
		}
	}
	if verb == "UPDATE" {
		st.updated = new(st.region.server.clock.stamp())
	}
	st.begin(verb+"_STACK", token)
	st.setStatus(verb+"_IN_PROGRESS", "User Initiated")
	return r
}

// pause is the time of each closing stage, such as cleanup.
func (r *run) pause() time.Duration { return r.span / 4 }

func (r *run) apply(done func(error)) {
	ids := r.pending
	budget := r.span
	if r.verb == "UPDATE" {
		budget -= r.pause()
	}
	slot := budget / time.Duration(max(1, len(ids)))
	var next func()
	next = func() {
		if len(r.pending) == 0 {
			done(r.conclude(ids))
			return
		}
		id := r.pending[0]
		r.pending = r.pending[1:]
		r.deploy(id, slot, func(err error) {
			if err != nil {
				done(r.abort(id, err))
				return
			}
			next()
		})
	}
	next()
}

// deploy creates or updates one resource, if it needs it.
func (r *run) deploy(id string, slot time.Duration, done func(error)) {
	st := r.stack
	old, next := st.resources[id], r.eval.resource(id)
	if r.eval.err == nil && old.made() && old.Status != "UPDATE_FAILED" && old.same(next) && next.Type != stackType {
		st.later(slot, func() { done(nil) })
		return
	}
	verb, err := r.identify(old, &next)
	if err != nil {
		done(err)
		return
	}
	r.provision(old, next, slot, func(result resource, err error) {
		if err == nil {
			st.record(result, verb+"_COMPLETE", "")
			if old.Status != "" && old.PhysicalID != result.PhysicalID {
				old.deletionPolicy = old.replacePolicy
				r.garbage = append(r.garbage, old)
			}
		}
		done(err)
	})
}

// identify gives next its physical id, and announces the work on it.
func (r *run) identify(old resource, next *resource) (verb string, err error) {
	st := r.stack
	r.touched = append(r.touched, next.id)
	if !old.made() {
		st.record(*next, "CREATE_IN_PROGRESS", "")
		next.PhysicalID = st.physicalID(*next)
		return "CREATE", r.eval.err
	}
	next.PhysicalID, next.child = old.PhysicalID, old.child
	if !replaces(old, *next) {
		st.record(old, "UPDATE_IN_PROGRESS", "")
		return "UPDATE", r.eval.err
	}
	st.record(old, "UPDATE_IN_PROGRESS", "Requested update requires the creation of a new physical resource; hence creating one.")
	if st.root().paused {
		return "UPDATE", invalid("Replacement type updates not supported on stack with disable-rollback.")
	}
	next.PhysicalID = st.physicalID(*next)
	return "UPDATE", r.eval.err
}

// provision does the work of one type of resource, and may take as long as it
// likes to call done.
func (r *run) provision(old, next resource, slot time.Duration, done func(resource, error)) {
	if next.Type == stackType {
		r.provisionNested(next, slot, done)
		return
	}
	r.stack.later(slot, func() {
		if old.served && old.made() || r.stack.region.serves(next) {
			r.provisionCustom(old, next, done)
			return
		}
		err := next.arrangedFailure()
		if err == nil {
			next.CodeSHA256, err = r.stack.region.server.loadCode(old, next)
		}
		done(next, err)
	})
}

// childSpec reads a nested stack's template afresh.
func (st *stack) childSpec(parent *spec, r resource) (*spec, error) {
	if st.depth() > maxDepth {
		return nil, invalid("Nested stacks are too deep")
	}
	rg := st.region
	t, err := rg.server.fetchTemplate(r.Properties["TemplateURL"])
	if err != nil {
		return nil, err
	}
	next := &spec{template: t, tags: parent.tags, capabilities: parent.capabilities, role: parent.role}
	if next.parameters, err = rg.bind(t, r.under("Parameters.")); err != nil {
		return nil, err
	}
	return next, t.checkCapabilities(next.capabilities)
}

func (r *run) provisionNested(next resource, slot time.Duration, done func(resource, error)) {
	st := r.stack
	wanted, err := st.childSpec(st.spec, next)
	if err != nil {
		done(next, err)
		return
	}
	verb := "UPDATE"
	if next.child == nil {
		verb, next.child = "CREATE", st.region.newStack(next.PhysicalID, st)
		next.PhysicalID = next.child.id
		st.record(next, "CREATE_IN_PROGRESS", "Resource creation Initiated")
	}
	child := next.child.newRun(verb, wanted, "", slot)
	if verb == "UPDATE" {
		r.children = append(r.children, child)
	}
	child.apply(func(err error) { done(next, child.report(err)) })
}

// report sets a nested stack's status. Its cleanup or rollback waits for the root's.
func (r *run) report(err error) error {
	st := r.stack
	switch {
	case err == nil && r.verb == "CREATE":
		st.setStatus("CREATE_COMPLETE", "")
	case err == nil:
		st.setStatus("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "")
	case r.verb == "CREATE":
		st.setStatus("CREATE_FAILED", reasonOf(err))
		return invalid("Embedded stack %s was not successfully created: %s", st.id, st.reason)
	default:
		status := "UPDATE_ROLLBACK_IN_PROGRESS"
		if st.root().paused {
			status = "UPDATE_FAILED"
		}
		st.setStatus(status, reasonOf(err))
		return invalid("Embedded stack %s was not successfully updated. Currently in %s with reason: %s", st.id, status, st.reason)
	}
	return nil
}

// abort fails a resource, and cancels the new ones that AWS would have been
// making beside it.
func (r *run) abort(id string, cause error) error {
	st, t := r.stack, r.stack.spec.template
	verb, _, _ := strings.Cut(st.resources[id].Status, "_")
	st.record(st.resources[id], verb+"_FAILED", reasonOf(cause))
	failed := []string{id}
	for _, other := range r.pending {
		waiting := slices.ContainsFunc(t.needs[other], func(need string) bool { return need == id || slices.Contains(r.pending, need) })
		if waiting || st.resources[other].Status != "" || st.root().paused {
			continue
		}
		cancelled := resource{id: other, Resource: Resource{Type: t.resources[other].get("Type").text}}
		st.record(cancelled, "CREATE_IN_PROGRESS", "")
		st.record(cancelled, "CREATE_FAILED", "Resource creation cancelled")
		r.touched, failed = append(r.touched, other), append(failed, other)
	}
	return invalid("%s", failedTo(strings.ToLower(verb), failed...))
}

func failedTo(verb string, ids ...string) string {
	return fmt.Sprintf("The following resource(s) failed to %s: [%s]. ", verb, strings.Join(ids, ", "))
}

// conclude sets the outputs, and marks the resources that the template dropped.
func (r *run) conclude(kept []string) error {
	st := r.stack
	outputs := r.eval.outputs()
	if r.eval.err != nil {
		return r.eval.err
	}
	if err := st.checkExports(outputs); err != nil {
		return err
	}
	st.setOutputs(outputs)
	st.imports = r.eval.imports
	for _, id := range sortedKeys(st.resources) {
		if !slices.Contains(kept, id) {
			r.garbage = append(r.garbage, st.resources[id])
			delete(st.resources, id)
		}
	}
	return nil
}
