package cfn

import (
	"context"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
)

// Listed is a stack as ListStacks shows it.
type Listed struct {
	ID, Name string
	Status   types.StackStatus
	Nested   bool
	// Age is by the server's clock, since the local one may be wrong. It is zero if the server gives no time.
	Age time.Duration
}

// List returns the stacks in any of the statuses. With none it returns all, the deleted ones too.
func (c Client) List(ctx context.Context, statuses ...types.StackStatus) ([]Listed, error) {
	var all []Listed
	for pages := cloudformation.NewListStacksPaginator(c.api, &cloudformation.ListStacksInput{StackStatusFilter: statuses}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, awsclient.Explain(err)
		}
		now, dated := awsmiddleware.GetServerTime(page.ResultMetadata)
		for _, s := range page.StackSummaries {
			l := Listed{ID: aws.ToString(s.StackId), Name: aws.ToString(s.StackName), Status: s.StackStatus, Nested: aws.ToString(s.ParentId) != ""}
			if dated && s.CreationTime != nil {
				l.Age = now.Sub(*s.CreationTime)
			}
			all = append(all, l)
		}
	}
	return all, nil
}

// Settings is a description with all that a config can say of a stack.
type Settings struct {
	*Stack
	Nested       bool
	Capabilities []string
	Alarms       []string
	// CompositeAlarms says that some of Alarms are, and Watches that they count for a time after an operation.
	CompositeAlarms, Watches bool
}

// Settings returns nil if there is no stack with that name or id.
func (c Client) Settings(ctx context.Context, stack string) (*Settings, error) {
	out, err := c.api.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &stack})
	if isMissing(err) || err == nil && len(out.Stacks) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, awsclient.Explain(err)
	}
	d := out.Stacks[0]
	s := &Settings{Stack: fromDescription(d), Nested: aws.ToString(d.ParentId) != "", Capabilities: capabilityNames(d.Capabilities)}
	if r := d.RollbackConfiguration; r != nil {
		s.Watches = aws.ToInt32(r.MonitoringTimeInMinutes) > 0
		for _, t := range r.RollbackTriggers {
			s.Alarms = append(s.Alarms, aws.ToString(t.Arn))
			s.CompositeAlarms = s.CompositeAlarms || aws.ToString(t.Type) == "AWS::CloudWatch::CompositeAlarm"
		}
	}
	s.Nested = s.Nested || c.isResourceOfNamesake(ctx, s.Stack)
	return s, nil
}

var childName = regexp.MustCompile(`^(.+)-[A-Za-z0-9]+-[A-Z0-9]{12,13}$`)

// isResourceOfNamesake asks the stack that a name like PARENT-LOGICALID-RANDOM points to, since emulators give no ParentId.
func (c Client) isResourceOfNamesake(ctx context.Context, s *Stack) bool {
	m := childName.FindStringSubmatch(s.Name)
	if m == nil {
		return false
	}
	for pages := cloudformation.NewListStackResourcesPaginator(c.api, &cloudformation.ListStackResourcesInput{StackName: &m[1]}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return false
		}
		for _, r := range page.StackResourceSummaries {
			if id := aws.ToString(r.PhysicalResourceId); (id == s.ID || id == s.Name) && aws.ToString(r.ResourceType) == NestedStack {
				return true
			}
		}
	}
	return false
}

func capabilityNames(list []types.Capability) (names []string) {
	for _, c := range list {
		names = append(names, string(c))
	}
	return names
}
