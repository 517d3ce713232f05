//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// The default is what a careless update would put in the key's place.
const apiKeyParameter = `Parameters:
  ApiKey:
    Type: String
    NoEcho: true
    Default: unset
`

func TestAdoptionKeepsNoEchoParameter(t *testing.T) {
	const key = "not-a-real-api-key"
	w := newWorld(t)
	name, template := w.name("app"), queueTemplate(w.name("queue"), 0)+apiKeyParameter
	_, err := w.cfn.CreateStack(t.Context(), &cloudformation.CreateStackInput{
		StackName:    &name,
		TemplateBody: &template,
		Parameters:   []types.Parameter{{ParameterKey: aws.String("ApiKey"), ParameterValue: aws.String(key)}},
	})
	w.check(err)

	// The second update shows that the key is still kept once there is a record.
	for i := range 2 {
		template = strings.Replace(template, "Resources:\n", fmt.Sprintf("Resources:\n  Extra%d: {Type: AWS::SNS::Topic}\n", i), 1)
		got := w.run("deploy", name, w.upload("vendor/api.yaml", template))
		form := w.wantWrites(got, "UpdateStack")[0].Form
		const member = "Parameters.member.1."
		if form.Get(member+"ParameterKey") != "ApiKey" || form.Get(member+"UsePreviousValue") != "true" || form.Has(member+"ParameterValue") {
			t.Errorf("sent %v, want ApiKey with UsePreviousValue alone", form)
		}
		w.wantTemplate(name, template)
		// Unlike AWS, moto does not mask the value.
		if p := w.stack(name).Parameters; len(p) != 1 || aws.ToString(p[0].ParameterValue) != key {
			t.Errorf("the stack no longer has the key as its one parameter")
		}
		if history := w.run("history", "stack."+name, "--json"); strings.Contains(fmt.Sprint(got, history), key) {
			t.Error("the key was printed or sent")
		}
	}
}

func TestMatchingStackIsAdoptedAndRolledBack(t *testing.T) {
	for _, versioned := range []bool{false, true} {
		for _, copies := range []bool{false, true} {
			t.Run(fmt.Sprint("versioned ", versioned, ", artifact_bucket ", copies), func(t *testing.T) {
				adoptAndRollBack(newWorld(t), versioned, copies)
			})
		}
	}
}

func adoptAndRollBack(w *world, versioned, copies bool) {
	name, ctx := w.name("app"), w.t.Context()
	if versioned {
		_, err := w.s3.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{Bucket: &w.bucket, VersioningConfiguration: &s3types.VersioningConfiguration{Status: "Enabled"}})
		w.check(err)
	}
	w.upload("child.yaml", queueTemplate(w.name("inner"), 0))
	w.upload("fn.zip", w.zipOf("one"))
	original := apiKeyParameter + "Resources:\n" + w.nesting("child.yaml") + fmt.Sprintf(`  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: {Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]}
  Fn:
    Type: AWS::Lambda::Function
    Properties: {FunctionName: %s, Runtime: python3.12, Handler: index.main, Role: !GetAtt Role.Arn, Code: {S3Bucket: %s, S3Key: fn.zip}}
`, name, w.bucket)
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) // S3 keeps whole seconds
	_, err := w.cfn.CreateStack(ctx, &cloudformation.CreateStackInput{
		StackName: &name, TemplateBody: &original, Capabilities: []types.Capability{types.CapabilityCapabilityIam},
		Parameters: []types.Parameter{{ParameterKey: aws.String("ApiKey"), ParameterValue: aws.String("not-a-real-api-key")}},
	})
	w.check(err)

	bucket, writes := "", []string{}
	if copies {
		bucket, writes = fmt.Sprintf("artifact_bucket = %q", w.bucket), []string{"PUT"}
	}
	w.write("restack.hcl", fmt.Sprintf("stack %q {\ntemplate = \"app.yaml\"\ncapabilities = [\"CAPABILITY_IAM\"]\nhold = []\n%s\n}\n", name, bucket))
	w.write("app.yaml", original)
	w.wantWrites(w.run("apply"), writes...)
	w.wantWrites(w.run("apply"))

	w.write("app.yaml", original+"  Topic: {Type: AWS::SNS::Topic}\n")
	sent := w.run("apply").calls.writes().only("UpdateStack")
	if len(sent) != 1 || !strings.Contains(sent[0].Form.Get("TemplateBody"), "S3Key: fn.zip}") {
		w.t.Fatalf("want one update that leaves the code where it is, got %v", sent)
	}
	w.wantWrites(w.run("rollback", "stack."+name), "UpdateStack")
	w.wantTemplate(name, original)
}
