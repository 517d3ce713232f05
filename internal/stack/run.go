package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
)

// runner carries out one stored request.
type runner struct {
	*Kind
	request
	job     *reconcile.Job
	session *awsclient.Session
	client  cfn.Client
	watch   cfn.Watch
	// state is the record's, from before the request.
	state state
}

// Run implements [reconcile.Kind].
func (k *Kind) Run(ctx context.Context, job *reconcile.Job) (outcome reconcile.Outcome, err error) {
	r := &runner{Kind: k, job: job}
	if err := json.Unmarshal(job.Request, &r.request); err != nil {
		return outcome, fmt.Errorf("read the stored request: %w", err)
	}
	if r.state, err = resource.StateOf[state](job.Record); err != nil {
		return outcome, err
	}
	if r.session, err = k.Pool.SessionIn(ctx, r.Next.Identity, job.Record.Key.Account); err != nil {
		return outcome, err
	}
	r.client = cfn.New(r.session)
	err = r.Bound(ctx, job, r.Timeout, r.checkpoint, func(ctx context.Context, watch cfn.Watch) (err error) {
		r.watch = watch
		outcome, err = r.run(ctx)
		return err
	})
	return outcome, err
}

func (r *runner) run(ctx context.Context) (reconcile.Outcome, error) {
	if r.First != nil {
		if result, err := r.clearTheWay(ctx); err != nil || result.End != cfn.Succeeded {
			return r.failure(result), err
		}
	}
	if r.job.AttachOnly && (r.Protect != nil || r.Policy != "") {
		if r.Policy != "" {
			r.state.Managed.Policy = "unknown" // it may have been set, and is never read back
		}
		return r.withoutOperation(reconcile.Unsent, ""), nil
	}
	if refusal, err := r.adjust(ctx); err != nil {
		return reconcile.Outcome{}, err
	} else if refusal != nil {
		return r.withoutOperation(reconcile.Refused, cfn.Refusal(refusal)), nil
	}
	if r.Call == nil {
		return r.withoutOperation(reconcile.Done, ""), nil
	}
	result, err := r.do(ctx, *r.Call, "")
	if err == nil && result.Status == types.StackStatusUpdateRollbackFailed {
		result, err = r.continueRollback(ctx, result)
	}
	switch {
	case err != nil:
		return reconcile.Outcome{}, err
	case result.End != cfn.Succeeded && result.End != cfn.NoUpdates:
		return r.failure(result), nil
	case r.Call.Verb == cfn.Delete:
		return reconcile.Outcome{End: reconcile.Done}, nil
	}
	return r.success(ctx, result)
}

// do gives each step a token of its own, since AWS refuses one token for two calls.
func (r *runner) do(ctx context.Context, call cfn.Call, step string) (cfn.Result, error) {
	return r.client.Do(ctx, call, cfn.Attempt{
		Token: r.job.Token + step, Resumed: r.job.Resumed, Check: r.job.Check, Watch: r.watch,
		AttachOnly: r.job.AttachOnly && step != rollbackStep,
		OnCreated: func(ctx context.Context, id string) error {
			r.Call.Created = id
			return r.checkpoint(ctx)
		},
		OnEvent: func(e cfn.Event) {
			r.job.Report(reconcile.Event{Resource: e.LogicalID, Status: e.Status, Message: e.Reason})
		},
	})
}

func (r *runner) checkpoint(ctx context.Context) error {
	request, _ := json.Marshal(r.request) // it was decoded from JSON
	return r.job.Checkpoint(ctx, request)
}

func (r *runner) clearTheWay(ctx context.Context) (cfn.Result, error) {
	if r.Unprotect {
		// If it is refused, the stack has gone already or the delete says why not.
		if err := r.client.Protect(ctx, r.StackID, false); err != nil && !cfn.IsRefusal(err) {
			return cfn.Result{}, err
		}
	}
	result, err := r.do(ctx, *r.First, "-first")
	r.state.Continued = result.Status == types.StackStatusUpdateRollbackFailed
	return result, err
}

// adjust comes before the update, so that the new policy governs it. It then leaves
// the stored request, since a refusal of it on resuming would abandon a running update.
func (r *runner) adjust(ctx context.Context) (refusal, err error) {
	if r.Protect != nil || r.Policy != "" {
		if err := r.job.Check(ctx); err != nil {
			return nil, err
		}
		if err := r.sendSettings(ctx); cfn.IsRefusal(err) {
			return err, nil
		} else if err != nil {
			return nil, err
		}
		if r.Protect, r.Policy = nil, ""; r.Call != nil {
			err = r.checkpoint(ctx)
		}
	}
	if r.adjusts() {
		r.state.Managed.Protection, r.state.Managed.Policy = r.Next.Managed.Protection, r.Next.Managed.Policy
	}
	return nil, err
}

