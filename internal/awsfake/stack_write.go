package awsfake

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
)

var (
	tokenPattern = regexp.MustCompile(`^[a-zA-Z0-9][-a-zA-Z0-9]*$`)
	namePattern  = regexp.MustCompile(`^[a-zA-Z][-a-zA-Z0-9]*$`)
)

func checkName(field, name string, pattern *regexp.Regexp) error {
	if len(name) > 128 {
		return constraint(field, name, "have length less than or equal to 128")
	}
	if !pattern.MatchString(name) {
		source := pattern.String()
		return constraint(field, name, "satisfy regular expression pattern: "+source[1:len(source)-1])
	}
	return nil
}

// receipt remembers the request that used a token, and its answer.
type receipt struct {
	request string
	result  writeResult
}

type writeResult struct {
	StackId     string
	OperationId string `xml:",omitempty"`
}

func (q *request) fingerprint() string { return hashOf([]byte(q.form.Encode())) }

// replay answers a request whose token is malformed or used. st may be nil.
func (rg *region) replay(st *stack, q *request) (answered bool, err error) {
	if !q.form.Has("ClientRequestToken") {
		return false, nil
	}
	if err := checkName("clientRequestToken", q.Token, tokenPattern); err != nil {
		return true, err
	}
	if st == nil || st.receipts[q.Token].request == "" {
		return false, nil
	}
	rejects := rg.server.opts.RejectResend && q.Action != "ExecuteChangeSet"
	if used := st.receipts[q.Token]; used.request == q.fingerprint() && !rejects {
		return true, q.replyXML(used.result)
	}
	return true, refusal(400, "TokenAlreadyExistsException",
		"The client request token %s has already been used for this stack. Retry the request with a different client request token", q.Token)
}

// accept answers a request that has started an operation.
func (st *stack) accept(q *request) error {
	result := writeResult{StackId: st.id}
	if !st.region.server.opts.Emulator {
		result.OperationId = st.operations[len(st.operations)-1].ID
		if q.Token != "" {
			st.receipts[q.Token] = receipt{q.fingerprint(), result}
		}
	}
	return q.replyXML(result)
}

// mutate runs start on an existing stack, unless the token says it already has.
func (rg *region) mutate(q *request, start func(*stack) error) error {
	st, missing := rg.target(q)
	if answered, err := rg.replay(st, q); answered || missing != nil {
		return cmp.Or(err, missing)
	}
	if err := start(st); err != nil {
		return err
	}
	return st.accept(q)
}

func (rg *region) createStack(q *request) error {
	f, name := q.form, q.form.Get("StackName")
	if err := checkName("stackName", name, namePattern); err != nil {
		return err
	}
	if answered, err := rg.replay(rg.find(name), q); answered {
		return err
	}
	if f.Has("DisableRollback") && f.Has("OnFailure") {
		return invalid("You cannot specify both DisableRollback and OnFailure.")
	}
	next, err := rg.readSpec(f, &spec{})
	if err != nil {
		return err
	}
	if rg.find(name) != nil {
		return refusal(400, "AlreadyExistsException", "Stack [%s] already exists", name)
	}
	st := rg.newStack(name, nil)
	st.protected, st.policy = f.flag("EnableTerminationProtection"), f.Get("StackPolicyBody")
	st.create(next, q.Token, onFailure(f, f.Get("OnFailure")))
	return st.accept(q)
}

func onFailure(f form, chosen string) string {
	if f.flag("DisableRollback") {
		return "DO_NOTHING"
	}
	return chosen
}

func (rg *region) updateStack(q *request) error {
	return rg.mutate(q, func(st *stack) error {
		disableRollback := q.form.flag("DisableRollback")
		if err := st.checkUpdatable(disableRollback); err != nil {
			return err
		}
		next, err := rg.readSpec(q.form, st.spec)
		if err != nil {
			return err
		}
		if !next.template.transformed && !st.plan(next).updates(!rg.server.opts.IgnoreNestedChanges) {
			return invalid("No updates are to be performed.")
		}
		st.policy = cmp.Or(q.form.Get("StackPolicyBody"), st.policy)
		st.update(next, q.Token, disableRollback)
		return nil
	})
}

