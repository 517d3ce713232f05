package cfn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/schedule"
)

const (
	previewPrefix = "restack-preview-"
	// abandonedAfter is the age at which a change set can only have been left by a crash.
	abandonedAfter = time.Hour
	// discardLimit is how long a change set gets to go.
	discardLimit = time.Minute
	maxStackName = 128
)

// DiscardGrace is how long a cancelled preview still tries to delete its change set.
const DiscardGrace = 3 * time.Second

// PreviewError says that CloudFormation cannot tell what a call would do, and
// that asking again will not help.
type PreviewError struct{ Reason string }

func (e *PreviewError) Error() string { return e.Reason }

// Preview says what a Create or Update of the named stack would do, through a
// change set that it deletes again. A create is tried under another name, so
// that no empty stack is ever in the way of the real one.
func (c Client) Preview(ctx context.Context, name string, call Call) (changes []Change, err error) {
	suffix := previewSuffix()
	in := &cloudformation.CreateChangeSetInput{
		StackName: &name, ChangeSetName: aws.String(previewPrefix + suffix), ClientToken: aws.String(previewPrefix + suffix),
		ChangeSetType: types.ChangeSetTypeUpdate, IncludeNestedStacks: aws.Bool(true),
		TemplateBody: awsclient.Optional(call.Body), TemplateURL: awsclient.Optional(call.URL), Parameters: call.parameters(), Tags: call.tags(),
		Capabilities: call.capabilities(), RoleARN: awsclient.Optional(call.RoleARN), NotificationARNs: call.NotifyARNs, RollbackConfiguration: call.rollback(),
	}
	if call.Verb == Create {
		suffix = "-preview-" + suffix
		in.StackName = aws.String(name[:min(len(name), maxStackName-len(suffix))] + suffix)
		in.ChangeSetType, in.NotificationARNs = types.ChangeSetTypeCreate, nil
	} else {
		c.sweep(ctx, name)
	}
	out, err := c.createChangeSet(ctx, in)
	if err == nil {
		changes, err = c.changes(ctx, aws.ToString(out.Id))
	}
	// It may exist even after a refusal, which can be the answer to a resend.
	left := c.discard(ctx, in)
	if err == nil && left != nil {
		return nil, fmt.Errorf("delete change set %s of stack %s: %w", *in.ChangeSetName, *in.StackName, previewError(left))
	}
	return changes, previewError(err)
}

// createChangeSet waits for a role that has only just been made.
func (c Client) createChangeSet(ctx context.Context, in *cloudformation.CreateChangeSetInput) (*cloudformation.CreateChangeSetOutput, error) {
	for pace, deadline := newPace(), time.Now().Add(time.Minute); ; {
		out, err := c.api.CreateChangeSet(ctx, in)
		if !isNewRole(err) || time.Now().After(deadline) {
			return out, err
		}
		if err := pace.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// previewError tells a lasting refusal from what may pass.
func previewError(err error) error {
	code := awsclient.Code(err)
	passing := hasMoved(err) || code == "ChangeSetNotFound" || strings.Contains(code, "Expired")
	if IsRefusal(err) && !passing {
		return &PreviewError{Refusal(err)}
	}
	return awsclient.Explain(err)
}

// sweep deletes what crashes have left. What it cannot delete does not spoil the preview.
func (c Client) sweep(ctx context.Context, stack string) {
	var abandoned []*string
	for pages := cloudformation.NewListChangeSetsPaginator(c.api, &cloudformation.ListChangeSetsInput{StackName: &stack}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			break
		}
		// The local clock may be wrong, so without the server's no age is known.
		now, ok := awsmiddleware.GetServerTime(page.ResultMetadata)
		if !ok {
			break
		}
		for _, s := range page.Summaries {
			if strings.HasPrefix(aws.ToString(s.ChangeSetName), previewPrefix) && now.Sub(aws.ToTime(s.CreationTime)) > abandonedAfter {
				abandoned = append(abandoned, s.ChangeSetName)
			}
		}
	}
	for _, name := range abandoned {
		_, _ = c.api.DeleteChangeSet(ctx, &cloudformation.DeleteChangeSetInput{StackName: &stack, ChangeSetName: name})
	}
}

// discard deletes a change set, and the empty stack that one for a create has made.
func (c Client) discard(parent context.Context, in *cloudformation.CreateChangeSetInput) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(parent), discardLimit)
	defer cancel()
	defer context.AfterFunc(parent, func() { time.AfterFunc(DiscardGrace, cancel) })()
	err := c.deleteChangeSet(ctx, in)
	if in.ChangeSetType == types.ChangeSetTypeCreate {
		_, stackErr := c.api.DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: in.StackName, RoleARN: in.RoleARN})
		return errors.Join(err, stackErr)
	}
	return err
}

func (c Client) deleteChangeSet(ctx context.Context, in *cloudformation.CreateChangeSetInput) error {
	for pace := (&schedule.Pace{First: 250 * time.Millisecond, Most: 500 * time.Millisecond}); ; {
		_, err := c.api.DeleteChangeSet(ctx, &cloudformation.DeleteChangeSetInput{StackName: in.StackName, ChangeSetName: in.ChangeSetName})
		code := awsclient.Code(err)
		if isMissing(err) || code == "ChangeSetNotFound" {
			return nil
		}
		// One that is still being made cannot be deleted.
		if code != "InvalidChangeSetStatus" && !awsclient.IsThrottle(err) {
			return err
		}
		if err := pace.Wait(ctx); err != nil {
			return err
		}
	}
}

// HasChangeSet reports whether the stack has any change set, even one that failed.
func (c Client) HasChangeSet(ctx context.Context, stack *Stack) (bool, error) {
	for pages := cloudformation.NewListChangeSetsPaginator(c.api, &cloudformation.ListChangeSetsInput{StackName: &stack.ID}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return false, awsclient.Explain(err)
		}
		// Emulators list those of every stack.
		if slices.ContainsFunc(page.Summaries, func(s types.ChangeSetSummary) bool {
			return s.StackName == nil || *s.StackName == stack.Name
		}) {
			return true, nil
		}
	}
	return false, nil
}
