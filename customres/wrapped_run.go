package customres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
)

func (r *runner) runWrapped(ctx context.Context) (reconcile.Outcome, error) {
	w, st := r.Wrapped, &r.State
	var result cfn.Result
	// The margin lets CloudFormation's own timeout show, with its reason.
	err := resource.Within(ctx, w.Timeout+min(w.Timeout, time.Minute)+10*time.Second, func(ctx context.Context) (err error) {
		if w.First != nil {
			if result, err = r.do(ctx, w.First, "-first"); err != nil || result.End != cfn.Succeeded {
				return err
			}
		}
		result, err = r.do(ctx, &w.Call, "")
		return err
	})
	if errors.Is(err, resource.ErrTimeout) {
		err = fmt.Errorf("%w\n%s", err, tryInvoke)
	}
	if err != nil {
		return reconcile.Outcome{}, err
	}
	if !result.Stack.Deleted() {
		// The time of someone else's operation is left for the next look to find.
		if st.Wrapper = result.Stack.ID; !result.Overtaken {
			st.Updated = result.Stack.Updated
		}
	}
	outcome := r.wrappedOutcome(result)
	if live := st.live(); result.End != cfn.Moved && result.End != cfn.Refused {
		outcome.Live = &live
	}
	return outcome, nil
}

func (r *runner) wrappedOutcome(result cfn.Result) reconcile.Outcome {
	w, st := r.Wrapped, &r.State
	outcome := reconcile.Outcome{End: reconcile.Done, Message: unsigned(result.Message), Final: true}
	switch result.End {
	case cfn.Moved:
		outcome.End = reconcile.Superseded
	case cfn.Refused:
		outcome.End = reconcile.Refused
	case cfn.Failed:
		if outcome.End = reconcile.Broke; strings.Contains(result.Message, "did not receive a response") {
			outcome.Message += "\n" + tryInvoke
		}
		if result.Status == types.StackStatusUpdateRollbackFailed {
			outcome.Doubt = "the last Update failed, and was not undone"
		}
	case cfn.NoUpdates:
		st.Strayed = false
		outcome.End, outcome.Message = reconcile.Unchanged, "CloudFormation found nothing to update, so the provider was not called"
	case cfn.Succeeded:
		if result.Stack.Deleted() {
			break
		}
		data, _ := unwrapData(result.Stack.Outputs)
		st.Template, st.Strayed = template.Fingerprint([]byte(w.Call.Body)), false
		w.Wanted.ID, st.ServiceTimeout = result.Stack.Outputs[idOutput], w.ServiceTimeout
		if st.Current != nil && st.Current.provider == w.Wanted.provider && st.Current.got(w.Wanted.Sent) {
			st.Current, st.Data = &w.Wanted, data // only the outputs changed
		} else {
			st.become(w.Wanted, data, false)
		}
	}
	return outcome
}

func (r *runner) do(ctx context.Context, call *cfn.Call, step string) (cfn.Result, error) {
	return cfn.New(r.session).Do(ctx, *call, cfn.Attempt{
		Token: r.job.Token + step, Resumed: r.job.Resumed, Check: r.job.Check,
		OnCreated: func(ctx context.Context, id string) error {
			call.Created = id
			return r.checkpoint(ctx)
		},
		OnEvent: func(e cfn.Event) {
			r.job.Report(reconcile.Event{Resource: e.LogicalID, Status: e.Status, Message: r.mask(unsigned(e.Reason))})
		},
	})
}
