package cfn

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
)

// The calls on a set's instances. Create, Update and Delete concern the set itself.
const (
	Add    Verb = "add"
	Retry  Verb = "retry"
	Remove Verb = "remove"
)

// SetCall is a write to a stack set, whole. It is stored as JSON, so that a resend is identical.
type SetCall struct {
	Verb Verb `json:"verb"`
	// Started is the OperationId that the reply gave, if that is not the token.
	Started     string      `json:"started,omitempty"`
	Preferences Preferences `json:"preferences,omitzero"`
	// Definition goes with Create and Update, and Targets with the calls on instances.
	Definition *Definition `json:"definition,omitempty"`
	Targets    Targets     `json:"targets,omitzero"`
}

// Definition is what a set is made from.
type Definition struct {
	Inputs
	AdminRole      string          `json:"admin_role,omitempty"`
	ExecutionRole  string          `json:"execution_role,omitempty"`
	RoleTemplate   string          `json:"role_template,omitempty"`
	ServiceManaged bool            `json:"service_managed,omitempty"`
	Auto           *AutoDeployment `json:"auto,omitempty"`
}

// Targets are accounts, or organizational units, in each of the regions. With both, they are those accounts of the units.
type Targets struct {
	Accounts []string `json:"accounts,omitempty"`
	Units    []string `json:"units,omitempty"`
	Regions  []string `json:"regions,omitempty"`
}

// Preferences pace an operation. Nil leaves AWS's default.
type Preferences struct {
	ConcurrentCount   *int32 `json:"concurrent_count,omitempty"`
	ConcurrentPercent *int32 `json:"concurrent_percent,omitempty"`
	ToleranceCount    *int32 `json:"tolerance_count,omitempty"`
	TolerancePercent  *int32 `json:"tolerance_percent,omitempty"`
	RegionConcurrency string `json:"region_concurrency,omitempty"`
}

func (p Preferences) api() *types.StackSetOperationPreferences {
	if p == (Preferences{}) {
		return nil
	}
	return &types.StackSetOperationPreferences{
		MaxConcurrentCount: p.ConcurrentCount, MaxConcurrentPercentage: p.ConcurrentPercent,
		FailureToleranceCount: p.ToleranceCount, FailureTolerancePercentage: p.TolerancePercent,
		RegionConcurrencyType: types.RegionConcurrencyType(p.RegionConcurrency),
	}
}

func (t Targets) api() ([]string, *types.DeploymentTargets) {
	switch {
	case len(t.Units) == 0:
		return t.Accounts, nil
	case len(t.Accounts) == 0:
		return nil, &types.DeploymentTargets{OrganizationalUnitIds: t.Units}
	}
	return nil, &types.DeploymentTargets{OrganizationalUnitIds: t.Units, Accounts: t.Accounts, AccountFilterType: types.AccountFilterTypeIntersection}
}

func (a *AutoDeployment) api() *types.AutoDeployment {
	switch {
	case a == nil:
		return nil
	case !a.Enabled:
		return &types.AutoDeployment{Enabled: aws.Bool(false)}
	}
	return &types.AutoDeployment{Enabled: aws.Bool(true), RetainStacksOnAccountRemoval: &a.Retain}
}

func (c Sets) create(ctx context.Context, name string, d *Definition, token string) (string, error) {
	model := types.PermissionModelsSelfManaged
	if d.ServiceManaged {
		model = types.PermissionModelsServiceManaged
	}
	out, err := c.api.CreateStackSet(ctx, &cloudformation.CreateStackSetInput{
		StackSetName: &name, ClientRequestToken: &token, CallAs: c.as, PermissionModel: model, AutoDeployment: d.Auto.api(),
		TemplateBody: awsclient.Optional(d.Body), TemplateURL: awsclient.Optional(d.URL), Parameters: d.parameters(), Tags: d.tags(), Capabilities: d.capabilities(),
		AdministrationRoleARN: awsclient.Optional(d.AdminRole), ExecutionRoleName: awsclient.Optional(d.ExecutionRole),
		ExecutionRoleTemplateBody: awsclient.Optional(d.RoleTemplate),
	})
	if err != nil {
		return "", err
	}
	return aws.ToString(out.StackSetId), nil
}

// start sends a call that begins an operation, and returns its id.
func (c Sets) start(ctx context.Context, set string, call SetCall, token string) (*string, error) {
	accounts, units := call.Targets.api()
	regions, preferences := call.Targets.Regions, call.Preferences.api()
	switch d := call.Definition; call.Verb {
	case Update:
		out, err := c.api.UpdateStackSet(ctx, &cloudformation.UpdateStackSetInput{
			StackSetName: &set, OperationId: &token, CallAs: c.as, OperationPreferences: preferences, AutoDeployment: d.Auto.api(),
			TemplateBody: awsclient.Optional(d.Body), TemplateURL: awsclient.Optional(d.URL), Parameters: d.parameters(), Tags: d.tags(), Capabilities: d.capabilities(),
			AdministrationRoleARN: awsclient.Optional(d.AdminRole), ExecutionRoleName: awsclient.Optional(d.ExecutionRole),
			ExecutionRoleTemplateBody: awsclient.Optional(d.RoleTemplate),
		})
		if err != nil {
			return nil, err
		}
		return out.OperationId, nil
	case Add:
		out, err := c.api.CreateStackInstances(ctx, &cloudformation.CreateStackInstancesInput{
			StackSetName: &set, OperationId: &token, CallAs: c.as, OperationPreferences: preferences,
			Accounts: accounts, DeploymentTargets: units, Regions: regions,
		})
		if err != nil {
			return nil, err
		}
		return out.OperationId, nil
	case Retry:
		out, err := c.api.UpdateStackInstances(ctx, &cloudformation.UpdateStackInstancesInput{
			StackSetName: &set, OperationId: &token, CallAs: c.as, OperationPreferences: preferences,
			Accounts: accounts, DeploymentTargets: units, Regions: regions,
		})
		if err != nil {
			return nil, err
		}
		return out.OperationId, nil
	case Remove:
		out, err := c.api.DeleteStackInstances(ctx, &cloudformation.DeleteStackInstancesInput{
			StackSetName: &set, OperationId: &token, CallAs: c.as, OperationPreferences: preferences,
			Accounts: accounts, DeploymentTargets: units, Regions: regions, RetainStacks: aws.Bool(false),
		})
		if err != nil {
			return nil, err
		}
		return out.OperationId, nil
	default:
		return nil, fmt.Errorf("the stored request has a step, %q, that this program does not know", call.Verb)
	}
}
