package cfn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
)

// searchLimit bounds a search back through a stack's events.
const searchLimit = 5000

// Event is a stack event.
type Event struct {
	ID                    string
	Time                  time.Time
	LogicalID, PhysicalID string
	Type, Status, Reason  string
	Token, OperationID    string
	// OfStack is set for an event about the stack itself.
	OfStack bool
}

// Cursor is a place in a stack's events.
type Cursor struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
}

func fromEvent(e types.StackEvent) Event {
	return Event{
		ID: aws.ToString(e.EventId), Time: aws.ToTime(e.Timestamp),
		LogicalID: aws.ToString(e.LogicalResourceId), PhysicalID: aws.ToString(e.PhysicalResourceId),
		Type: aws.ToString(e.ResourceType), Status: string(e.ResourceStatus), Reason: aws.ToString(e.ResourceStatusReason),
		Token: aws.ToString(e.ClientRequestToken), OperationID: aws.ToString(e.OperationId),
		// A custom resource may have the stack's id as its own.
		OfStack: aws.ToString(e.ResourceType) == NestedStack && aws.ToString(e.PhysicalResourceId) == aws.ToString(e.StackId),
	}
}

// back visits a stack's events, newest first, until visit returns false.
func (c Client) back(ctx context.Context, id string, visit func(Event) bool) error {
	pages := cloudformation.NewDescribeStackEventsPaginator(c.api, &cloudformation.DescribeStackEventsInput{StackName: &id})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return awsclient.Explain(err)
		}
		for _, e := range page.StackEvents {
			if !visit(fromEvent(e)) {
				return nil
			}
		}
	}
	return nil
}

// Newest returns the place of a stack's newest event.
func (c Client) Newest(ctx context.Context, id string) (Cursor, error) {
	var at Cursor
	err := c.back(ctx, id, func(e Event) bool {
		at = Cursor{e.ID, e.Time}
		return false
	})
	return at, err
}

// LastToken returns the token of the newest event in which the stack reached one of the statuses.
func (c Client) LastToken(ctx context.Context, id string, statuses ...types.StackStatus) (string, error) {
	token, read := "", 0
	err := c.back(ctx, id, func(e Event) bool {
		if e.OfStack && slices.Contains(statuses, types.StackStatus(e.Status)) {
			token = e.Token
			return false
		}
		read++
		return read < searchLimit
	})
	return token, err
}

// cause names the first resource that failed in events, following nested stacks down.
func (c Client) cause(ctx context.Context, events []Event, path string) string {
	i := slices.IndexFunc(events, func(e Event) bool { return failed(e) && !e.OfStack && !cancelled(e) })
	if i < 0 {
		// An alarm, a bad output or a cancellation shows only on the stack itself.
		i = slices.IndexFunc(events, func(e Event) bool {
			return e.OfStack && e.Reason != "" && (failed(e) || strings.Contains(e.Status, "ROLLBACK"))
		})
		if i < 0 || path != "" {
			return ""
		}
		return events[i].Reason
	}
	first := events[i]
	path += first.LogicalID
	if first.Type == NestedStack && strings.HasPrefix(first.PhysicalID, "arn:") {
		if deeper := c.cause(ctx, c.between(ctx, first.PhysicalID, events[0].Time, first.Time), path+"/"); deeper != "" {
			return deeper
		}
	}
	return fmt.Sprintf("%s (%s) %s: %s", path, first.Type, first.Status, first.Reason)
}

// between returns a nested stack's events, oldest first. They may bear no token,
// so time picks them. If they cannot be read, the parent's reason has to do.
func (c Client) between(ctx context.Context, id string, from, to time.Time) []Event {
	var events []Event
	_ = c.back(ctx, id, func(e Event) bool {
		if !e.Time.Before(from) && !e.Time.After(to) {
			events = append(events, e)
		}
		return !e.Time.Before(from)
	})
	slices.Reverse(events)
	return events
}

func failed(e Event) bool { return strings.HasSuffix(e.Status, "_FAILED") }

// cancelled reports a resource that stopped only because another failed.
func cancelled(e Event) bool {
	return strings.HasPrefix(e.Reason, "Resource") && strings.HasSuffix(e.Reason, "cancelled")
}

// findings lists what pre-deployment validation found, which no stack event
// holds. If that cannot be read, the reason that pointed to it has to do.
func (c Client) findings(ctx context.Context, reason string, in cloudformation.DescribeEventsInput) string {
	if !strings.Contains(reason, "EarlyValidation") {
		return ""
	}
	in.Filters = &types.EventFilter{FailedEvents: aws.Bool(true)}
	out, err := c.api.DescribeEvents(ctx, &in)
	if err != nil {
		return ""
	}
	text := ""
	for _, e := range out.OperationEvents {
		if e.ValidationStatusReason != nil {
			text += fmt.Sprintf("\n%s (%s): %s", aws.ToString(e.LogicalResourceId), aws.ToString(e.ResourceType), *e.ValidationStatusReason)
		}
	}
	return text
}
