package cfn

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
)

// Verb is the kind of a call.
type Verb string

// The calls that start an operation.
const (
	Create           Verb = "create"
	Update           Verb = "update"
	Delete           Verb = "delete"
	ContinueRollback Verb = "continue-rollback"
)

// Call is a write, whole. It is stored as JSON, so that a resend is identical.
type Call struct {
	Verb Verb `json:"verb"`
	// Stack is a name for Create, and otherwise an id.
	Stack string `json:"stack"`
	// Created is the id that Create has returned, once it is known. By name, a
	// stack that was deleted since would look as if it had never been made.
	Created string `json:"created,omitempty"`
	// After is the newest event from before the call.
	After Cursor `json:"after,omitzero"`
	// Updated is the stack's LastUpdatedTime from before the call.
	Updated time.Time `json:"updated,omitzero"`

	Inputs
	// Alarms is nil to keep the stack's, and empty to remove them.
	Alarms          []string `json:"alarms"`
	NotifyARNs      []string `json:"notify"`
	RoleARN         string   `json:"role_arn,omitempty"`
	DisableRollback bool     `json:"disable_rollback,omitempty"`
	// Protect and Policy go with Create only.
	Protect *bool  `json:"protect,omitempty"`
	Policy  string `json:"policy,omitempty"`
}

// Inputs are a template and what goes with it.
type Inputs struct {
	Body       string            `json:"body,omitempty"`
	URL        string            `json:"url,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	// Keep lists the parameters that are sent with UsePreviousValue.
	Keep []string `json:"keep,omitempty"`
	// Tags replace all of the stack's. Nil keeps them.
	Tags         map[string]string `json:"tags"`
	Capabilities []string          `json:"capabilities,omitempty"`
}

func (in Inputs) parameters() []types.Parameter {
	var list []types.Parameter
	for _, key := range slices.Sorted(maps.Keys(in.Parameters)) {
		list = append(list, types.Parameter{ParameterKey: &key, ParameterValue: aws.String(in.Parameters[key])})
	}
	for _, key := range in.Keep {
		list = append(list, types.Parameter{ParameterKey: &key, UsePreviousValue: aws.Bool(true)})
	}
	return list
}

func (in Inputs) tags() []types.Tag {
	if in.Tags == nil {
		return nil
	}
	list := []types.Tag{}
	for _, key := range slices.Sorted(maps.Keys(in.Tags)) {
		list = append(list, types.Tag{Key: &key, Value: aws.String(in.Tags[key])})
	}
	return list
}

func (in Inputs) capabilities() []types.Capability {
	var list []types.Capability
	for _, c := range in.Capabilities {
		list = append(list, types.Capability(c))
	}
	return list
}

func (call Call) rollback() *types.RollbackConfiguration {
	if call.Alarms == nil {
		return nil
	}
	triggers := []types.RollbackTrigger{}
	for _, arn := range call.Alarms {
		triggers = append(triggers, types.RollbackTrigger{Arn: &arn, Type: aws.String("AWS::CloudWatch::Alarm")})
	}
	return &types.RollbackConfiguration{RollbackTriggers: triggers}
}

// send returns the stack's id if the call gives one.
func (c Client) send(ctx context.Context, call Call, token string) (string, error) {
	var keepFailed *bool
	if call.DisableRollback {
		keepFailed = aws.Bool(true)
	}
	var err error
	switch call.Verb {
	case Create:
		out, err := c.api.CreateStack(ctx, &cloudformation.CreateStackInput{
			StackName: &call.Stack, ClientRequestToken: &token, TemplateBody: awsclient.Optional(call.Body), TemplateURL: awsclient.Optional(call.URL),
			Parameters: call.parameters(), Tags: call.tags(), Capabilities: call.capabilities(), RoleARN: awsclient.Optional(call.RoleARN),
			NotificationARNs: call.NotifyARNs, RollbackConfiguration: call.rollback(), DisableRollback: keepFailed,
			EnableTerminationProtection: call.Protect, StackPolicyBody: awsclient.Optional(call.Policy),
		})
		if err != nil {
			return "", err
		}
		return aws.ToString(out.StackId), nil
	case Update:
		_, err = c.api.UpdateStack(ctx, &cloudformation.UpdateStackInput{
			StackName: &call.Stack, ClientRequestToken: &token, TemplateBody: awsclient.Optional(call.Body), TemplateURL: awsclient.Optional(call.URL),
			Parameters: call.parameters(), Tags: call.tags(), Capabilities: call.capabilities(), RoleARN: awsclient.Optional(call.RoleARN),
			NotificationARNs: call.NotifyARNs, RollbackConfiguration: call.rollback(), DisableRollback: keepFailed,
		})
	case Delete:
		_, err = c.api.DeleteStack(ctx, &cloudformation.DeleteStackInput{
			StackName: &call.Stack, ClientRequestToken: &token, RoleARN: awsclient.Optional(call.RoleARN),
		})
	case ContinueRollback:
		_, err = c.api.ContinueUpdateRollback(ctx, &cloudformation.ContinueUpdateRollbackInput{
			StackName: &call.Stack, ClientRequestToken: &token, RoleARN: awsclient.Optional(call.RoleARN),
		})
	}
	return call.Stack, err
}
