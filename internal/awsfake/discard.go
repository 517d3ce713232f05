package awsfake

import "slices"

// vanish deletes the stack's resources, then the stack.
func (st *stack) vanish(retained []string, done func(error)) {
	st.empty(retained, func(err error) {
		if err != nil {
			st.setStatus("DELETE_FAILED", reasonOf(err))
		} else {
			st.deleted = new(st.region.server.clock.stamp())
			st.setStatus("DELETE_COMPLETE", "")
		}
		done(err)
	})
}

// empty deletes every resource that it can. Those that fail stay.
func (st *stack) empty(retained []string, done func(error)) {
	ids := sortedKeys(st.resources)
	slices.Reverse(ids)
	inTurn(ids, func(id string, next func(error)) {
		r := st.resources[id]
		if slices.Contains(retained, id) {
			r.deletionPolicy = "Retain"
		}
		st.discard(r, func(err error) {
			if err != nil {
				r.Status, r.reason = "DELETE_FAILED", reasonOf(err)
				st.resources[id] = r
			} else {
				delete(st.resources, id)
			}
			next(nil)
		})
	}, func(error) {
		if len(st.resources) > 0 {
			done(invalid("%s", failedTo("delete", sortedKeys(st.resources)...)))
			return
		}
		st.imports = nil
		st.setOutputs(nil)
		done(nil)
	})
}

func (st *stack) discard(r resource, done func(error)) {
	if r.deletionPolicy == "Retain" {
		st.emit(r.id, r.Resource, "DELETE_SKIPPED", "")
		done(nil)
		return
	}
	st.emit(r.id, r.Resource, "DELETE_IN_PROGRESS", "")
	finish := func(err error) {
		if err != nil {
			st.emit(r.id, r.Resource, "DELETE_FAILED", reasonOf(err))
		} else {
			st.emit(r.id, r.Resource, "DELETE_COMPLETE", "")
		}
		done(err)
	}
	switch {
	case r.child != nil:
		r.child.begin("DELETE_STACK", "")
		r.child.setStatus("DELETE_IN_PROGRESS", "User Initiated")
		r.child.vanish(nil, finish)
	case r.served:
		st.ask("Delete", r, "", func(_ resource, err error) { finish(err) })
	default:
		finish(nil)
	}
}

// cleanUp deletes what an update left over, and abandons what will not go.
func (r *run) cleanUp(status string, done func(error)) {
	inTurn(r.children, func(child *run, next func(error)) { child.cleanUp(status, next) }, func(error) {
		reason := ""
		inTurn(r.garbage, func(unwanted resource, next func(error)) {
			r.stack.discard(unwanted, func(err error) {
				if err != nil {
					reason = "Update successful. One or more resources could not be deleted."
				}
				next(nil)
			})
		}, func(error) {
			r.stack.setStatus(status, reason)
			done(nil)
		})
	})
}

// theEnd follows the last step of an operation, whose status tells the outcome.
func theEnd(error) {}
