package awsfake

import (
	"strings"
)

// CancelUpdate cancels an update from outside. The console gives a token, and the AWS CLI none.
func (sc Scope) CancelUpdate(name, token string) error {
	defer sc.server.lock()()
	return sc.region().outside("CancelUpdateStack", StackInput{Name: name, Token: token})
}

// cancelUpdateStack starts no operation of its own, but the rest of the update's events bear its token.
func (rg *region) cancelUpdateStack(q *request) error {
	return rg.mutate(q, func(st *stack) error {
		if !st.is("UPDATE_IN_PROGRESS") || st.parent != nil {
			return invalid("CancelUpdateStack cannot be called from current stack status")
		}
		st.epoch++
		st.cancelToken = &q.Token
		st.lastRun().rollBack("User Initiated", false)
		for _, id := range sortedKeys(st.resources) {
			if verb, running := strings.CutSuffix(st.resources[id].Status, "_IN_PROGRESS"); running {
				what := map[string]string{"CREATE": "creation", "UPDATE": "update"}[verb]
				st.record(st.resources[id], verb+"_FAILED", "Resource "+what+" cancelled")
			}
		}
		return nil
	})
}

// stopOperation lets the instances that have begun end, and cancels the rest.
func (set *stackSet) stopOperation(q *request) error {
	op, err := set.findOperation(q)
	switch {
	case err != nil:
		return err
	case op.Status == "QUEUED":
		op.Status, op.ended = "STOPPED", new(set.region.server.clock.stamp())
		for _, r := range op.results {
			r.Status = "CANCELLED"
		}
	case op.Status == "RUNNING":
		op.Status = "STOPPING"
	default:
		return refusal(400, "InvalidOperationException", "Operation %s is %s, and cannot be stopped", op.ID, op.Status)
	}
	return q.replyXML(struct{}{})
}
