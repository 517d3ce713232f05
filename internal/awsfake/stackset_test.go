package awsfake_test

import (
	"testing"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsfake"
)

// outcome returns an operation's status, then each result with its instance's status.
func (f fixture) outcome(id string) []string {
	f.t.Helper()
	f.Wait()
	ctx, name := f.t.Context(), new("set")
	op, err := f.cfn.DescribeStackSetOperation(ctx, &cfn.DescribeStackSetOperationInput{StackSetName: name, OperationId: &id})
	f.ok(err)
	results, err := f.cfn.ListStackSetOperationResults(ctx, &cfn.ListStackSetOperationResultsInput{StackSetName: name, OperationId: &id})
	f.ok(err)
	instances, err := f.cfn.ListStackInstances(ctx, &cfn.ListStackInstancesInput{StackSetName: name})
	f.ok(err)
	lines := []string{string(op.StackSetOperation.Status)}
	for i, instance := range instances.Summaries {
		lines = append(lines, string(results.Summaries[i].Status)+" "+string(instance.Status))
	}
	return lines
}

func TestStackSets(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		ctx, name, regions := f.t.Context(), new("set"), []string{"eu-west-1"}
		targets := &types.DeploymentTargets{OrganizationalUnitIds: []string{"ou-1"}}
		update := func(id, size string, tolerance int32) error {
			return errOf(f.cfn.UpdateStackSet(ctx, &cfn.UpdateStackSetInput{
				StackSetName: name, OperationId: &id, UsePreviousTemplate: new(true), Parameters: parameters("Size=" + size),
				OperationPreferences: &types.StackSetOperationPreferences{FailureToleranceCount: &tolerance},
			}))
		}
		f.SetOrganizationalUnit("ou-1", "111111111111", "222222222222")
		f.refused(update("a", "1", 0), "StackSetNotFoundException")
		f.ok(errOf(f.cfn.CreateStackSet(ctx, &cfn.CreateStackSetInput{
			StackSetName: name, TemplateBody: new(app),
			PermissionModel: types.PermissionModelsServiceManaged, AutoDeployment: &types.AutoDeployment{Enabled: new(false)},
		})))
		f.ok(errOf(f.cfn.CreateStackInstances(ctx, &cfn.CreateStackInstancesInput{StackSetName: name, OperationId: new("a"), Regions: regions, DeploymentTargets: targets})))
		f.refused(update("b", "2", 0), "OperationInProgressException")
		equal(f, f.outcome("a"), []string{"SUCCEEDED", "SUCCEEDED CURRENT", "SUCCEEDED CURRENT"})
		f.refused(update("a", "2", 0), "OperationIdAlreadyExistsException")

		f.FailInstance("111111111111", "eu-west-1", 2)
		f.ok(update("b", "2", 0))
		equal(f, f.outcome("b"), []string{"FAILED", "FAILED OUTDATED", "CANCELLED OUTDATED"})
		set, err := f.cfn.DescribeStackSet(ctx, &cfn.DescribeStackSetInput{StackSetName: name})
		f.ok(err)
		equal(f, *set.StackSet.Parameters[3].ParameterValue, "2")
		f.ok(update("c", "2", 1))
		equal(f, f.outcome("c"), []string{"SUCCEEDED", "FAILED OUTDATED", "SUCCEEDED CURRENT"})
		f.refused(update("b", "2", 0), "StaleRequestException")

		f.refused(errOf(f.cfn.DeleteStackSet(ctx, &cfn.DeleteStackSetInput{StackSetName: name})), "StackSetNotEmptyException")
		f.ok(errOf(f.cfn.DeleteStackInstances(ctx, &cfn.DeleteStackInstancesInput{StackSetName: name, Regions: regions, DeploymentTargets: targets, RetainStacks: new(false)})))
		f.Wait()
		f.ok(errOf(f.cfn.DeleteStackSet(ctx, &cfn.DeleteStackSetInput{StackSetName: name})))
	})
}
