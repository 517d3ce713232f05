package awsfake

import (
	"maps"
	"slices"
)

// plan is the difference between a stack and a spec.
type plan struct {
	changes     []change
	tagsChanged bool
	other       bool // outputs or settings differ, or a failure is to be retried
	err         error
}

// change has a zero old for an addition, and a zero next for a removal.
type change struct{ old, next resource }

// automatic reports a nested stack that is listed only because it is one.
func (c change) automatic() bool {
	return c.old.made() && c.old.same(c.next) && c.old.Type == stackType
}

func (st *stack) plan(next *spec) plan {
	e := &evaluator{stack: st, spec: next, resources: map[string]resource{}}
	p := plan{tagsChanged: !maps.Equal(st.spec.tags, next.tags)}
	for _, id := range next.template.order {
		if !e.active(next.template.resources[id]) {
			continue
		}
		c := change{st.resources[id], e.resource(id)}
		e.resources[id] = st.foresee(next, c)
		if !c.old.made() || !c.old.same(c.next) || c.automatic() {
			p.changes = append(p.changes, c)
		}
	}
	for _, id := range sortedKeys(st.resources) {
		if _, kept := e.resources[id]; !kept {
			p.changes = append(p.changes, change{old: st.resources[id]})
		}
	}
	p.other = !slices.Equal(st.outputs, e.outputs()) || !st.spec.sameSettings(next) || st.is("CREATE_FAILED", "UPDATE_FAILED")
	p.err = e.err
	return p
}

// foresee returns a resource as those that refer to it will see it.
func (st *stack) foresee(next *spec, c change) resource {
	seen := c.next
	if !c.old.made() || replaces(c.old, c.next) {
		seen.PhysicalID = unknownValue
		return seen
	}
	seen.PhysicalID, seen.child = c.old.PhysicalID, c.old.child
	if c.old.served {
		seen.served, seen.data, seen.outputsUnknown = true, c.old.data, c.old.document != c.next.document
	}
	if seen.child != nil && !st.region.server.opts.IgnoreNestedChanges {
		wanted, err := st.childSpec(next, c.next)
		seen.outputsUnknown = err != nil || wanted.template != seen.child.spec.template || !c.automatic()
	}
	return seen
}

func (sp *spec) sameSettings(other *spec) bool {
	return sp.role == other.role && slices.Equal(sp.topics, other.topics) &&
		slices.Equal(sp.rollback.RollbackTriggers, other.rollback.RollbackTriggers)
}

// updates reports whether there is anything to do.
func (p plan) updates(countNested bool) bool {
	return p.err != nil || p.tagsChanged || p.other ||
		slices.ContainsFunc(p.changes, func(c change) bool { return countNested || !c.automatic() })
}
