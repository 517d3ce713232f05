package resource

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/reconcile"
)

// CancelStack cancels the update of a stack, and follows its rollback. sent is the journal's call, or nil.
func CancelStack(ctx context.Context, client cfn.Client, id string, sent *cfn.Call, c *reconcile.Cancellation) error {
	describe := client.Describe
	if sent != nil && sent.Verb == cfn.Create {
		id = sent.Stack // the record may not have its id yet
	} else if sent != nil && sent.Verb == cfn.Update && c.Record.Waiting == nil {
		describe = func(ctx context.Context, id string) (*cfn.Stack, error) {
			return client.DescribeUpdating(ctx, id, sent.Updated)
		}
	}
	if id == "" {
		return fmt.Errorf("%w: the stack does not exist", reconcile.ErrNothingToCancel)
	}
	stack, err := describe(ctx, id)
	if err != nil {
		return err
	}
	if err := whyNotCancel(stack); err != nil {
		return err
	}
	after, err := sendCancel(ctx, client, stack.ID, c)
	if err != nil {
		return err
	}
	c.Accepted()
	status, err := client.FollowFrom(ctx, stack.ID, after, func(e cfn.Event) {
		c.Report(reconcile.Event{Resource: e.LogicalID, Status: e.Status, Message: e.Reason})
	})
	if err == nil && status != types.StackStatusUpdateRollbackComplete {
		err = fmt.Errorf("the update was not rolled back: the stack is in %s\nIts events say why: aws cloudformation describe-stack-events --stack-name %s --region %s",
			status, stack.Name, c.Record.Key.Region)
	}
	return err
}

// sendCancel returns a place in the stack's events from before the end of the rollback.
func sendCancel(ctx context.Context, client cfn.Client, id string, c *reconcile.Cancellation) (cfn.Cursor, error) {
	after, err := client.Newest(ctx, id)
	if err != nil {
		return after, err
	}
	// The token must not pass for that of a revision.
	if err = client.Cancel(ctx, id, "cancel-by-restack-"+rand.Text()); !errors.Is(err, cfn.ErrTooLate) {
		return after, err
	}
	stack, err := client.Describe(ctx, id)
	switch {
	case err != nil:
		return after, err
	case stack != nil && stack.Status == types.StackStatusUpdateInProgress:
		return after, fmt.Errorf("%w, CloudFormation says\nRun again to see how it stands", cfn.ErrTooLate)
	}
	if err = whyNotCancel(stack); err == nil {
		c.Report(reconcile.Event{Message: "it is rolling back already"})
	}
	return after, err
}

// whyNotCancel lets a rollback that is under way pass, since its end is what was asked for.
func whyNotCancel(stack *cfn.Stack) error {
	switch {
	case stack.Deleted():
		return fmt.Errorf("%w: the stack does not exist", reconcile.ErrNothingToCancel)
	case !stack.Busy():
		return fmt.Errorf("%w: the stack is in %s", reconcile.ErrNothingToCancel, stack.Status)
	}
	switch stack.Status {
	case types.StackStatusUpdateInProgress, types.StackStatusUpdateRollbackInProgress, types.StackStatusUpdateRollbackCompleteCleanupInProgress:
		return nil
	case types.StackStatusCreateInProgress:
		return errors.New("it is being created, and CloudFormation can cancel only an update\nOnce that has ended, restack destroy deletes it")
	case types.StackStatusUpdateCompleteCleanupInProgress:
		return errors.New("the update has succeeded, and CloudFormation cannot cancel its clean-up\nTo go back, use restack rollback")
	}
	return fmt.Errorf("the stack is in %s, and CloudFormation can cancel only an update\nWait for it to end", stack.Status)
}
