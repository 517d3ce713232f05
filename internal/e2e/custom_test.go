//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

func TestProviderBehindSNSFeedsAStack(t *testing.T) {
	w := newWorld(t)
	topic, queue := w.topicWithQueue()
	w.write("app.yaml", "Parameters: {Name: {Type: String}}\nResources: {Queue: {Type: 'AWS::SQS::Queue', Properties: {QueueName: !Ref Name}}}")
	w.write("restack.hcl", fmt.Sprintf(`custom_resource "namer" {
  mode                = "direct"
  service_token       = %q
  artifact_bucket     = %q
  resource_properties = { Number = %d }
}
stack %q {
  template   = "app.yaml"
  parameters = { Name = custom_resource.namer.data.Name }
}`, topic, w.bucket, w.id, w.name("app")))

	w.answer(queue, cfn.RequestCreate, "", "apply")
	if got := aws.ToString(w.stack(w.name("app")).Parameters[0].ParameterValue); got != w.name("named") {
		t.Errorf("the stack's parameter is %q, want %q", got, w.name("named"))
	}
	w.wantWrites(w.run("apply"))
	w.answer(queue, cfn.RequestDelete, "the-id", "destroy", "--yes")

	left, err := w.s3.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &w.bucket})
	w.check(err)
	if len(left.Contents) > 0 {
		t.Errorf("%s is left in the bucket", *left.Contents[0].Key)
	}
}

// topicWithQueue returns a topic's ARN, and the URL of a queue that gets its messages.
func (w *world) topicWithQueue() (topicARN, queueURL string) {
	ctx, name, topics := w.t.Context(), w.name("requests"), sns.NewFromConfig(w.aws)
	topic, err := topics.CreateTopic(ctx, &sns.CreateTopicInput{Name: &name})
	w.check(err)
	queue, err := sqs.NewFromConfig(w.aws).CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name})
	w.check(err)
	queueARN := strings.Replace(*topic.TopicArn, ":sns:", ":sqs:", 1)
	_, err = topics.Subscribe(ctx, &sns.SubscribeInput{TopicArn: topic.TopicArn, Protocol: new("sqs"), Endpoint: &queueARN})
	w.check(err)
	return *topic.TopicArn, *queue.QueueUrl
}

// answer runs restack, and is the provider for the one request that it must send.
func (w *world) answer(queue string, want cfn.RequestType, wantID string, args ...string) {
	w.t.Helper()
	p := w.start(args...)
	var notification struct{ Subject, Message string }
	w.check(json.Unmarshal([]byte(w.receive(queue)), &notification))
	var e cfn.Event
	w.check(json.Unmarshal([]byte(notification.Message), &e))
	if notification.Subject != "AWS CloudFormation custom resource request" || e.RequestType != want || e.PhysicalResourceID != wantID {
		w.t.Fatalf("got %+v, want a %s of %q", notification, want, wantID)
	}
	r := cfn.NewResponse(&e)
	r.Status, r.PhysicalResourceID = cfn.StatusSuccess, "the-id"
	r.Data = map[string]any{"Name": "named-" + e.ResourceProperties["Number"].(string)}
	w.check(r.Send())
	if code := p.wait(); code != 0 {
		w.t.Fatalf("restack %s: exit code %d", args[0], code)
	}
}

func (w *world) receive(queue string) string {
	w.t.Helper()
	client := sqs.NewFromConfig(w.aws)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		out, err := client.ReceiveMessage(w.t.Context(), &sqs.ReceiveMessageInput{QueueUrl: &queue, WaitTimeSeconds: 1})
		w.check(err)
		for _, m := range out.Messages {
			_, err := client.DeleteMessage(w.t.Context(), &sqs.DeleteMessageInput{QueueUrl: &queue, ReceiptHandle: m.ReceiptHandle})
			w.check(err)
			return *m.Body
		}
	}
	w.t.Fatal("no request arrived")
	return ""
}
