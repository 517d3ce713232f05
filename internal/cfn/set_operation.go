package cfn

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/schedule"
)

// SetAttempt is one go at a call on a set.
type SetAttempt struct {
	Token string
	// Resumed says that the call may have been sent before, and AttachOnly that an operation is not to be started now.
	Resumed, AttachOnly bool
	// Check is called before each send.
	Check func(context.Context) error
	// Stale, if set, is asked before an operation that has not begun is sent. A yes ends the call as Moved.
	Stale func(context.Context) (bool, error)
	// Watch may be nil.
	Watch Watch
	// OnStarted is given the value for SetCall.Started, to store.
	OnStarted func(ctx context.Context, id string) error
}

// SetResult is the end of a call on a set.
type SetResult struct {
	End     End
	Message string
	// ID is the set's after Create, and otherwise the operation's.
	ID       string
	Outcomes []InstanceOutcome
	// Stopped says that it Failed because it was stopped.
	Stopped bool
}

// InstanceOutcome is what an operation did to one instance.
type InstanceOutcome struct {
	Instance
	Result string
}

// Failed reports whether the instance was left behind. AWS always skips a suspended account.
func (o InstanceOutcome) Failed() bool {
	return o.Result != string(types.StackSetOperationResultStatusSucceeded) && !o.Suspended
}

// Do sends the call unless its operation exists, and waits for its end. set is
// a name for Create, and otherwise an id. After an error, call Do again, as resumed.
func (c Sets) Do(ctx context.Context, set string, call SetCall, a SetAttempt) (SetResult, error) {
	if call.Verb == Create || call.Verb == Delete {
		if a.AttachOnly {
			if took, err := c.tookEffect(ctx, set, call.Verb); err != nil || !took {
				return SetResult{End: Unsent}, err
			}
		}
		return c.doAtOnce(ctx, set, call, a)
	}
	id := call.Started
	if id == "" && a.Resumed {
		op, err := c.operation(ctx, set, a.Token)
		if err == nil && op == nil && a.AttachOnly {
			// An operation begun just before the crash may not show yet.
			if err = schedule.Sleep(ctx, staleFor); err == nil {
				op, err = c.operation(ctx, set, a.Token)
			}
		}
		if err != nil {
			return SetResult{}, err
		}
		if op != nil {
			id = a.Token
		}
	}
	if id == "" && a.Stale != nil {
		if stale, err := a.Stale(ctx); stale || err != nil {
			return SetResult{End: Moved}, err
		}
	}
	if id == "" && a.AttachOnly {
		return SetResult{End: Unsent}, nil
	}
	if id == "" {
		started, err := c.submit(ctx, set, call, a)
		if err != nil || started.End != Succeeded {
			return started, err
		}
		id = started.ID
	}
	return c.follow(ctx, set, id, call.Verb, a.Watch)
}

// tookEffect looks twice, since a call made just before a crash may not show yet.
func (c Sets) tookEffect(ctx context.Context, set string, verb Verb) (bool, error) {
	found, err := c.Describe(ctx, set)
	if err == nil && (found != nil) != (verb == Create) {
		if err = schedule.Sleep(ctx, staleFor); err == nil {
			found, err = c.Describe(ctx, set)
		}
	}
	return (found != nil) == (verb == Create), err
}

// doAtOnce is for the calls that start no operation.
func (c Sets) doAtOnce(ctx context.Context, set string, call SetCall, a SetAttempt) (r SetResult, err error) {
	if err := a.Check(ctx); err != nil {
		return r, err
	}
	if call.Verb == Create {
		r.ID, err = c.create(ctx, set, call.Definition, a.Token)
	} else if _, err = c.api.DeleteStackSet(ctx, &cloudformation.DeleteStackSetInput{StackSetName: &set, CallAs: c.as}); isSetMissing(err) {
		err = nil
	}
	if err != nil {
		return notStarted(err)
	}
	return r, nil
}

