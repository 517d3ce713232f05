package awsfake_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	provider "github.com/aws/aws-lambda-go/cfn"
	runtime "github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/restack/restack/internal/awsfake"
)

const (
	functionARN = "arn:aws:lambda:us-east-1:123456789012:function:provider"
	topicARN    = "arn:aws:sns:us-east-1:123456789012:requests"
)

func custom(token, id, size string) string {
	return fmt.Sprintf(`
Resources:
  It: {Type: Custom::It, Properties: {ServiceToken: "%s", ServiceTimeout: 30, Id: %s, Size: [%s]}}
Outputs:
  Both: {Value: !Sub "${It}/${It.a.b}"}`, token, id, size)
}

// provide registers a provider, and returns a check of what it has seen since the last.
func (f fixture) provide(token string) func(status string, want ...string) {
	http.DefaultClient.Transport = f.Server
	f.t.Cleanup(func() { http.DefaultClient.Transport = nil })
	var seen []string
	handle := func(_ context.Context, e provider.Event) (string, map[string]any, error) {
		id, size := e.ResourceProperties["Id"].(string), e.ResourceProperties["Size"].([]any)[0].(string)
		seen = append(seen, fmt.Sprintf("%s %s %s %v", e.RequestType, e.PhysicalResourceID, size, e.OldResourceProperties["Size"]))
		switch {
		case size == "bad" && e.RequestType != "Delete", size == "stuck" && e.RequestType == "Delete":
			return id, nil, errors.New("no good")
		case size == "long":
			size = strings.Repeat("x", 4096)
		}
		return id, map[string]any{"a.b": size}, nil
	}
	f.SetFunction(functionARN, runtime.NewHandler(provider.LambdaWrap(handle)).Invoke)
	if token == topicARN {
		f.SetFunction(functionARN, runtime.NewHandler(provider.LambdaWrapSNS(handle)).Invoke)
		f.Subscribe(topicARN, functionARN)
	}
	return func(status string, want ...string) {
		f.t.Helper()
		f.Wait()
		stacks := f.Stacks()
		equal(f, stacks[len(stacks)-1].Status, status)
		equal(f, seen, want)
		seen = nil
	}
}

func TestCustomResourceLifecycle(t *testing.T) {
	for _, token := range []string{functionARN, topicARN} {
		simulate(t, awsfake.Options{}, func(f fixture) {
			saw := f.provide(token)
			f.ok(f.create("a", custom(token, "x", "1")))
			saw("CREATE_COMPLETE", "Create  1 <nil>")
			f.refused(f.update("b", custom(token, "x", "1")), "No updates")
			f.ok(f.update("c", custom(token, "y", "2")))
			saw("UPDATE_COMPLETE", "Update x 2 [1]", "Delete x 1 <nil>")
			f.ok(f.update("d", custom(token, "y", "bad")))
			saw("UPDATE_ROLLBACK_COMPLETE", "Update y bad [2]", "Update y 2 [bad]")
			f.ok(f.update("e", custom(token, "y", "long")))
			saw("UPDATE_ROLLBACK_COMPLETE", "Update y long [2]", "Update y 2 [long]")
			f.ok(f.update("f", custom(token+"2", "y", "2")))
			saw("UPDATE_ROLLBACK_COMPLETE")
			equal(f, f.settled().Outputs["Both"], "y/2")
			f.ok(f.DeleteStack("app"))
			saw("DELETE_COMPLETE", "Delete y 2 <nil>")

			f.ok(f.create("g", custom(token, "z", "bad")))
			saw("ROLLBACK_COMPLETE", "Create  bad <nil>", "Delete z bad <nil>")
			f.ok(f.DeleteStack("app"))
			saw("DELETE_COMPLETE")

			f.ok(f.create("h", custom(token, "z", "stuck")))
			saw("CREATE_COMPLETE", "Create  stuck <nil>")
			f.ok(f.DeleteStack("app"))
			saw("DELETE_FAILED", "Delete z stuck <nil>")
		})
	}
}

func TestSilentProviderTimesOutTwice(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		f.Subscribe(topicARN)
		f.ok(f.create("a", custom(topicARN, "x", "1")))
		stack := f.settled()
		equal(f, stack.Status, "ROLLBACK_FAILED")
		equal(f, stack.Operations[0].Ended.Sub(stack.Operations[0].Started), 75*time.Second+2*30*time.Second)
		equal(f, len(f.Messages(topicARN)), 2)
	})
}

func TestInvokeAndPublish(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		ctx, client, runs := f.t.Context(), lambda.NewFromConfig(f.config()), 0
		in := &lambda.InvokeInput{FunctionName: new(functionARN), Payload: []byte("{}")}
		f.refused(errOf(client.Invoke(ctx, in)), "ResourceNotFoundException")
		f.SetFunction(functionARN, func(context.Context, []byte) ([]byte, error) { runs++; panic("boom") })
		out, err := client.Invoke(ctx, in)
		f.ok(err)
		equal(f, *out.FunctionError+string(out.Payload), `Unhandled{"errorMessage":"boom","errorType":"Error"}`)
		in.InvocationType = "Event"
		out, err = client.Invoke(ctx, in)
		f.ok(err)
		synctest.Wait()
		equal(f, []int{int(out.StatusCode), runs}, []int{202, 4})

		f.Subscribe(topicARN)
		f.ok(errOf(sns.NewFromConfig(f.config()).Publish(ctx, &sns.PublishInput{TopicArn: new(topicARN), Subject: new("s"), Message: new("m")})))
		equal(f, f.Messages(topicARN), []awsfake.Message{{Subject: "s", Message: "m"}})
	})
}

func TestPresignedPutWorksUntilItExpires(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		f.CreateBucket("b", awsfake.Bucket{DenyAnonymous: true})
		signed, err := s3.NewPresignClient(s3.NewFromConfig(f.config())).PresignPutObject(f.t.Context(), &s3.PutObjectInput{Bucket: new("b"), Key: new("k")})
		f.ok(err)
		for _, want := range []int{200, 403} {
			put, err := http.NewRequestWithContext(f.t.Context(), http.MethodPut, signed.URL, strings.NewReader("x"))
			f.ok(err)
			reply, err := f.HTTPClient().Do(put)
			f.ok(err)
			f.ok(reply.Body.Close())
			equal(f, reply.StatusCode, want)
			time.Sleep(time.Hour)
		}
		equal(f, f.Keys("b"), []string{"k"})
	})
}
