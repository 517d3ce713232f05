package cfn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/schedule"
)

const (
	// roleWait is how long a new role may take to become assumable.
	roleWait = time.Minute
	// silenceWait is how long an accepted call may show no event before it counts as having had no effect.
	silenceWait = 5 * time.Minute
)

// End is how a call ended.
type End int

// The ends of a call.
const (
	Succeeded End = iota
	NoUpdates
	Failed  // the operation ran
	Refused // no operation began
	Moved   // no operation began, because the stack is no longer as it was seen
	Unsent  // no operation had begun, and the attempt was only to attach
)

// Result is the end of a call.
type Result struct {
	End End
	// Status is the one in which the operation ended.
	Status  types.StackStatus
	Message string
	// Stack is its description afterwards, if an operation ran or there were no updates.
	Stack *Stack
	// Overtaken says that someone else's operation came after, and shows in Stack.
	Overtaken bool
	// Cancelled says that an update Failed because it was cancelled. CancelToken is the cancel's, if the events show one.
	Cancelled   bool
	CancelToken string
}

// Attempt is one go at a call.
type Attempt struct {
	Token string
	// Resumed says that the call may have been sent before, and AttachOnly that it is not to be sent now.
	Resumed, AttachOnly bool
	// Check is called before each send.
	Check   func(context.Context) error
	OnEvent func(Event)
	// Watch may be nil.
	Watch Watch
	// OnCreated is given the value for Call.Created, to store.
	OnCreated func(ctx context.Context, id string) error
}

// operation follows one call through a stack's events.
type operation struct {
	Client
	Attempt
	call Call
	id   string
	seen map[string]bool
	// stamped is set once any event shows a token or an operation id, as on AWS.
	stamped bool
	// events are the operation's own, oldest first.
	events           []Event
	ended, overtaken bool
	// preceded is set once someone else's operation shows before any event of its own.
	preceded bool
	// anyones makes whatever follows the cursor its own.
	anyones bool
}

// Do sends the call unless its events show that it was sent, and waits for its
// end. After an error the operation may be running: call Do again, as resumed.
func (c Client) Do(ctx context.Context, call Call, a Attempt) (Result, error) {
	o := &operation{Client: c, Attempt: a, call: call, id: call.Created, seen: map[string]bool{call.After.ID: true}}
	if call.Verb != Create {
		o.id = call.Stack
	}
	if a.Resumed {
		switch err := o.resume(ctx); {
		case err != nil:
			return Result{}, err
		case o.outdated():
			return Result{End: Moved}, nil
		case a.AttachOnly && !o.started():
			return o.withoutEvents(ctx)
		}
	}
	if !o.started() {
		if refused, err := o.submit(ctx); err != nil || refused != nil {
			return o.refused(ctx, refused, err)
		}
	}
	return o.follow(ctx)
}

// withoutEvents ends an attempt to attach that has found none. A create whose stack exists was accepted, however its events lag.
func (o *operation) withoutEvents(ctx context.Context) (Result, error) {
	if o.call.Created == "" {
		return Result{End: Unsent}, nil
	}
	if stack, err := o.Describe(ctx, o.call.Created); err != nil || stack == nil {
		return Result{End: Unsent}, err
	}
	return o.follow(ctx)
}

// resume looks for the call's events.
func (o *operation) resume(ctx context.Context) error {
	if err := o.poll(ctx); err != nil || o.started() || !o.outdated() && !o.AttachOnly {
		return err
	}
	// The events of a send just before the crash may not show yet.
	if err := schedule.Sleep(ctx, staleFor); err != nil {
		return err
	}
	return o.poll(ctx)
}

// outdated reports whether it is an update that never got through, and that was judged against a stack which someone has changed since.
func (o *operation) outdated() bool { return !o.started() && o.preceded && o.call.Verb == Update }

func (o *operation) started() bool { return len(o.events) > 0 }

// submit returns a refusal only if the events confirm that no send of the call got through.
func (o *operation) submit(ctx context.Context) (refusal, err error) {
	pace, deadline := newPace(), time.Now().Add(roleWait)
	for {
		if err := o.Check(ctx); err != nil {
			return nil, err
		}
		id, err := o.send(ctx, o.call, o.Token)
		switch {
		case err == nil || isTokenUsed(err):
			if o.call.Verb != Create || id == "" {
				return nil, nil
			}
			o.id = id
			return nil, o.OnCreated(ctx, id)
		case !IsRefusal(err):
			return nil, fmt.Errorf("%w\nThe request is stored: the next run resends it, if it is still wanted", awsclient.Explain(err))
		case isNewRole(err) && time.Now().Before(deadline):
			if err := pace.Wait(ctx); err != nil {
				return nil, err
			}
			continue
		}
		// The SDK retries after a lost reply, so even a first send may have been a second.
		if err := o.poll(ctx); err != nil || o.started() {
			return nil, err
		}
		return err, nil
	}
}