func (c Sets) submit(ctx context.Context, set string, call SetCall, a SetAttempt) (SetResult, error) {
	if err := a.Check(ctx); err != nil {
		return SetResult{}, err
	}
	given, refusal := c.start(ctx, set, call, a.Token)
	started := SetResult{ID: cmp.Or(aws.ToString(given), a.Token)}
	switch {
	case started.ID != a.Token:
		return started, a.OnStarted(ctx, started.ID)
	case refusal == nil || awsclient.Code(refusal) == "OperationIdAlreadyExistsException":
		return started, nil
	case IsRefusal(refusal):
		// The SDK retries after a lost reply, so even a first send may have been a second.
		if op, err := c.operation(ctx, set, a.Token); err != nil || op != nil {
			return started, err
		}
	}
	return notStarted(refusal)
}

// setMoved lists the errors that say that a set is no longer as it was seen.
var setMoved = []string{
	"OperationInProgressException", "StaleRequestException", "NameAlreadyExistsException", "CreatedButModifiedException",
	"StackSetNotFoundException", "StackInstanceNotFoundException", "StackSetNotEmptyException",
}

func notStarted(err error) (SetResult, error) {
	switch {
	case !IsRefusal(err):
		return SetResult{}, fmt.Errorf("%w\nThe request is stored: the next run resends it, if it is still wanted", awsclient.Explain(err))
	case slices.Contains(setMoved, awsclient.Code(err)):
		return SetResult{End: Moved, Message: Refusal(err)}, nil
	}
	return SetResult{End: Refused, Message: Refusal(err)}, nil
}

// follow judges by each instance, since SUCCEEDED means only that failures stayed within the tolerance.
func (c Sets) follow(ctx context.Context, set, id string, verb Verb, watch Watch) (SetResult, error) {
	op, err := c.watched(ctx, set, id, watch)
	if err != nil {
		return SetResult{}, err
	}
	if op == nil {
		return SetResult{End: Failed, ID: id, Message: "operation " + id + " was accepted, and can no longer be found"}, nil
	}
	r := SetResult{ID: id}
	if r.Outcomes, err = c.outcomes(ctx, set, id); err != nil {
		return r, err
	}
	if op.Status != types.StackSetOperationStatusSucceeded || slices.ContainsFunc(r.Outcomes, InstanceOutcome.Failed) {
		r.End, r.Message = Failed, fmt.Sprintf("%s ended in %s", verb, op.Status)
		if r.Stopped = op.Status == types.StackSetOperationStatusStopped; r.Stopped {
			r.Message = fmt.Sprintf("%s was stopped", verb)
		} else if op.Status == types.StackSetOperationStatusSucceeded {
			r.Message = fmt.Sprintf("%s failed in some instances, within the tolerance", verb)
		} else if op.Reason != "" {
			r.Message += ": " + op.Reason
		}
	}
	return r, nil
}

// outcomes also reads the instances, which alone say who is suspended, inoperable or still outdated.
func (c Sets) outcomes(ctx context.Context, set, id string) ([]InstanceOutcome, error) {
	instances, err := c.Instances(ctx, set)
	if err != nil {
		return nil, err
	}
	byName := make(map[string]Instance, len(instances))
	for _, i := range instances {
		byName[i.Name()] = i
	}
	var all []InstanceOutcome
	pages := cloudformation.NewListStackSetOperationResultsPaginator(c.api,
		&cloudformation.ListStackSetOperationResultsInput{StackSetName: &set, OperationId: &id, CallAs: c.as, MaxResults: aws.Int32(100)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, unlessGone(err)
		}
		for _, s := range page.Summaries {
			o := InstanceOutcome{Instance{Account: aws.ToString(s.Account), Region: aws.ToString(s.Region), Reason: aws.ToString(s.StatusReason)}, string(s.Status)}
			now := byName[o.Name()]
			if o.Unit, o.Status, o.Suspended = now.Unit, now.Status, now.Suspended; !o.Failed() && now.Outdated() && now.LastOperation == id && now.Reason != "" {
				o.Result, o.Reason = string(now.Status), now.Reason
			}
			all = append(all, o)
		}
	}
	return all, nil
}
