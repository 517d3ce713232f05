package awsfake_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/awsfake"
)

const app = `
Parameters:
  Size: {Type: String, Default: "1"}
  Fail: {Type: String, Default: ""}
  Key: {Type: String, Default: none, NoEcho: true}
  Name: {Type: String, Default: jobs}
Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties: {QueueName: !Ref Name, Size: !Ref Size, FakeFail: !Ref Fail}
  Topic: {Type: AWS::SNS::Topic}
Outputs:
  Size: {Value: !Sub "${AWS::Region}-${Size}"}
`

type fixture struct {
	*awsfake.Server
	t   *testing.T
	cfn *cfn.Client
}

// simulate runs a test in simulated time, with clients that do not retry.
func simulate(t *testing.T, opts awsfake.Options, test func(fixture)) {
	synctest.Test(t, func(t *testing.T) {
		opts.OperationTime = time.Minute
		f := fixture{Server: awsfake.New(opts), t: t}
		f.cfn = cfn.NewFromConfig(f.config())
		test(f)
	})
}

func (f fixture) config() aws.Config {
	config := f.Config()
	config.RetryMaxAttempts = 1
	return config
}

func (f fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// refused checks for a fragment of "code: message".
func (f fixture) refused(err error, want string) {
	f.t.Helper()
	var reply smithy.APIError
	if !errors.As(err, &reply) || !strings.Contains(reply.ErrorCode()+": "+reply.ErrorMessage(), want) {
		f.t.Fatalf("got error %v, want %q", err, want)
	}
}

func equal[T any](f fixture, got, want T) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Fatalf("(-want +got):\n%s", diff)
	}
}

func errOf[T any](_ T, err error) error { return err }

func parameters(pairs ...string) []types.Parameter {
	var list []types.Parameter
	for _, pair := range pairs {
		if key, value, ok := strings.Cut(pair, "="); ok {
			list = append(list, types.Parameter{ParameterKey: &key, ParameterValue: &value})
		} else {
			list = append(list, types.Parameter{ParameterKey: &key, UsePreviousValue: new(true)})
		}
	}
	return list
}

func (f fixture) create(token, body string, pairs ...string) error {
	return errOf(f.cfn.CreateStack(f.t.Context(), &cfn.CreateStackInput{
		StackName: new("app"), TemplateBody: &body, ClientRequestToken: &token, Parameters: parameters(pairs...),
	}))
}

func (f fixture) update(token, body string, pairs ...string) error {
	return errOf(f.cfn.UpdateStack(f.t.Context(), &cfn.UpdateStackInput{
		StackName: new("app"), TemplateBody: &body, ClientRequestToken: &token, Parameters: parameters(pairs...),
	}))
}

func (f fixture) seed(body string) {
	f.t.Helper()
	f.ok(f.SeedStack(awsfake.StackInput{Name: "app", Template: body}))
}

func (f fixture) settled() awsfake.Stack {
	f.Wait()
	stack, _ := f.Stack("app")
	return stack
}

func (f fixture) describe(name string) types.Stack {
	f.t.Helper()
	out, err := f.cfn.DescribeStacks(f.t.Context(), &cfn.DescribeStacksInput{StackName: &name})
	f.ok(err)
	return out.Stacks[0]
}

// events returns "id status" for each event with the token, oldest first.
func (f fixture) events(stack, token string) []string {
	f.t.Helper()
	f.Wait()
	var lines []string
	for pages := cfn.NewDescribeStackEventsPaginator(f.cfn, &cfn.DescribeStackEventsInput{StackName: &stack}); pages.HasMorePages(); {
		page, err := pages.NextPage(f.t.Context())
		f.ok(err)
		for _, e := range page.StackEvents {
			if aws.ToString(e.ClientRequestToken) == token {
				lines = append([]string{*e.LogicalResourceId + " " + string(e.ResourceStatus)}, lines...)
			}
		}
	}
	return lines
}
