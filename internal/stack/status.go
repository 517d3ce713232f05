package stack

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// readStack finds out how the real stack stands, and what others have done to it.
func (o *observer) readStack(ctx context.Context) error {
	stack, err := o.describe(ctx)
	if err != nil {
		return err
	}
	if stack.Deleted() {
		for _, op := range o.view.Record.Abandoned {
			if op.Action == store.Delete {
				o.obs.Arrived = op.Token
			}
		}
		if o.view.Record.Applied != nil {
			o.obs.Outside, o.obs.Noticed = []store.Reason{{Input: "the stack was deleted outside restack"}}, "deleted by someone else"
		}
		o.state.forgetStack()
		return nil
	}
	if id := o.view.Record.ID; id != "" && id != stack.ID {
		o.state.forgetStack()
	}
	o.stack = stack
	if stack.Busy() {
		o.obs.Wait = o.wait
		o.obs.Notes = append(o.obs.Notes, "the stack is in "+string(stack.Status))
		return nil
	}
	if len(o.view.Record.Abandoned) > 0 && mark(stack) != o.state.Seen {
		o.obs.Arrived, err = o.client.LastToken(ctx, stack.ID, types.StackStatusCreateInProgress, types.StackStatusUpdateInProgress)
		if err != nil {
			return err
		}
	}
	usable, err := o.judge(ctx)
	if !usable || err != nil {
		return err
	}
	return o.compare(ctx)
}

func (o *observer) wait(ctx context.Context, report func(reconcile.Event)) error {
	report(reconcile.Event{Message: "waiting: the stack is in " + string(o.stack.Status)})
	return resource.Within(ctx, o.Timeouts.Update, func(ctx context.Context) error {
		_, err := o.client.Await(ctx, o.stack.ID)
		return err
	})
}

// judge handles each status in which the stack is at rest. It reports whether the stack has anything deployed.
func (o *observer) judge(ctx context.Context) (bool, error) {
	cli := func(command string) string {
		return fmt.Sprintf("aws cloudformation %s --stack-name %s --region %s", command, o.Name, o.Session.Region)
	}
	if o.stack.Status != types.StackStatusUpdateRollbackFailed {
		o.state.Continued = false
	}
	switch o.stack.Status {
	case types.StackStatusCreateComplete, types.StackStatusUpdateComplete, types.StackStatusImportComplete,
		types.StackStatusUpdateRollbackComplete, types.StackStatusImportRollbackComplete:
	case types.StackStatusUpdateRollbackFailed:
		if o.stuck = true; o.state.Continued {
			o.needsPerson("Continuing the rollback failed too. Mend the resource that failed, then run: " + cli("continue-update-rollback"))
		}
	case types.StackStatusUpdateFailed:
		if !o.DisableRollback {
			o.needsPerson("Set disable_rollback = true to update it as it is, or run: " + cli("rollback-stack"))
		}
	case types.StackStatusCreateFailed, types.StackStatusRollbackComplete, types.StackStatusRollbackFailed:
		if o.stack.Status == types.StackStatusCreateFailed && o.DisableRollback {
			return true, nil
		}
		return false, o.judgeWreck(ctx, "Its creation failed, and restack did not start it. Delete it, if nothing in it is needed: "+cli("delete-stack"))
	case types.StackStatusReviewInProgress:
		return false, o.judgeReview(ctx, cli("delete-stack"))
	case types.StackStatusDeleteFailed:
		o.unusable("Mend or retain what could not be deleted, then run: " + cli("delete-stack"))
		return false, nil
	default:
		o.needsPerson("Its events say what went wrong: " + cli("describe-stack-events"))
	}
	return true, nil
}

func (o *observer) needsPerson(advice string) {
	reason := ""
	if o.stack.Reason != "" {
		reason = ": " + o.stack.Reason
	}
	o.obs.Obstacle = fmt.Errorf("stack %s is in %s%s\n%s", o.Name, o.stack.Status, reason, advice)
	o.obs.Notes = append(o.obs.Notes, "the stack is in "+string(o.stack.Status))
}

// unusable is for a stack that counts as failed even if nothing has changed.
func (o *observer) unusable(advice string) {
	o.needsPerson(advice)
	o.obs.Outside = append(o.obs.Outside, store.Reason{Input: "the stack is in " + string(o.stack.Status)})
}

func (o *observer) judgeWreck(ctx context.Context, advice string) error {
	token, err := o.client.LastToken(ctx, o.stack.ID, types.StackStatusCreateInProgress)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(token, resource.TokenPrefix) {
		o.unusable(advice)
		return nil
	}
	o.wreck, o.stack = o.stack, nil
	o.obs.Notes = append(o.obs.Notes, "its first create failed, so the stack is deleted and created again")
	return nil
}

// compare reads the deployed template only when the description shows an operation that is not on record.
func (o *observer) compare(ctx context.Context) error {
	st, rec := &o.state, o.view.Record
	if seen := mark(o.stack); seen != st.Seen {
		body, err := o.liveTemplate(ctx)
		if err != nil {
			return err
		}
		st.Deployed = resource.ReadDeployed(body)
		if rec.Applied != nil && rec.Failure == nil {
			o.obs.Noticed = "someone else's operation left the stack in " + string(o.stack.Status)
		}
		st.Seen, st.Updated = seen, o.stack.Updated
	}
	switch halfway := rec.Doubt != "" && strings.HasSuffix(string(o.stack.Status), "_FAILED"); {
	case rec.Applied == nil:
		return o.readHistory(ctx)
	case st.Baseline == nil:
		o.obs.Outside = append(o.obs.Outside, store.Reason{Input: "the stack that restack deployed was deleted, and this is another"})
	case st.Seen != st.Left && !halfway: // where restack's own operation has stopped, differences are not other people's
		o.obs.Outside = append(o.obs.Outside, resource.Changed(st.Baseline, st.Managed.values(o.stack, st.Deployed.Fingerprint), rec.Applied, o.view.Hash)...)
	}
	return nil
}
