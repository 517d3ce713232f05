package customres_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// The run that hears the Reason has only the stored request to tell it what is secret.
func TestResumedRequestMasksItsSecrets(t *testing.T) {
	for _, mode := range []string{"stack", "direct", "invoke"} {
		run(t, mode, func(w *world) {
			slow := func(ctx context.Context, e cfn.Event) (string, map[string]any, error) {
				time.Sleep(time.Minute)
				return w.handle(ctx, e)
			}
			w.AWS.SetFunction(function, lambda.NewHandler(cfn.LambdaWrap(slow)).Invoke)
			if mode == "invoke" {
				w.AWS.SetFunction(function, func(_ context.Context, payload []byte) ([]byte, error) {
					time.Sleep(time.Minute)
					return nil, fmt.Errorf("cannot be %s", payload)
				})
			}
			w.declare(function, "a", "var.size")
			ctx, cancel := context.WithTimeout(w.Context(), 30*time.Second)
			defer cancel()
			if _, err := w.Try(ctx, (*reconcile.Engine).Apply, reconcile.Pass{}); ctx.Err() == nil {
				w.Fatalf("the first pass was not cut short: %v", err)
			}
			w.Config(`custom_resource "it" {
  mode                = "` + mode + `"
  service_token       = "` + function + `"
  artifact_bucket     = "mail"
  resource_properties = { Name = "a", Size = "1" }
}`)
			w.Apply()
			said := fmt.Sprintf("%+v", w.Records(address)[0].History)
			if strings.Contains(said, "canary") || !strings.Contains(said, "(secret)") {
				w.Errorf("the history says: %s", said)
			}
		})
	}
}

func TestSecretIsMarkedWhereverItIsRepeated(t *testing.T) {
	run(t, "invoke", func(w *world) {
		w.AWS.SetFunction(function, func(_ context.Context, payload []byte) ([]byte, error) {
			if strings.Contains(string(payload), `"Delete"`) {
				return []byte(`{"Status": "FAILED", "Reason": "cannot log in with given-canary"}`), nil
			}
			return []byte(`{"Status": "SUCCESS", "PhysicalResourceId": "key-made-canary",
				"Data": {"Password": "made-canary", "Url": "pg://u:made-canary@h", "Given": "given-canary", "Host": "db"}}`), nil
		})
		w.Config(`variable "password" {
  default   = "given-canary"
  sensitive = true
}
custom_resource "it" {
  mode                 = "invoke"
  service_token        = "` + function + `"
  sensitive_attributes = ["Password"]
  resource_properties  = { Admin = "pg://admin:${var.password}@h" }
}`)
		r := w.Apply().Want(address, reconcile.Converged, store.Create)
		for _, values := range []map[string]store.Value{r.Values.Outputs, r.Values.Fields} {
			for name, v := range values {
				if v.Secret != strings.Contains(v.Text(), "canary") {
					w.Errorf("%s is %s, and secret: %t", name, v.Text(), v.Secret)
				}
			}
		}
		w.Destroy().Want(address, reconcile.Failed, store.Delete, "cannot log in with (secret)")
	})
}

func TestOldPropertiesHideWhatIsNowSecret(t *testing.T) {
	run(t, "invoke", func(w *world) {
		w.AWS.SetFunction(function, echo)
		var r reconcile.Result
		for _, sensitive := range []bool{false, true} {
			w.Config(fmt.Sprintf(`variable "password" {
  default   = "given-canary"
  sensitive = %t
}
custom_resource "it" {
  mode                = "invoke"
  service_token       = %q
  resource_properties = { Password = var.password }
}`, sensitive, function))
			r = w.Apply().All[0]
		}
		if v := r.Values.Fields["old_resource_properties"]; !v.Secret {
			w.Errorf("%s %s; not secret: %s", r.Status, r.Action, v.Text())
		}
	})
}
