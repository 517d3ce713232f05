package cfn

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
)

func (o *operation) result(ctx context.Context) (Result, error) {
	last := o.events[len(o.events)-1]
	r := Result{End: Succeeded, Status: types.StackStatus(last.Status)}
	if e := o.cancellation(); e != nil {
		r.End, r.Cancelled, r.CancelToken, r.Message = Failed, true, e.Token, o.cancelledMessage(ctx, r.Status)
	} else if r.Status != o.call.Verb.lastStatus() {
		r.End = Failed
		r.Message = fmt.Sprintf("%s ended in %s: %s", o.call.Verb, r.Status, cmp.Or(o.cause(ctx, o.events, ""), "no event gives a reason"))
		r.Message += o.findings(ctx, r.Message, cloudformation.DescribeEventsInput{StackName: &o.id, OperationId: awsclient.Optional(last.OperationID)})
	} else if i := slices.IndexFunc(o.events, func(e Event) bool { return e.Status == "DELETE_FAILED" }); i >= 0 {
		r.Message = fmt.Sprintf("%s could not be deleted in the clean-up, and may be left over: %s", o.events[i].LogicalID, o.events[i].Reason)
	}
	if r.Status == types.StackStatusDeleteComplete {
		return r, ctx.Err()
	}
	stack, err := o.describeAfter(ctx)
	if err != nil {
		return Result{}, err
	}
	r.Stack, r.Overtaken = stack, o.overtaken || stack.Deleted() || stack.Updated.After(last.Time)
	return r, nil
}

// describeAfter returns a description, and so outputs, from after the operation.
func (o *operation) describeAfter(ctx context.Context) (*Stack, error) {
	stale := func(s *Stack) bool {
		return s == nil || o.stamped && o.call.Verb == Update && !s.Updated.After(o.call.Updated)
	}
	for {
		stack, err := o.describeCurrent(ctx, o.id, stale)
		if err != nil || stack == nil || !stack.Busy() {
			return stack, err
		}
		if stack, err = o.Await(ctx, o.id); err != nil || !stale(stack) {
			return stack, err
		}
	}
}
