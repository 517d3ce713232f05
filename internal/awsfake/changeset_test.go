package awsfake_test

import (
	"strings"
	"testing"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsfake"
)

func (f fixture) preview(name, body string, in cfn.CreateChangeSetInput) *cfn.DescribeChangeSetOutput {
	f.t.Helper()
	in.StackName, in.ChangeSetName, in.TemplateBody = new("app"), &name, &body
	out, err := f.cfn.CreateChangeSet(f.t.Context(), &in)
	f.ok(err)
	f.Wait()
	return f.changeSet(out.Id)
}

func (f fixture) changeSet(id *string) *cfn.DescribeChangeSetOutput {
	f.t.Helper()
	out, err := f.cfn.DescribeChangeSet(f.t.Context(), &cfn.DescribeChangeSetInput{ChangeSetName: id})
	f.ok(err)
	return out
}

func TestChangeSets(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		execute := func(id *string, token string) error {
			return errOf(f.cfn.ExecuteChangeSet(f.t.Context(), &cfn.ExecuteChangeSetInput{ChangeSetName: id, ClientRequestToken: &token}))
		}
		first := f.preview("first", app, cfn.CreateChangeSetInput{ChangeSetType: types.ChangeSetTypeCreate})
		equal(f, f.describe("app").StackStatus, "REVIEW_IN_PROGRESS")
		f.ok(execute(first.ChangeSetId, "t"))
		equal(f, f.settled().Status, "CREATE_COMPLETE")
		f.ok(execute(first.ChangeSetId, "t"))

		empty := f.preview("empty", app, cfn.CreateChangeSetInput{})
		equal(f, strings.HasPrefix(*empty.StatusReason, "The submitted information didn't contain changes."), true)
		f.refused(execute(empty.ChangeSetId, "u"), "current status of [FAILED]")

		outputs := f.preview("outputs", app+"  More: {Value: x}", cfn.CreateChangeSetInput{})
		equal(f, outputs.ExecutionStatus, "AVAILABLE")
		equal(f, len(outputs.Changes), 0)
		f.refused(execute(outputs.ChangeSetId, "t"), "TokenAlreadyExistsException")
		f.ok(execute(outputs.ChangeSetId, "u"))
		equal(f, f.ChangeSets("app"), []string{"outputs"})
		f.refused(errOf(f.cfn.DescribeChangeSet(f.t.Context(), &cfn.DescribeChangeSetInput{ChangeSetName: empty.ChangeSetId})), "ChangeSetNotFound")
	})
}

func TestNestedChangeSets(t *testing.T) {
	const root = `Resources: {Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: "https://b.s3.amazonaws.com/child"}}}`
	simulate(t, awsfake.Options{}, func(f fixture) {
		nested := cfn.CreateChangeSetInput{IncludeNestedStacks: new(true)}
		f.PutObject("b", "child", []byte(app))
		f.seed(root)
		equal(f, f.preview("flat", root, cfn.CreateChangeSetInput{}).Changes[0].ResourceChange.Details[0].ChangeSource, "Automatic")
		equal(f, f.preview("same", root, nested).Status, "FAILED")

		f.PutObject("b", "child", []byte(strings.Replace(app, "jobs", "tasks", 1)))
		renamed := f.preview("renamed", root, nested)
		queue := f.changeSet(renamed.Changes[0].ResourceChange.ChangeSetId).Changes[0].ResourceChange
		equal(f, queue.Replacement, "True")
		equal(f, queue.PolicyAction, "ReplaceAndDelete")
		equal(f, *queue.Details[0].Target.Name, "QueueName")

		f.DeleteObject("b", "child")
		equal(f, strings.HasPrefix(*f.preview("broken", root, nested).StatusReason, "Nested change set"), true)
		for _, name := range append(f.ChangeSets("app"), "missing") {
			f.ok(errOf(f.cfn.DeleteChangeSet(f.t.Context(), &cfn.DeleteChangeSetInput{StackName: new("app"), ChangeSetName: &name})))
		}
		equal(f, f.ChangeSets("app"), nil)
	})
}
