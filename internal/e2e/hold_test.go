//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

func timedQueue(name string, timeout int) string {
	return fmt.Sprintf("Resources:\n  Q:\n    Type: AWS::SQS::Queue\n    Properties: {QueueName: %s, VisibilityTimeout: %d}\n", name, timeout)
}

func TestDroppedTableIsHeldUntilApproved(t *testing.T) {
	w := newWorld(t)
	var messages atomic.Int32
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { messages.Add(1) }))
	defer hook.Close()
	name := w.name("orders")
	url := w.upload("app.yaml", timedQueue(name, 31)+`  Table:
    Type: AWS::DynamoDB::Table
    Properties:
      TableName: `+name+`
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
      KeySchema: [{AttributeName: id, KeyType: HASH}]
`)
	w.write("restack.hcl", fmt.Sprintf("stack \"app\" {\n name = %q\n template = %q\n}\nnotification \"ops\" {\n url = %q\n on = [\"held\"]\n}\n", name, url, hook.URL))
	w.run("apply")
	wantHeld := func(previews int, notifications int32, args ...string) {
		t.Helper()
		got := w.try(append([]string{"apply"}, args...)...)
		if got.code != 3 || !strings.Contains(got.stdout, "remove Table") || len(got.calls.only("UpdateStack")) != 0 ||
			len(got.calls.only("CreateChangeSet")) != previews || messages.Load() != notifications {
			t.Fatalf("exit code %d, %d notifications, calls %v\n%s", got.code, messages.Load(), got.calls.actions(), got.stdout)
		}
		sets, err := w.cfn.ListChangeSets(t.Context(), &cloudformation.ListChangeSetsInput{StackName: &name})
		w.check(err)
		for _, set := range sets.Summaries {
			if *set.StackName == name { // moto lists those of every stack
				t.Fatalf("the change set %s is left", *set.ChangeSetName)
			}
		}
	}
	w.upload("app.yaml", timedQueue(name, 32))
	wantHeld(1, 1)
	wantHeld(0, 1)
	wantHeld(1, 1, "--force")
	w.run("approve", "stack.app")
	w.upload("app.yaml", timedQueue(name, 33))
	wantHeld(1, 2)
	w.run("approve", "stack.app")
	w.wantWrites(w.run("apply"), "UpdateStack")
	w.wantTemplate(name, timedQueue(name, 33))
}

func TestRollbackLastsUntilTheNextRelease(t *testing.T) {
	w := newWorld(t)
	name := w.name("release")
	deploy := func(timeout int) result {
		return w.run("deploy", name, w.upload("app.yaml", timedQueue(name, timeout)))
	}
	want := func(timeout string) {
		t.Helper()
		if got := w.queueAttribute(name, sqstypes.QueueAttributeNameVisibilityTimeout); got != timeout {
			t.Fatalf("the queue's timeout is %s, want %s", got, timeout)
		}
	}
	deploy(31)
	deploy(32)
	w.run("rollback", "stack."+name)
	want("31")
	w.wantWrites(deploy(32))
	deploy(33)
	want("33")
}
