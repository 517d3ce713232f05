package customres_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

func TestOldLateAnswerOutlivesAnOutage(t *testing.T) {
	run(t, "direct", func(w *world) {
		w.AWS.SetFunction(function, lambda.NewHandler(cfn.LambdaWrap(func(ctx context.Context, e cfn.Event) (string, map[string]any, error) {
			time.Sleep(6 * time.Minute)
			return w.handle(ctx, e)
		})).Invoke)
		w.declare(function, "a", "1")
		w.Apply().Want(address, reconcile.Failed, store.Create, "no answer")
		time.Sleep(24 * time.Hour)
		w.AWS.SetHooks(func(c awsfake.Call) error {
			if c.Bucket == "mail" {
				return &awsfake.APIError{Status: 500, Code: "InternalError", Message: "try again"}
			}
			return nil
		}, nil)
		w.Apply()
		w.AWS.SetHooks(nil, nil)
		w.Apply()
		w.saw("Create  1")
		w.holds("a", "1")
	})
}

func TestIdOfAMistypedAnswerIsDeleted(t *testing.T) {
	run(t, "direct", func(w *world) {
		w.AWS.SetFunction(function, func(ctx context.Context, payload []byte) ([]byte, error) {
			var e cfn.Event
			w.Must(json.Unmarshal(payload, &e))
			id, _, err := w.handle(ctx, e)
			w.Must(err)
			data := map[cfn.RequestType]string{cfn.RequestCreate: "[]", cfn.RequestDelete: "{}"}[e.RequestType]
			body := fmt.Appendf(nil, `{"Data":%s,"Status":"SUCCESS","PhysicalResourceId":%q,"StackId":%q,"RequestId":%q,"LogicalResourceId":%q}`,
				data, id, e.StackID, e.RequestID, e.LogicalResourceID)
			put, err := http.NewRequestWithContext(ctx, http.MethodPut, e.ResponseURL, bytes.NewReader(body))
			w.Must(err)
			reply, err := w.AWS.RoundTrip(put)
			w.Must(err)
			return nil, reply.Body.Close()
		})
		w.declare(function, "a", "1")
		w.Apply().Want(address, reconcile.Failed, store.Create, "Data is of the wrong type")
		w.saw("Create  1", "Delete a 1")
	})
}

// Some providers give the stack's id as their own, so that their events look like the stack's.
func TestResourceWithItsStacksIdDoesNotEndTheOperation(t *testing.T) {
	run(t, "stack", func(w *world) {
		w.AWS.SetFunction(function, lambda.NewHandler(cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
			return e.StackID, nil, nil
		})).Invoke)
		w.Config(`stack "app" { template = "s3://src/app.yaml" }`)
		publish := func(edition, failure string) {
			w.Put("app.yaml", fmt.Sprintf(`Resources:
  First: {Type: Custom::Thing, Properties: {ServiceToken: %q, Edition: %s}}
  Second: {Type: AWS::SNS::Topic, DependsOn: First, Properties: {FakeFail: %q}}
`, function, edition, failure))
		}
		publish("a", "")
		w.Apply().Want("stack.app", reconcile.Converged, store.Create)
		publish("b", "no quota")
		w.Apply().Want("stack.app", reconcile.Failed, store.Update, "UPDATE_ROLLBACK_COMPLETE", "no quota")
	})
}

func TestResponseURLOutlivesARoleAboutToExpire(t *testing.T) {
	run(t, "direct", func(w *world) {
		w.AWS.SetOperationTime(52 * time.Minute)
		w.AWS.SetFunction(function, lambda.NewHandler(cfn.LambdaWrap(func(ctx context.Context, e cfn.Event) (string, map[string]any, error) {
			time.Sleep(10 * time.Minute)
			return w.handle(ctx, e)
		})).Invoke)
		w.Put("slow.yaml", "Resources: {T: {Type: AWS::SNS::Topic}}")
		w.Config(fmt.Sprintf(`defaults { assume_role = "arn:aws:iam::123456789012:role/deploy" }
stack "slow" { template = "s3://src/slow.yaml" }
custom_resource "it" {
  mode                = "direct"
  service_token       = %q
  artifact_bucket     = "mail"
  resource_properties = { Name = "a", Size = 1 }
  depends_on          = [stack.slow]
}`, function))
		w.Apply().Want(address, reconcile.Converged, store.Create)
		w.holds("a", "1")
	})
}
