// Package cfn makes CloudFormation calls and reads their errors. [Client.Do]
// sends a stored call, or attaches to it, and follows it to its end.
package cfn

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/schedule"
)

// NoEchoValue is how a NoEcho parameter reads back.
const NoEchoValue = "****"

// Client is CloudFormation in one account and region.
type Client struct {
	api     *cloudformation.Client
	crowded func() bool
}

// New returns the client of a session.
func New(s *awsclient.Session) Client { return Client{s.CloudFormation, s.Throttled} }

// Stack is a stack's description.
type Stack struct {
	ID, Name, Description string
	Status                types.StackStatus
	Reason                string
	// Updated is zero until the first update, and on some emulators.
	Created, Updated time.Time
	Parameters       map[string]string
	// Resolved holds the values that SSM-typed parameters were deployed with, by their names in SSM.
	Resolved         map[string]string
	Capabilities     []string
	Tags             map[string]string
	Outputs          map[string]string
	RoleARN          string
	NotificationARNs []string
	// Protected is nil if the description does not say, as in a listing.
	Protected *bool
}

// Busy reports whether an operation is running. REVIEW_IN_PROGRESS never ends by itself.
func (s *Stack) Busy() bool {
	return inProgress(string(s.Status)) && s.Status != types.StackStatusReviewInProgress
}

func inProgress(status string) bool { return strings.HasSuffix(status, "_IN_PROGRESS") }

// Deleted reports whether the stack is gone. A deleted stack can still be read by its id.
func (s *Stack) Deleted() bool { return s == nil || s.Status == types.StackStatusDeleteComplete }

func fromDescription(d types.Stack) *Stack {
	s := &Stack{
		ID: aws.ToString(d.StackId), Name: aws.ToString(d.StackName), Description: aws.ToString(d.Description),
		Status: d.StackStatus, Reason: aws.ToString(d.StackStatusReason),
		Created: aws.ToTime(d.CreationTime), Updated: aws.ToTime(d.LastUpdatedTime),
		Parameters: parameterMap(d.Parameters), Tags: tagMap(d.Tags), Outputs: map[string]string{}, Resolved: map[string]string{},
		RoleARN: aws.ToString(d.RoleARN), NotificationARNs: d.NotificationARNs, Protected: d.EnableTerminationProtection,
	}
	for _, p := range d.Parameters {
		if value := aws.ToString(p.ResolvedValue); value != "" && value != NoEchoValue {
			s.Resolved[aws.ToString(p.ParameterValue)] = value
		}
	}
	for _, c := range d.Capabilities {
		s.Capabilities = append(s.Capabilities, string(c))
	}
	for _, o := range d.Outputs {
		s.Outputs[aws.ToString(o.OutputKey)] = aws.ToString(o.OutputValue)
	}
	return s
}

func parameterMap(list []types.Parameter) map[string]string {
	m := make(map[string]string, len(list))
	for _, p := range list {
		m[aws.ToString(p.ParameterKey)] = aws.ToString(p.ParameterValue)
	}
	return m
}

// tagMap leaves out AWS's own tags, which cannot be sent back.
func tagMap(list []types.Tag) map[string]string {
	m := make(map[string]string, len(list))
	for _, t := range list {
		if key := aws.ToString(t.Key); !strings.HasPrefix(key, "aws:") {
			m[key] = aws.ToString(t.Value)
		}
	}
	return m
}

// Describe returns the stack with that name or id, or nil if there is none.
func (c Client) Describe(ctx context.Context, stack string) (*Stack, error) {
	out, err := c.api.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &stack})
	if isMissing(err) || err == nil && len(out.Stacks) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, awsclient.Explain(err)
	}
	return fromDescription(out.Stacks[0]), nil
}

// staleFor is how long an old answer is waited out before it is believed.
const staleFor = 8 * time.Second

// describeCurrent is Describe, but asks again for a while if stale rejects the
// answer, since a read can lag behind a write.
func (c Client) describeCurrent(ctx context.Context, stack string, stale func(*Stack) bool) (*Stack, error) {
	pace, deadline := newPace(), time.Now().Add(staleFor)
	for {
		s, err := c.Describe(ctx, stack)
		if err != nil || !stale(s) || time.Now().After(deadline) {
			return s, err
		}
		if err := pace.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// DescribeKnown is Describe by name for a stack that was last seen with that id
// and time of update. It does not believe at once what is older than that.
func (c Client) DescribeKnown(ctx context.Context, name, id string, updated time.Time) (*Stack, error) {
	stale := func(s *Stack) bool { return s == nil || s.ID == id && s.Updated.Before(updated) }
	stack, err := c.Describe(ctx, name)
	if err != nil || id == "" || !stale(stack) {
		return stack, err
	}
	return c.describeCurrent(ctx, id, stale)
}

// Deletion returns the call that deletes a stack, once that is not busy.
func (c Client) Deletion(ctx context.Context, id string) (Call, error) {
	call := Call{Verb: Delete, Stack: id}
	stack, err := c.Describe(ctx, id)
	if err == nil && stack != nil && stack.Busy() {
		stack, err = c.Await(ctx, id)
	}
	if err == nil && stack != nil {
		call.After, err = c.Newest(ctx, id)
	}
	return call, err
}

// Await returns the stack's description once it is not busy.
func (c Client) Await(ctx context.Context, id string) (*Stack, error) {
	for pace := newPace(); ; {
		if err := pace.Wait(ctx); err != nil {
			return nil, err
		}
		if s, err := c.Describe(ctx, id); err != nil || s == nil || !s.Busy() {
			return s, err
		}
	}
}

var crowdedPace = schedule.Pace{First: 6 * time.Second, Most: 12 * time.Second}

func newPace() *schedule.Pace {
	return &schedule.Pace{First: 250 * time.Millisecond, Most: 8 * time.Second}
}

// Template returns a stack's template as it was sent, but for non-ASCII characters.
func (c Client) Template(ctx context.Context, id string) ([]byte, error) {
	out, err := c.api.GetTemplate(ctx, &cloudformation.GetTemplateInput{StackName: &id, TemplateStage: types.TemplateStageOriginal})
	if err != nil {
		return nil, fmt.Errorf("read the deployed template: %w", awsclient.Explain(err))
	}
	return []byte(aws.ToString(out.TemplateBody)), nil
}

// Protect turns termination protection on or off.
func (c Client) Protect(ctx context.Context, id string, on bool) error {
	_, err := c.api.UpdateTerminationProtection(ctx, &cloudformation.UpdateTerminationProtectionInput{StackName: &id, EnableTerminationProtection: &on})
	return awsclient.Explain(err)
}

// SetPolicy replaces the stack policy.
func (c Client) SetPolicy(ctx context.Context, id, policy string) error {
	_, err := c.api.SetStackPolicy(ctx, &cloudformation.SetStackPolicyInput{StackName: &id, StackPolicyBody: &policy})
	return awsclient.Explain(err)
}

// Policy returns the stack policy. It is empty if there is none, or if reading it is not allowed.
func (c Client) Policy(ctx context.Context, id string) (string, error) {
	out, err := c.api.GetStackPolicy(ctx, &cloudformation.GetStackPolicyInput{StackName: &id})
	if IsRefusal(err) {
		return "", nil
	} else if err != nil {
		return "", awsclient.Explain(err)
	}
	return aws.ToString(out.StackPolicyBody), nil
}