func (st *stack) checkUpdatable(disableRollback bool) error {
	paused := st.is("CREATE_FAILED", "UPDATE_FAILED")
	switch {
	case paused && !disableRollback:
		return invalid("This stack is currently in a non-terminal [%s] state. To update the stack from this state, "+
			"please use the disable-rollback parameter with update-stack API. To rollback to the last known good state, use the rollback-stack API", st.status)
	case paused, st.is("CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE", "UPDATE_ROLLBACK_COMPLETE", "IMPORT_ROLLBACK_COMPLETE"):
		return nil
	}
	return invalid("Stack:%s is in %s state and can not be updated.", st.id, st.status)
}

func (rg *region) deleteStack(q *request) error {
	st := rg.find(q.form.Get("StackName"))
	if answered, err := rg.replay(st, q); answered {
		return err
	}
	retained := q.form.list("RetainResources")
	switch {
	case st == nil || st.is("DELETE_IN_PROGRESS", "DELETE_COMPLETE"):
		return q.replyEmpty()
	case st.protected:
		return invalid("Stack [%s] cannot be deleted while TerminationProtection is enabled", st.name)
	case st.busy() && !st.is("CREATE_IN_PROGRESS"):
		return invalid("Stack [%s] cannot be deleted while in status %s", st.name, st.status)
	case len(retained) > 0 && !st.is("DELETE_FAILED"):
		return invalid("Invalid operation on stack [%s]. RetainResources can only be specified when the stack is in the DELETE_FAILED state", st.id)
	case q.form.Get("DeletionMode") == "FORCE_DELETE_STACK" && st.is("DELETE_FAILED"):
		retained = slices.Collect(maps.Keys(st.resources))
	}
	if err := rg.server.identities.passRole(q.form.Get("RoleARN")); err != nil {
		return err
	}
	st.epoch++
	st.begin("DELETE_STACK", q.Token)
	st.delete("User Initiated", rg.server.opts.OperationTime, retained)
	return st.accept(q)
}

func (rg *region) continueUpdateRollback(q *request) error {
	return rg.mutate(q, func(st *stack) error {
		if !st.is("UPDATE_ROLLBACK_FAILED") {
			return invalid("Stack %s is in %s state and can not be continued: ContinueUpdateRollback cannot be called from current stack status", st.id, st.status)
		}
		st.begin("CONTINUE_ROLLBACK", q.Token)
		st.lastRun().rollBack("User Initiated", len(q.form.list("ResourcesToSkip")) > 0 || q.form.flag("ForceRollback"))
		return nil
	})
}

func (rg *region) rollbackStack(q *request) error {
	return rg.mutate(q, func(st *stack) error {
		if !st.is("CREATE_FAILED", "UPDATE_FAILED") {
			return invalid("RollbackStack cannot be called from current stack status")
		}
		st.begin("ROLLBACK", q.Token)
		if st.is("CREATE_FAILED") {
			st.lastRun().rollBackCreate("User Initiated")
		} else {
			st.lastRun().rollBack("User Initiated", false)
		}
		return nil
	})
}

// lastRun is the run to undo. After ForceStatus there is nothing to undo.
func (st *stack) lastRun() *run {
	if st.run == nil {
		return &run{stack: st, old: st.state, span: st.region.server.opts.OperationTime}
	}
	return st.run
}

func (rg *region) updateTerminationProtection(q *request) error {
	st, err := rg.target(q)
	if err != nil {
		return err
	}
	st.protected = q.form.flag("EnableTerminationProtection")
	st.publish()
	return q.replyXML(writeResult{StackId: st.id})
}

func (rg *region) setStackPolicy(q *request) error {
	st, err := rg.target(q)
	if err != nil {
		return err
	}
	body := q.form.Get("StackPolicyBody")
	if policy, err := parseDocument([]byte(body)); err != nil || policy.get("Statement").kind == absent {
		return invalid("Error validating stack policy: Invalid stack policy")
	}
	st.policy = body
	return q.replyEmpty()
}
