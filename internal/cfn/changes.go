package cfn

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// NestedStack is the resource type of a nested stack.
const NestedStack = "AWS::CloudFormation::Stack"

// Change is what a change set would do to one resource.
type Change struct {
	// Action is add, modify, import, replace or remove. What may be a replacement counts as one.
	Action string
	// Path is made of logical ids, as in Child/Database.
	Path, PhysicalID, Type, Detail string
	// Opened says that the changes inside a nested stack are listed too.
	Opened bool
}

// changes waits for a change set, and reads it and those nested in it.
func (c Client) changes(ctx context.Context, id string) ([]Change, error) {
	page, err := c.awaitChangeSet(ctx, id)
	if err != nil {
		return nil, err
	}
	if page.Status != types.ChangeSetStatusCreateComplete {
		return nil, c.changeSetFailure(ctx, id, page)
	}
	var all []Change
	for {
		for _, entry := range page.Changes {
			some, err := c.expand(ctx, entry.ResourceChange)
			if err != nil {
				return nil, err
			}
			all = append(all, some...)
		}
		if aws.ToString(page.NextToken) == "" {
			return all, nil
		}
		if page, err = c.api.DescribeChangeSet(ctx, &cloudformation.DescribeChangeSetInput{ChangeSetName: &id, NextToken: page.NextToken}); err != nil {
			return nil, err
		}
	}
}

// awaitChangeSet asks for no property values, since AWS may then leave out whole resources.
func (c Client) awaitChangeSet(ctx context.Context, id string) (*cloudformation.DescribeChangeSetOutput, error) {
	for pace := newPace(); ; {
		page, err := c.api.DescribeChangeSet(ctx, &cloudformation.DescribeChangeSetInput{ChangeSetName: &id})
		switch {
		case err != nil:
			return nil, err
		case page.ExecutionStatus == types.ExecutionStatusObsolete || strings.HasPrefix(string(page.Status), "DELETE_"):
			return nil, errors.New("someone else has operated on the stack meanwhile\nTry again")
		case page.Status != types.ChangeSetStatusCreatePending && page.Status != types.ChangeSetStatusCreateInProgress:
			return page, nil
		}
		if err := pace.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

var nestedFailure = regexp.MustCompile(`Nested change set (\S+) was not successfully created`)

// changeSetFailure returns nil for a change set that failed only because it is empty.
func (c Client) changeSetFailure(ctx context.Context, id string, page *cloudformation.DescribeChangeSetOutput) error {
	reason := cmp.Or(aws.ToString(page.StatusReason), "the change set is in "+string(page.Status))
	switch {
	case strings.HasPrefix(reason, "The submitted information didn't contain changes"), strings.HasPrefix(reason, "No updates are to be performed"):
		return nil
	case strings.Contains(reason, "Rate exceeded"):
		return errors.New(reason)
	}
	if m := nestedFailure.FindStringSubmatch(reason); m != nil && m[1] != id {
		if _, cause := c.changes(ctx, m[1]); cause != nil && !IsRefusal(cause) {
			return cause
		}
	}
	return &PreviewError{reason + c.findings(ctx, reason, cloudformation.DescribeEventsInput{ChangeSetName: &id})}
}

func (c Client) expand(ctx context.Context, rc *types.ResourceChange) ([]Change, error) {
	if rc == nil {
		return nil, nil
	}
	change := fromResourceChange(rc)
	if change.Opened = aws.ToString(rc.ChangeSetId) != ""; !change.Opened {
		return []Change{change}, nil
	}
	inner, err := c.changes(ctx, *rc.ChangeSetId)
	for i := range inner {
		inner[i].Path = change.Path + "/" + inner[i].Path
	}
	return append([]Change{change}, inner...), err
}

func fromResourceChange(rc *types.ResourceChange) Change {
	change := Change{
		Action: strings.ToLower(string(rc.Action)), Path: aws.ToString(rc.LogicalResourceId),
		PhysicalID: aws.ToString(rc.PhysicalResourceId), Type: aws.ToString(rc.ResourceType),
	}
	var details, names []string
	perhaps := rc.Replacement == types.ReplacementConditional || rc.Action == types.ChangeActionDynamic
	if rc.Action != types.ChangeActionRemove && (perhaps || rc.Replacement == types.ReplacementTrue) {
		change.Action = "replace"
	}
	for _, d := range rc.Details {
		if t := d.Target; t != nil && (change.Action != "replace" || t.RequiresRecreation != types.RequiresRecreationNever) {
			names = append(names, cmp.Or(aws.ToString(t.Name), string(t.Attribute)))
		}
	}
	if slices.Sort(names); len(names) > 0 {
		details = append(details, strings.Join(slices.Compact(names), ", "))
	}
	if perhaps {
		details = append(details, "depends on a value known only during the update")
	}
	switch rc.PolicyAction {
	case types.PolicyActionRetain, types.PolicyActionReplaceAndRetain:
		details = append(details, "the old one is retained")
	case types.PolicyActionSnapshot, types.PolicyActionReplaceAndSnapshot:
		details = append(details, "a snapshot is taken")
	}
	change.Detail = strings.Join(details, "; ")
	return change
}

// ResourceTypes lists the types in a stack and those nested in it. A lasting refusal is a [PreviewError].
func (c Client) ResourceTypes(ctx context.Context, id string) ([]string, error) {
	if id == "" {
		return nil, &PreviewError{"CloudFormation does not say which stack it is"}
	}
	var all []string
	for pages := cloudformation.NewListStackResourcesPaginator(c.api, &cloudformation.ListStackResourcesInput{StackName: &id}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if isMissing(err) {
			return nil, &PreviewError{Refusal(err)}
		} else if err != nil {
			return nil, previewError(err)
		}
		for _, r := range page.StackResourceSummaries {
			if all = append(all, aws.ToString(r.ResourceType)); aws.ToString(r.ResourceType) == NestedStack {
				inner, err := c.ResourceTypes(ctx, aws.ToString(r.PhysicalResourceId))
				if err != nil {
					return nil, err
				}
				all = append(all, inner...)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}
