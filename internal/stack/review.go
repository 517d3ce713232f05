package stack

import (
	"context"
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// judgeReview is for a stack in REVIEW_IN_PROGRESS, which has no resources. With no change set, it is nobody's work either.
func (o *observer) judgeReview(ctx context.Context, deletion string) error {
	switch has, err := o.client.HasChangeSet(ctx, o.stack); {
	case err != nil:
		return err
	case has:
		o.unusable("It only holds a change set. Execute that, or delete the stack: " + deletion)
	case aws.ToBool(o.stack.Protected):
		o.unusable("It is empty, but has termination protection. Turn that off, or delete the stack: " + deletion)
	default:
		o.wreck, o.stack, o.empty = o.stack, nil, true
		o.obs.Notes = append(o.obs.Notes, "an empty stack was left in REVIEW_IN_PROGRESS, so it is deleted and the stack is created")
		if o.view.Record.Applied != nil {
			o.obs.Outside = append(o.obs.Outside, store.Reason{Input: "the stack was deleted outside restack"})
		}
	}
	return nil
}

// prepareReplacement looks at the empty stack once more, since staging may take minutes.
func (o *observer) prepareReplacement(ctx context.Context, change reconcile.Change) (json.RawMessage, error) {
	request, err := o.prepare(ctx, change)
	if err != nil {
		return nil, err
	}
	// In this order, a change set that is executed meanwhile shows in one or the other.
	has, err := o.client.HasChangeSet(ctx, o.wreck)
	if err != nil {
		return nil, err
	}
	now, err := o.client.Describe(ctx, o.wreck.ID)
	if err == nil && (has || now == nil || now.Status != types.StackStatusReviewInProgress) {
		err = reconcile.ErrLookAgain
	}
	return request, err
}
