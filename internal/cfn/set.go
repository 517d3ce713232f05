package cfn

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
)

// Sets is the stack sets of one account and region.
type Sets struct {
	api *cloudformation.Client
	as  types.CallAs
}

// NewSets returns the client of a session. callAs is DELEGATED_ADMIN or empty.
func NewSets(s *awsclient.Session, callAs string) Sets {
	return Sets{s.CloudFormation, types.CallAs(callAs)}
}

// Set is a stack set's description.
type Set struct {
	ID, Template             string
	Parameters, Tags         map[string]string
	AdminRole, ExecutionRole string
	Capabilities             []string
	ServiceManaged           bool
	// Auto is nil if the description does not say.
	Auto *AutoDeployment
	// Units are the organizational units that it has been deployed to.
	Units []string
}

// AutoDeployment is what happens when an account joins or leaves an organizational unit.
type AutoDeployment struct {
	Enabled bool `json:"enabled"`
	Retain  bool `json:"retain,omitempty"`
}

// Instance is a stack set's stack in one account and region.
type Instance struct {
	Account, Region, Unit string
	Status                types.StackInstanceStatus
	Reason, LastOperation string
	// Suspended says that AWS skips it, because its account is.
	Suspended bool
}

// Name is account/region.
func (i Instance) Name() string { return i.Account + "/" + i.Region }

// Outdated reports whether another operation could bring it up to date.
func (i Instance) Outdated() bool {
	return i.Status == types.StackInstanceStatusOutdated && !i.Suspended
}

// Inoperable reports whether updates skip it until a person has seen to it.
func (i Instance) Inoperable() bool { return i.Status == types.StackInstanceStatusInoperable }

// SetOperation is an operation on a stack set, by anyone.
type SetOperation struct {
	ID, Reason string
	Action     types.StackSetOperationAction
	Status     types.StackSetOperationStatus
	Created    time.Time
}

// Running reports whether it has yet to end.
func (op SetOperation) Running() bool {
	return op.Status == types.StackSetOperationStatusQueued || op.Status == types.StackSetOperationStatusRunning ||
		op.Status == types.StackSetOperationStatusStopping
}

func isSetMissing(err error) bool { return awsclient.Code(err) == "StackSetNotFoundException" }

// unlessGone lets a set that has just been deleted have no instances or operations.
func unlessGone(err error) error {
	if isSetMissing(err) {
		return nil
	}
	return awsclient.Explain(err)
}

// Describe returns the set with that name or id, or nil if there is none.
func (c Sets) Describe(ctx context.Context, set string) (*Set, error) {
	out, err := c.api.DescribeStackSet(ctx, &cloudformation.DescribeStackSetInput{StackSetName: &set, CallAs: c.as})
	if err != nil || out.StackSet == nil || out.StackSet.Status == types.StackSetStatusDeleted {
		return nil, unlessGone(err)
	}
	d := out.StackSet
	s := &Set{
		ID: aws.ToString(d.StackSetId), Template: aws.ToString(d.TemplateBody), Parameters: parameterMap(d.Parameters), Tags: tagMap(d.Tags),
		AdminRole: aws.ToString(d.AdministrationRoleARN), ExecutionRole: aws.ToString(d.ExecutionRoleName),
		ServiceManaged: d.PermissionModel == types.PermissionModelsServiceManaged, Units: d.OrganizationalUnitIds,
		Capabilities: capabilityNames(d.Capabilities),
	}
	if auto := d.AutoDeployment; auto != nil {
		s.Auto = &AutoDeployment{aws.ToBool(auto.Enabled), aws.ToBool(auto.RetainStacksOnAccountRemoval)}
	}
	return s, nil
}

// Names lists the sets that have not been deleted.
func (c Sets) Names(ctx context.Context) ([]string, error) {
	var names []string
	pages := cloudformation.NewListStackSetsPaginator(c.api, &cloudformation.ListStackSetsInput{Status: types.StackSetStatusActive, CallAs: c.as})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, awsclient.Explain(err)
		}
		for _, s := range page.Summaries {
			names = append(names, aws.ToString(s.StackSetName))
		}
	}
	return names, nil
}

// Instances lists a set's instances by name.
func (c Sets) Instances(ctx context.Context, set string) ([]Instance, error) {
	var all []Instance
	pages := cloudformation.NewListStackInstancesPaginator(c.api, &cloudformation.ListStackInstancesInput{StackSetName: &set, CallAs: c.as, MaxResults: aws.Int32(100)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, unlessGone(err)
		}
		for _, s := range page.Summaries {
			all = append(all, Instance{
				Account: aws.ToString(s.Account), Region: aws.ToString(s.Region), Unit: aws.ToString(s.OrganizationalUnitId),
				Status: s.Status, Reason: aws.ToString(s.StatusReason), LastOperation: aws.ToString(s.LastOperationId),
				Suspended: s.StackInstanceStatus != nil && s.StackInstanceStatus.DetailedStatus == types.StackInstanceDetailedStatusSkippedSuspendedAccount,
			})
		}
	}
	slices.SortFunc(all, func(a, b Instance) int { return strings.Compare(a.Name(), b.Name()) })
	return all, nil
}

// Operations lists a set's operations, newest first. Unless all is set, it reads only one page.
func (c Sets) Operations(ctx context.Context, set string, all bool) ([]SetOperation, error) {
	var ops []SetOperation
	pages := cloudformation.NewListStackSetOperationsPaginator(c.api, &cloudformation.ListStackSetOperationsInput{StackSetName: &set, CallAs: c.as})
	for pages.HasMorePages() && (all || len(ops) == 0) {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, unlessGone(err)
		}
		for _, s := range page.Summaries {
			ops = append(ops, SetOperation{aws.ToString(s.OperationId), aws.ToString(s.StatusReason), s.Action, s.Status, aws.ToTime(s.CreationTimestamp)})
		}
	}
	slices.SortStableFunc(ops, func(a, b SetOperation) int { return b.Created.Compare(a.Created) })
	return ops, nil
}

// operation returns nil if there is none with that id.
func (c Sets) operation(ctx context.Context, set, id string) (*SetOperation, error) {
	out, err := c.api.DescribeStackSetOperation(ctx, &cloudformation.DescribeStackSetOperationInput{StackSetName: &set, OperationId: &id, CallAs: c.as})
	if awsclient.Code(err) == "OperationNotFoundException" || isMissing(err) {
		return nil, nil
	}
	if err != nil || out.StackSetOperation == nil {
		return nil, unlessGone(err)
	}
	d := out.StackSetOperation
	return &SetOperation{cmp.Or(aws.ToString(d.OperationId), id), aws.ToString(d.StatusReason), d.Action, d.Status, aws.ToTime(d.CreationTimestamp)}, nil
}

// Await returns an operation once it has ended, or nil if it cannot be found.
func (c Sets) Await(ctx context.Context, set, id string) (*SetOperation, error) {
	for pace, deadline := newPace(), time.Now().Add(staleFor); ; {
		op, err := c.operation(ctx, set, id)
		if err != nil || op != nil && !op.Running() || op == nil && time.Now().After(deadline) {
			return op, err
		}
		if err := pace.Wait(ctx); err != nil {
			return nil, err
		}
	}
}
