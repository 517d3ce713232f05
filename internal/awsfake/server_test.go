package awsfake_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/restack/restack/internal/awsfake"
)

func TestFaults(t *testing.T) {
	simulate(t, awsfake.Options{Faults: awsfake.Faults{LostReply: 1}, RejectResend: true}, func(f fixture) {
		equal(f, f.create("t", app) != nil, true)
		equal(f, f.Calls()[0].Lost, true)
		f.SetFaults(awsfake.Faults{WritesPerSecond: 1})
		f.refused(f.create("t", app), "TokenAlreadyExistsException")
		f.refused(f.create("t", app), "Throttling: Rate exceeded")

		f.Wait()
		f.SetFaults(awsfake.Faults{StaleRead: 1})
		equal(f, f.describe("app").StackStatus, "CREATE_IN_PROGRESS")
		time.Sleep(2 * time.Second)
		equal(f, f.describe("app").StackStatus, "CREATE_COMPLETE")

		f.SetHooks(func(awsfake.Call) error { return &awsfake.APIError{Status: 403, Code: "AccessDenied"} }, nil)
		f.refused(f.update("u", app, "Size=2"), "AccessDenied")
		equal(f, len(f.Operations("app")), 1)
	})
}

func TestAccounts(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		const role = "arn:aws:iam::222222222222:role/deploy"
		f.SetRole(role, awsfake.Role{ExternalID: "x"})
		client, config := sts.NewFromConfig(f.config()), f.config()
		f.refused(errOf(client.AssumeRole(f.t.Context(), &sts.AssumeRoleInput{RoleArn: new(role), RoleSessionName: new("s")})), "AccessDenied")
		config.Credentials = stscreds.NewAssumeRoleProvider(client, role, func(o *stscreds.AssumeRoleOptions) { o.ExternalID = new("x") })
		f.cfn = cfn.NewFromConfig(config)

		f.DelayRole(role, 1)
		in := &cfn.CreateStackInput{StackName: new("app"), TemplateBody: new(app), RoleARN: new(role)}
		f.refused(errOf(f.cfn.CreateStack(f.t.Context(), in)), "is invalid or cannot be assumed")
		f.ok(errOf(f.cfn.CreateStack(f.t.Context(), in)))
		equal(f, []int{len(f.Stacks()), len(f.In("222222222222", "").Stacks())}, []int{0, 1})

		f.ExpireCredentials(f.AccessKey(), true)
		f.refused(errOf(client.GetCallerIdentity(f.t.Context(), nil)), "ExpiredToken")
	})
}

func TestParametersAndSecrets(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		client := ssm.NewFromConfig(f.config())
		f.PutParameter("/key", "old", true)
		f.ok(errOf(client.PutParameter(f.t.Context(), &ssm.PutParameterInput{Name: new("/key"), Value: new("new"), Overwrite: new(true)})))
		out, err := client.GetParameter(f.t.Context(), &ssm.GetParameterInput{Name: new("/key:1"), WithDecryption: new(true)})
		f.ok(err)
		equal(f, *out.Parameter.Value, "old")
		f.refused(errOf(client.GetParameter(f.t.Context(), &ssm.GetParameterInput{Name: new("/other")})), "ParameterNotFound")

		f.PutSecret("key", "hush")
		secret, err := secretsmanager.NewFromConfig(f.config()).GetSecretValue(f.t.Context(), &secretsmanager.GetSecretValueInput{SecretId: new("key")})
		f.ok(err)
		equal(f, *secret.SecretString, "hush")
	})
}

func TestOverASocket(t *testing.T) {
	f := fixture{Server: awsfake.New(awsfake.Options{OperationTime: -1, Emulator: true}), t: t}
	listener := httptest.NewServer(f.Server)
	defer listener.Close()
	for _, put := range [][2]string{{"/bucket", ""}, {"/bucket/app.yaml", app}} {
		request, err := http.NewRequest(http.MethodPut, listener.URL+put[0], strings.NewReader(put[1]))
		f.ok(err)
		response, err := listener.Client().Do(request)
		f.ok(err)
		f.ok(response.Body.Close())
	}
	config := f.config()
	config.HTTPClient, config.BaseEndpoint = listener.Client(), &listener.URL
	f.cfn = cfn.NewFromConfig(config)
	f.ok(errOf(f.cfn.CreateStack(f.t.Context(), &cfn.CreateStackInput{
		StackName: new("app"), TemplateURL: new("https://bucket.s3.amazonaws.com/app.yaml"), ClientRequestToken: new("t"),
	})))
	equal(f, f.describe("app").StackStatus, "CREATE_COMPLETE")
	equal(f, f.events("app", "t"), nil)
}
