package customres_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const operationTime = 10 * time.Second

func TestProviderSeesTheSameEventsInStackAndDirectModes(t *testing.T) {
	for _, token := range []string{function, topic} {
		seen := map[string][]cfn.Event{}
		for _, mode := range []string{"stack", "direct"} {
			run(t, mode, func(w *world) {
				if token == topic {
					w.AWS.SetFunction(function, lambda.NewHandler(cfn.LambdaWrapSNS(w.handle)).Invoke)
					w.AWS.Subscribe(topic, function)
				}
				w.liveAndDie(token)
				w.failToBeBorn(token)
				if left := w.AWS.Keys("mail"); len(left) > 0 {
					w.Errorf("responses are left: %v", left)
				}
				seen[mode] = w.portable()
			})
		}
		if diff := cmp.Diff(seen["stack"], seen["direct"]); diff != "" {
			t.Errorf("events (-stack +direct):\n%s", diff)
		}
	}
}

func (w *world) liveAndDie(token string) {
	w.declare(token, "a", "1")
	w.Apply().Want(address, reconcile.Converged, store.Create)
	w.Apply().Want(address, reconcile.Converged, store.None)
	w.saw("Create  1")
	w.holds("a", "1")

	w.declare(token, "a", "2")
	w.Apply().Want(address, reconcile.Converged, store.Update)
	w.saw("Update a 2<1")

	w.declare(token, "b", "3")
	w.Apply().Want(address, reconcile.Converged, store.Update)
	w.saw("Update a 3<2", "Delete a 2")
	w.holds("b", "3")

	w.declare(token, "b", `"bad"`)
	w.Apply().Want(address, reconcile.Failed, store.Update, "cannot be bad")
	w.saw("Update b bad<3", "Update b 3<bad")
	w.holds("b", "3")
	w.Apply()
	w.saw()

	w.Config("")
	w.Destroy().Want(address, reconcile.Converged, store.Delete)
	w.saw("Delete b 3")
}

func (w *world) failToBeBorn(token string) {
	w.declare(token, "c", `"bad"`)
	w.Apply().Want(address, reconcile.Failed, store.Create, "cannot be bad")
	w.saw("Create  bad", "Delete c bad")
	w.Apply()
	w.saw()
	w.Force().Want(address, reconcile.Failed, store.Create, "cannot be bad")
	w.saw("Create  bad", "Delete c bad")

	w.declare(token, "c", "4")
	w.Apply().Want(address, reconcile.Converged, store.Create)
	w.Destroy().Want(address, reconcile.Converged, store.Delete)
	w.saw("Create  4", "Delete c 4")
}

// portable returns the events without what must differ between modes.
func (w *world) portable() []cfn.Event {
	requests := map[string]bool{}
	for i := range w.events {
		e := &w.events[i]
		if requests[e.RequestID] || !strings.HasPrefix(e.StackID, "arn:aws:cloudformation:us-east-1:123456789012:stack/it/") {
			w.Errorf("a RequestId is repeated, or the StackId is misshapen: %+v", e)
		}
		requests[e.RequestID] = true
		e.RequestID, e.StackID, e.ResponseURL = "", "", ""
		delete(e.ResourceProperties, "ServiceTimeout")
		delete(e.OldResourceProperties, "ServiceTimeout")
	}
	const want = `{"List":["1000000","1.5",{"Text":"${a} \u003cb\u003e"}],"None":[],"On":"true"}`
	if deep, err := json.Marshal(w.events[0].ResourceProperties["Deep"]); err != nil || string(deep) != want {
		w.Errorf("nested properties arrive as %s (%v), want %s", deep, err, want)
	}
	return w.events
}

func TestInvokedDataFeedsAStackInTheSamePass(t *testing.T) {
	run(t, "invoke", func(w *world) {
		w.AWS.SetFunction(function, echo)
		w.Write("app.yaml", "Parameters: {Size: {Type: String}}\nResources: {Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Ref Size}}}")
		ids := map[string]bool{}
		for size, action := range []store.Action{store.Create, store.Update} {
			want := strings.Repeat("7", size+1)
			w.Config(`custom_resource "it" {
  mode                = "invoke"
  service_token       = "` + function + `"
  resource_properties = { Sizes = { Large = ` + want + ` } }
}
stack "app" {
  template   = "app.yaml"
  parameters = { Size = custom_resource.it.data.Sizes.Large }
}`)
			w.Apply().Want("stack.app", reconcile.Converged, action)
			if got := w.Stack("app").Parameters["Size"]; got != want {
				w.Fatalf("Size is %q, want %q", got, want)
			}
			ids[w.Records(address)[0].Values.Fields["id"].Text()] = true
		}
		if len(ids) != 1 || ids[""] {
			w.Errorf("the ids are %v, want one", ids)
		}
		w.Destroy().Want(address, reconcile.Converged, store.Delete)
	})
}

func TestSilentProviderFailsAtItsTimeout(t *testing.T) {
	for _, mode := range []string{"stack", "direct", "invoke"} {
		for _, action := range []store.Action{store.Create, store.Update} {
			run(t, mode, func(w *world) {
				if action == store.Update {
					if mode == "invoke" {
						w.AWS.SetFunction(function, echo)
					}
					w.declare(function, "a", "1")
					w.Apply().Want(address, reconcile.Converged, store.Create)
				}
				w.AWS.SetFunction(function, func(context.Context, []byte) ([]byte, error) {
					<-w.Context().Done()
					return nil, nil
				})
				w.declare(function, "a", "2")
				start := time.Now()
				w.Apply().Want(address, reconcile.Failed, action, `mode = "invoke"`)
				if took := time.Since(start); took < 5*time.Minute || took > 7*time.Minute {
					w.Errorf("it took %s, want about 5m", took)
				}
				if action == store.Update && mode != "invoke" {
					w.holds("a", "1")
				}
			})
		}
	}
}

func TestInvokedProviderGetsNoDeleteAfterItsReturn(t *testing.T) {
	run(t, "invoke", func(w *world) {
		var log []string
		failDelete := true
		for name, arn := range map[string]string{"p1": function, "p2": function + "2"} {
			w.AWS.SetFunction(arn, func(_ context.Context, payload []byte) ([]byte, error) {
				var e struct{ RequestType string }
				w.Must(json.Unmarshal(payload, &e))
				log = append(log, name+" "+e.RequestType)
				if e.RequestType == "Delete" && failDelete {
					failDelete = false
					return []byte(`{"Status":"FAILED","Reason":"in use"}`), nil
				}
				return []byte(`{"Status":"SUCCESS"}`), nil
			})
		}
		for _, token := range []string{function, function + "2", function} {
			w.declare(token, "a", "1")
			w.Apply()
		}
		if all := strings.Join(log, ", "); all != "p1 Create, p2 Create, p1 Delete, p1 Create, p2 Delete" {
			w.Error(all)
		}
	})
}
