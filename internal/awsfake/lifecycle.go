package awsfake

import (
	"maps"
	"slices"
	"time"
)

// create starts a create. onFailure is ROLLBACK, DO_NOTHING or DELETE.
func (st *stack) create(next *spec, token, onFailure string) {
	st.paused = onFailure == "DO_NOTHING"
	r := st.newRun("CREATE", next, token, st.region.server.opts.OperationTime)
	r.apply(func(err error) {
		switch {
		case err == nil:
			st.setStatus("CREATE_COMPLETE", "")
		case st.paused:
			st.setStatus("CREATE_FAILED", reasonOf(err))
		case onFailure == "DELETE":
			st.delete(reasonOf(err)+"Delete requested by user.", r.pause(), nil)
		default:
			r.rollBackCreate(reasonOf(err) + "Rollback requested by user.")
		}
	})
}

func (r *run) rollBackCreate(reason string) {
	st := r.stack
	st.setStatus("ROLLBACK_IN_PROGRESS", reason)
	st.later(r.pause(), func() {
		if countDown(st.region.rollbackFailures, st.name) {
			st.setStatus("ROLLBACK_FAILED", st.failResource("DELETE_FAILED", "delete", sortedKeys(st.resources)))
			return
		}
		st.empty(nil, func(err error) {
			if err != nil {
				st.setStatus("ROLLBACK_FAILED", reasonOf(err))
				return
			}
			st.setStatus("ROLLBACK_COMPLETE", "")
		})
	})
}

func (st *stack) update(next *spec, token string, disableRollback bool) {
	st.paused = disableRollback
	r := st.newRun("UPDATE", next, token, st.region.server.opts.OperationTime)
	r.apply(func(err error) {
		switch {
		case err == nil:
			st.setStatus("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "")
			st.later(r.pause(), func() { r.cleanUp("UPDATE_COMPLETE", theEnd) })
		case st.paused:
			st.setStatus("UPDATE_FAILED", reasonOf(err))
		default:
			r.rollBack(reasonOf(err), false)
		}
	})
}

// rollBack undoes an update. If forced, no arranged failure stops it.
func (r *run) rollBack(reason string, forced bool) {
	st := r.stack
	st.setStatus("UPDATE_ROLLBACK_IN_PROGRESS", reason)
	st.later(r.pause(), func() {
		if !forced && countDown(st.region.rollbackFailures, st.name) {
			st.setStatus("UPDATE_ROLLBACK_FAILED", st.failResource("UPDATE_FAILED", "update", r.touched))
			return
		}
		if forced {
			r.finishRollBack(nil)
			return
		}
		r.undo(r.finishRollBack)
	})
}

func (r *run) finishRollBack(err error) {
	if err != nil {
		r.stack.setStatus("UPDATE_ROLLBACK_FAILED", reasonOf(err))
		return
	}
	r.restore()
	r.stack.later(r.pause(), func() { r.cleanUp("UPDATE_ROLLBACK_COMPLETE", theEnd) })
}

func (r *run) restore() {
	st := r.stack
	for _, child := range r.children {
		if !child.stack.is("UPDATE_ROLLBACK_IN_PROGRESS") {
			child.stack.setStatus("UPDATE_ROLLBACK_IN_PROGRESS", "Initiated by parent stack")
		}
		child.restore()
	}
	reached := st.resources
	st.setOutputs(r.old.outputs)
	st.state, r.garbage = r.old, nil
	st.resources = maps.Clone(st.resources)
	for _, id := range slices.Backward(r.touched) {
		old, existed := r.old.resources[id]
		if existed {
			st.record(old, "UPDATE_IN_PROGRESS", "")
			st.record(old, "UPDATE_COMPLETE", "")
		}
		if !existed || old.PhysicalID != reached[id].PhysicalID {
			r.garbage = append(r.garbage, reached[id])
		}
	}
	st.setStatus("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS", "")
}

// failResource fails the last of ids, and returns the stack's reason.
func (st *stack) failResource(status, verb string, ids []string) string {
	const reason = "Simulated failure"
	if len(ids) == 0 {
		return reason
	}
	id := ids[len(ids)-1]
	st.record(st.resources[id], status, reason)
	return failedTo(verb, id)
}

// delete starts a delete. Keeping any resource gets past an arranged failure.
func (st *stack) delete(reason string, span time.Duration, retained []string) {
	before := st.status
	st.setStatus("DELETE_IN_PROGRESS", reason)
	st.later(span, func() {
		if err := st.checkExports(nil); err != nil {
			st.setStatus(before, reasonOf(err)) // AWS calls the delete off
			return
		}
		if len(retained) == 0 && countDown(st.region.deleteFailures, st.name) {
			st.setStatus("DELETE_FAILED", st.failResource("DELETE_FAILED", "delete", sortedKeys(st.resources)))
			return
		}
		st.vanish(retained, theEnd)
	})
}
