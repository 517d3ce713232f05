package awsfake_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsfake"
)

func TestLifeOfAStack(t *testing.T) {
	simulate(t, awsfake.Options{Faults: awsfake.Faults{SmallPage: 1}}, func(f fixture) {
		f.ok(f.create("one", app, "Key=secret"))
		f.ok(f.create("one", app, "Key=secret"))
		f.refused(f.create("two", app), "AlreadyExistsException: Stack [app] already exists")
		f.refused(f.update("two", app), "is in CREATE_IN_PROGRESS state and can not be updated.")
		f.Wait()
		stack := f.describe("app")
		equal(f, *stack.Parameters[1].ParameterValue, "****")
		equal(f, *stack.Outputs[0].OutputValue, "us-east-1-1")
		equal(f, stack.LastUpdatedTime, nil)

		f.refused(f.update("one", app, "Size=2"), "TokenAlreadyExistsException")
		f.refused(f.update("a_b", app, "Size=2"), "regular expression pattern")
		f.refused(f.update("two", app+"# note", "Key=unused"), "No updates are to be performed.")
		f.ok(f.update("two", app, "Size=2", "Key"))
		equal(f, f.events("app", "two"), []string{
			"app UPDATE_IN_PROGRESS", "Queue UPDATE_IN_PROGRESS", "Queue UPDATE_COMPLETE",
			"app UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "app UPDATE_COMPLETE",
		})
		equal(f, f.settled().Parameters["Key"], "secret")

		f.ok(errOf(f.cfn.DeleteStack(f.t.Context(), &cfn.DeleteStackInput{StackName: stack.StackId})))
		f.Wait()
		f.refused(errOf(f.cfn.DescribeStacks(f.t.Context(), &cfn.DescribeStacksInput{StackName: new("app")})), "Stack with id app does not exist")
		equal(f, f.describe(*stack.StackId).StackStatus, "DELETE_COMPLETE")
		equal(f, len(f.Operations("app")), 3)
	})
}

func TestRefusals(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		for body, want := range map[string]string{
			"<html>":                                                       "Template format error",
			app + strings.Repeat("#", 51200):                               "less than or equal to 51200",
			app + "Transform: X":                                           "Requires capabilities : [CAPABILITY_AUTO_EXPAND]",
			"Resources: {R: {Type: AWS::IAM::Role}}":                       "[CAPABILITY_IAM]",
			"Resources: {R: {Type: T, Properties: {A: !Ref B}}}":           "Unresolved resource dependencies [B]",
			"{Parameters: {P: {Type: String}}, Resources: {R: {Type: T}}}": "Parameters: [P] must have values",
		} {
			f.refused(f.create("t", body), want)
		}
		f.refused(f.create("t", app, "Other=1"), "[Other] do not exist")
		f.refused(f.create("t", app, "Size"), "not in the previous template")
		f.PutObject("b", "big", make([]byte, 1_000_001))
		for address, want := range map[string]string{
			"s3://b/k":                                   "is not a valid S3 domain",
			"https://example.com/k":                      "must be a supported URL",
			"https://b.s3.amazonaws.com/k":               "S3 object does not exist",
			"https://b.s3.amazonaws.com/big?versionId=x": "S3 error: Access Denied",
			"https://s3.eu-west-1.amazonaws.com/b/big":   "may not exceed 1000000 bytes",
		} {
			f.refused(errOf(f.cfn.CreateStack(f.t.Context(), &cfn.CreateStackInput{StackName: new("app"), TemplateURL: &address})), want)
		}
	})
}

func TestOmittedAndEmptyTags(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		f.ok(f.SeedStack(awsfake.StackInput{Name: "app", Template: app, Tags: map[string]string{"a": "b"}}))
		in := &cfn.UpdateStackInput{StackName: new("app"), UsePreviousTemplate: new(true)}
		f.refused(errOf(f.cfn.UpdateStack(f.t.Context(), in)), "No updates")
		in.Tags = []types.Tag{}
		f.ok(errOf(f.cfn.UpdateStack(f.t.Context(), in)))
		equal(f, len(f.settled().Tags), 0)
	})
}

func TestFailedCreate(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		f.ok(f.create("t", app, "Fail=boom"))
		equal(f, f.events("app", "t")[2:6], []string{
			"Queue CREATE_FAILED", "Topic CREATE_IN_PROGRESS", "Topic CREATE_FAILED", "app ROLLBACK_IN_PROGRESS",
		})
		f.refused(f.update("u", app), "is in ROLLBACK_COMPLETE state")
		f.FailDelete("app", 1)
		f.ok(f.DeleteStack("app"))
		equal(f, f.settled().Status, "DELETE_FAILED")
	})
}