// adjusts reports whether the request is for a stack that exists and stays.
func (r *runner) adjusts() bool { return r.Call == nil || r.Call.Verb == cfn.Update }

func (r *runner) sendSettings(ctx context.Context) error {
	if r.Protect != nil {
		if err := r.client.Protect(ctx, r.StackID, *r.Protect); err != nil {
			return err
		}
		r.state.Managed.Protection = r.Protect
	}
	if r.Policy == "" {
		return nil
	}
	return r.client.SetPolicy(ctx, r.StackID, r.Policy)
}

// withoutOperation still records the settings that were sent, since the policy is never read back.
func (r *runner) withoutOperation(end reconcile.End, message string) reconcile.Outcome {
	outcome := reconcile.Outcome{End: end, Message: message}
	if live := r.job.Record.Live; r.adjusts() {
		live.State = r.state.live(nil, live.Values, nil).State
		outcome.Live = &live
	}
	return outcome
}

const rollbackStep = "-rollback"

// continueRollback tries once to get the stack back to where it can be updated.
func (r *runner) continueRollback(ctx context.Context, failed cfn.Result) (cfn.Result, error) {
	call := cfn.Call{Verb: cfn.ContinueRollback, Stack: r.Call.Stack, After: r.Call.After, RoleARN: r.Call.RoleARN}
	result, err := r.do(ctx, call, rollbackStep)
	if result.End == cfn.Succeeded {
		failed.Status, failed.Message = result.Status, failed.Message+"\nThe rollback failed at first, and was continued to its end"
	} else {
		r.state.Continued, failed.Message = true, failed.Message+"\nContinuing the rollback failed too: "+result.Message
	}
	failed.Stack = cmp.Or(result.Stack, failed.Stack)
	return failed, err
}

// failure leaves the baseline as it was, so that a rollback hides nobody's change.
func (r *runner) failure(result cfn.Result) reconcile.Outcome {
	switch result.End {
	case cfn.Moved:
		return r.withoutOperation(reconcile.Superseded, "")
	case cfn.Unsent:
		return r.withoutOperation(reconcile.Unsent, "")
	case cfn.Refused:
		return r.withoutOperation(reconcile.Refused, result.Message)
	}
	if result.Stack != nil {
		r.state.Own, r.state.Updated = result.Stack.ID, result.Stack.Updated
	}
	if result.Status == types.StackStatusUpdateFailed || result.Status == types.StackStatusCreateFailed {
		// With no rollback the stack keeps what was sent, which must not pass for someone else's choice.
		r.state.Managed.include(r.Next.Managed)
		r.state.Content.Include(r.Next.Content)
	}
	live := r.state.live(result.Stack, r.job.Record.Values, r.Secrets)
	outcome := reconcile.Outcome{End: reconcile.Broke, Message: result.Message, Live: &live}
	switch {
	case r.Call.Verb != cfn.Update:
	case result.Status != types.StackStatusUpdateRollbackComplete:
		outcome.Doubt = "the last update was not rolled back"
	case len(r.Unpinned) > 0:
		outcome.Doubt = "the last rollback may have read unpinned content"
	}
	if result.Cancelled {
		return r.Blame(outcome, r.job, r.Timeout, result.CancelToken)
	}
	return outcome
}

func (r *runner) success(ctx context.Context, result cfn.Result) (outcome reconcile.Outcome, err error) {
	if outcome.Doubt, err = r.Bundles.Recheck(ctx, r.session, r.Unpinned); err != nil {
		return outcome, err
	}
	next := r.Next
	next.Continued, outcome.End, outcome.Message = false, reconcile.Done, result.Message
	if result.End == cfn.NoUpdates {
		// AWS has kept the old template and parameters, and so what restack set before.
		outcome.End, outcome.Message = reconcile.Unchanged, "CloudFormation found nothing to update"
		next.Deployed, next.Managed.Alarms = r.state.Deployed, next.Managed.Alarms || r.state.Managed.Alarms
		next.Managed.Parameters = resource.Union(next.Managed.Parameters, r.state.Managed.Parameters)
	}
	next.Own, next.Tree.Fingerprint = result.Stack.ID, next.Deployed.Fingerprint
	if result.Overtaken {
		// The description is someone else's work, so the next look must compare it with what was sent.
		next.leave(r.asSent(next.Deployed), r.job.Hash)
	} else {
		next.leave(result.Stack, r.job.Hash)
	}
	live := next.live(result.Stack, r.job.Record.Values, r.Secrets)
	outcome.Live = &live
	return outcome, nil
}

// asSent is the description that the call would have led to.
func (r *runner) asSent(d resource.Deployed) *cfn.Stack {
	return &cfn.Stack{Parameters: d.ReadBack(r.Call.Parameters), Tags: r.Call.Tags, RoleARN: r.Call.RoleARN, NotificationARNs: r.Call.NotifyARNs}
}