func (o *operation) refused(ctx context.Context, refusal, err error) (Result, error) {
	switch {
	case err != nil:
		return Result{}, err
	case isNoUpdates(refusal):
		stack, err := o.Describe(ctx, o.id)
		if stack.Deleted() {
			return Result{End: Moved}, err
		}
		return Result{End: NoUpdates, Stack: stack, Overtaken: stack.Updated.After(o.call.Updated)}, err
	case hasMoved(refusal):
		return Result{End: Moved, Message: Refusal(refusal)}, nil
	}
	return Result{End: Refused, Message: Refusal(refusal)}, nil
}

func (o *operation) follow(ctx context.Context) (Result, error) {
	pace, deadline := newPace(), time.Now().Add(silenceWait)
	for !o.ended {
		// Polls share a rate limit with the reads that other stacks need in order to start.
		if o.crowded != nil && o.crowded() && pace.Most < crowdedPace.Most {
			*pace = crowdedPace
			if err := pace.Wait(ctx); err != nil {
				return Result{}, err
			}
		}
		if err := o.poll(ctx); err != nil {
			return Result{}, err
		}
		if o.ended {
			break
		}
		if err := o.watch(ctx); err != nil {
			return Result{}, err
		}
		if !o.started() && o.call.Verb == Delete {
			// Deleting what is already gone succeeds, and leaves no event.
			if stack, err := o.Describe(ctx, o.id); err != nil || stack.Deleted() {
				return Result{End: Succeeded}, err
			}
		}
		if !o.started() && time.Now().After(deadline) {
			return Result{End: Moved, Message: "no event bears the token " + o.Token}, nil
		}
		if err := pace.Wait(ctx); err != nil {
			return Result{}, err
		}
	}
	return o.result(ctx)
}

// poll takes in the events that are new since the last poll.
func (o *operation) poll(ctx context.Context) error {
	id := o.id
	if id == "" {
		stack, err := o.Describe(ctx, o.call.Stack)
		if stack.Deleted() {
			return err
		}
		id = stack.ID
	}
	var fresh []Event
	err := o.back(ctx, id, func(e Event) bool {
		o.stamped = o.stamped || e.Token != "" || e.OperationID != ""
		if o.seen[e.ID] || e.Time.Before(o.call.After.Time) {
			return false
		}
		fresh = append(fresh, e)
		return true
	})
	if isMissing(err) {
		return nil // a new stack may not show yet
	}
	if err != nil {
		return err
	}
	for _, e := range slices.Backward(fresh) {
		o.take(e)
	}
	if o.started() {
		o.id = id
	}
	return nil
}

// take relies on a stack running one operation at a time: from the first event
// with the token to the next final status, all is this operation's, even a
// cancellation or a deletion under another token.
func (o *operation) take(e Event) {
	if o.seen[e.ID] {
		return // pages shift while events arrive
	}
	o.seen[e.ID] = true
	switch {
	case o.ended:
		o.overtaken = o.overtaken || e.Token != o.Token
		return
	case o.started(), o.anyones, e.Token == o.Token:
	case !o.stamped && e.OfStack && e.Status == o.call.Verb.firstStatus():
		// An emulator's events bear no token: the first operation after the stored event it is.
	default:
		// The other steps of a request have its token as the start of theirs.
		o.preceded = o.preceded || o.stamped && !strings.HasPrefix(e.Token, o.Token)
		return
	}
	o.events = append(o.events, e)
	o.ended = e.OfStack && !inProgress(e.Status)
	o.OnEvent(e)
}

func (v Verb) firstStatus() string {
	if v == ContinueRollback {
		return string(types.StackStatusUpdateRollbackInProgress)
	}
	return strings.ToUpper(string(v)) + "_IN_PROGRESS"
}

func (v Verb) lastStatus() types.StackStatus {
	return types.StackStatus(strings.TrimSuffix(v.firstStatus(), "_IN_PROGRESS") + "_COMPLETE")
}