func TestFailedUpdate(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		f.seed(app)
		f.FailRollback("app", 1)
		f.ok(f.update("t", app, "Size=2", "Fail=boom"))
		equal(f, f.settled().Status, "UPDATE_ROLLBACK_FAILED")
		f.ok(errOf(f.cfn.ContinueUpdateRollback(f.t.Context(), &cfn.ContinueUpdateRollbackInput{StackName: new("app")})))
		equal(f, f.settled().Status, "UPDATE_ROLLBACK_COMPLETE")
		equal(f, f.settled().Parameters["Size"], "1")

		f.ok(f.update("u", app, "Size=3"))
		time.Sleep(30 * time.Second)
		f.ok(errOf(f.cfn.CancelUpdateStack(f.t.Context(), &cfn.CancelUpdateStackInput{StackName: new("app")})))
		equal(f, f.settled().Resources["Queue"].Properties["Size"], "1")

		f.ok(f.UpdateStack(awsfake.StackInput{Name: "app", Parameters: map[string]string{"Fail": "boom"}, DisableRollback: true}))
		f.Wait()
		f.refused(f.update("v", app), "non-terminal [UPDATE_FAILED] state")
	})
}

const (
	parent = `
Resources:
  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: "https://b.s3.amazonaws.com/child"}}
Outputs:
  Key: {Value: !GetAtt Child.Outputs.Key, Export: {Name: key}}
`
	child = `
Resources:
  Fn: {Type: AWS::Lambda::Function, Properties: {Code: {S3Bucket: b, S3Key: %[1]s}, Memory: %[2]d}}
Outputs:
  Key: {Value: %[1]s}
`
)

func TestNestedStacksAndCode(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		deploy := func(key string, memory int) awsfake.Stack {
			f.PutObject("b", "child", fmt.Appendf(nil, child, key, memory))
			f.ok(f.update(fmt.Sprint(key, memory), parent))
			return f.settled()
		}
		first := f.PutObject("b", "one", []byte("1"))
		f.PutObject("b", "child", fmt.Appendf(nil, child, "one", 1))
		f.seed(parent)
		f.PutObject("b", "one", []byte("overwritten"))
		equal(f, deploy("one", 2).Resources["Child/Fn"].CodeSHA256, first.SHA256)

		stack := deploy("two", 2)
		equal(f, stack.Status, "UPDATE_ROLLBACK_COMPLETE")
		equal(f, f.describe(stack.Resources["Child"].PhysicalID).StackStatus, "UPDATE_ROLLBACK_COMPLETE")

		second := f.PutObject("b", "two", []byte("2"))
		stack = deploy("two", 3)
		equal(f, stack.Resources["Child/Fn"].CodeSHA256, second.SHA256)
		equal(f, stack.Outputs["Key"], "two")
		equal(f, f.events(stack.Resources["Child"].PhysicalID, "two3"), nil)

		f.ok(f.SeedStack(awsfake.StackInput{Name: "user", Template: "Resources: {R: {Type: T, Properties: {A: !ImportValue key}}}"}))
		equal(f, deploy("one", 4).Status, "UPDATE_ROLLBACK_COMPLETE")
	})
}

func TestEvaluation(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		f.PutParameter("/stage", "prod", false)
		f.seed("\ufeff" + strings.ReplaceAll(`# é
Parameters: {Stage: {Type: "AWS::SSM::Parameter::Value<String>", Default: /stage}}
Mappings: {M: {prod: {Id: 012345678901}}}
Conditions: {Prod: !Equals [!Ref Stage, prod], Dev: !Not [!Condition Prod]}
Resources:
  A: {Type: T, Condition: Dev}
  B: {Type: T}
  B:
    Type: T
    Properties:
      Id: !FindInMap [M, !Ref Stage, Id]
      Gone: !If [Prod, !Ref AWS::NoValue, !Ref A]
      Text: !Join ["-", [!Select [1, !Split [",", "a,b"]], !Sub ["${X}${!Y}", {X: x}]]]
`, "\n", "\r\n"))
		equal(f, len(f.settled().Resources), 1)
		equal(f, f.settled().Resources["B"].Properties, map[string]string{"Id": "012345678901", "Text": "b-x${Y}"})
		equal(f, *f.describe("app").Parameters[0].ResolvedValue, "prod")
		out, err := f.cfn.GetTemplate(f.t.Context(), &cfn.GetTemplateInput{StackName: new("app")})
		f.ok(err)
		equal(f, (*out.TemplateBody)[:6], "?# ?\r\n")
	})
}

func TestTenThousandStacks(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		for i := range 10_000 {
			f.ok(f.SeedStack(awsfake.StackInput{Name: fmt.Sprint("s", i), Template: app}))
		}
		page, err := f.cfn.DescribeStacks(f.t.Context(), &cfn.DescribeStacksInput{})
		f.ok(err)
		page, err = f.cfn.DescribeStacks(f.t.Context(), &cfn.DescribeStacksInput{NextToken: page.NextToken})
		f.ok(err)
		equal(f, *page.Stacks[0].StackName, "s100")
		equal(f, page.Stacks[0].EnableTerminationProtection, nil)
	})
}
