package cfn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
)

// ErrTooLate is returned by a cancel that finds its operation past the stage at which it can be cancelled.
var ErrTooLate = errors.New("it can no longer be cancelled")

// Running is an operation that has yet to end.
type Running struct {
	// Began is by AWS's clock.
	Began time.Time
	// Cancel is nil while it cannot be cancelled.
	Cancel func(context.Context) error
}

// Watch is called after each poll of an operation. Its error ends the wait.
type Watch func(context.Context, Running) error

// Cancel asks for a running update to be rolled back. The rollback's events bear this token, not the update's.
func (c Client) Cancel(ctx context.Context, id, token string) error {
	_, err := c.api.CancelUpdateStack(ctx, &cloudformation.CancelUpdateStackInput{StackName: &id, ClientRequestToken: &token})
	switch {
	case err == nil, isTokenUsed(err):
		return nil
	case hasMoved(err):
		return ErrTooLate
	}
	return awsclient.Explain(err)
}

// DescribeUpdating is Describe, but gives an update that is about to be sent a moment to show.
func (c Client) DescribeUpdating(ctx context.Context, id string, updated time.Time) (*Stack, error) {
	return c.describeCurrent(ctx, id, func(s *Stack) bool { return s != nil && !s.Busy() && !s.Updated.After(updated) })
}

// FollowFrom reports a stack's events after the cursor, whoever's they are, and returns the first status in which it comes to rest.
func (c Client) FollowFrom(ctx context.Context, id string, after Cursor, onEvent func(Event)) (types.StackStatus, error) {
	o := &operation{Client: c, Attempt: Attempt{OnEvent: onEvent}, call: Call{After: after}, id: id, seen: map[string]bool{after.ID: true}, anyones: true}
	for pace := newPace(); ; {
		if err := o.poll(ctx); err != nil {
			return "", err
		}
		if o.ended {
			return types.StackStatus(o.events[len(o.events)-1].Status), nil
		}
		if err := pace.Wait(ctx); err != nil {
			return "", err
		}
	}
}

// watch offers the operation to the attempt's Watch.
func (o *operation) watch(ctx context.Context) error {
	if o.Watch == nil || !o.started() {
		return nil
	}
	running := Running{Began: o.events[0].Time}
	if o.call.Verb == Update && o.turn() == nil {
		running.Cancel = func(ctx context.Context) error { return o.Cancel(ctx, o.id, o.Token+"-timeout") }
	}
	return o.Watch(ctx, running)
}

// turn returns the event with which the stack left UPDATE_IN_PROGRESS, or nil.
func (o *operation) turn() *Event {
	if i := slices.IndexFunc(o.events, func(e Event) bool { return e.OfStack && e.Status != Update.firstStatus() }); i >= 0 {
		return &o.events[i]
	}
	return nil
}

// cancellation returns the event that shows an update being cancelled, or nil. One that
// fails by itself gives its failure as the reason, and keeps its token.
func (o *operation) cancellation() *Event {
	e := o.turn()
	if o.call.Verb != Update || e == nil || e.Status != string(types.StackStatusUpdateRollbackInProgress) && !failed(*e) {
		return nil
	}
	if e.Reason == "User Initiated" || e.Token != "" && e.Token != o.Token {
		return e
	}
	return nil
}

// cancelledMessage leaves out what failed only because of the cancel.
func (o *operation) cancelledMessage(ctx context.Context, status types.StackStatus) string {
	message := fmt.Sprintf("update was cancelled, and ended in %s", status)
	if slices.ContainsFunc(o.events, func(e Event) bool { return failed(e) && !e.OfStack && !cancelled(e) }) {
		message += ": " + o.cause(ctx, o.events, "")
	}
	return message
}

// Stop ends a set's operation once the instances that it has begun have ended. Nothing is rolled back.
func (c Sets) Stop(ctx context.Context, set, id string) error {
	_, err := c.api.StopStackSetOperation(ctx, &cloudformation.StopStackSetOperationInput{StackSetName: &set, OperationId: &id, CallAs: c.as})
	if awsclient.Code(err) == "InvalidOperationException" {
		return ErrTooLate
	}
	return awsclient.Explain(err)
}

// watched is Await, with each poll offered to watch, if that is set.
func (c Sets) watched(ctx context.Context, set, id string, watch Watch) (*SetOperation, error) {
	for pace, deadline := newPace(), time.Now().Add(staleFor); ; {
		op, err := c.operation(ctx, set, id)
		if err != nil || op != nil && !op.Running() || op == nil && time.Now().After(deadline) {
			return op, err
		}
		if op != nil && watch != nil {
			running := Running{Began: op.Created}
			if op.Status != types.StackSetOperationStatusStopping {
				running.Cancel = func(ctx context.Context) error { return c.Stop(ctx, set, id) }
			}
			err = watch(ctx, running)
		}
		if err == nil {
			err = pace.Wait(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

// Unfinished lists a set's operations that have yet to end, newest first. If one is due, it is given a moment to show.
func (c Sets) Unfinished(ctx context.Context, set string, due bool) ([]SetOperation, error) {
	for pace, deadline := newPace(), time.Now().Add(staleFor); ; {
		ops, err := c.Operations(ctx, set, false)
		ops = slices.DeleteFunc(ops, func(op SetOperation) bool { return !op.Running() })
		if err != nil || len(ops) > 0 || !due || time.Now().After(deadline) {
			return ops, err
		}
		if err := pace.Wait(ctx); err != nil {
			return nil, err
		}
	}
}
