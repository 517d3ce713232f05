package customres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

func TestOnlyANewProviderIsDestructive(t *testing.T) {
	run(t, "direct", func(w *world) {
		declare := func(token, name string, size int) {
			w.Config(fmt.Sprintf(`custom_resource "it" {
  mode                = "direct"
  service_token       = %q
  artifact_bucket     = "mail"
  hold                = ["stateful", "destructive", "iam"]
  resource_properties = { Name = %q, Size = %d }
}`, token, name, size))
		}
		w.AWS.SetFunction(function+"2", lambda.NewHandler(cfn.LambdaWrap(w.handle)).Invoke)
		declare(function, "a", 1)
		w.Apply().Want(address, reconcile.Converged, store.Create)
		declare(function, "a", 2)
		w.Apply().Want(address, reconcile.Converged, store.Update)
		w.saw("Create  1", "Update a 2<1")

		declare(function+"2", "b", 2)
		w.Apply().Want(address, reconcile.Held, store.Update, "destructive: replace it")
		w.saw()
		w.Approve(address)
		w.Apply().Want(address, reconcile.Converged, store.Update)
		w.saw("Create  2", "Delete a 2")
	})
}

func TestChangedWrapperIsAnOutsideChange(t *testing.T) {
	run(t, "stack", func(w *world) {
		w.declare(function, "a", "1")
		w.Apply().Want(address, reconcile.Converged, store.Create)
		change := func(in awsfake.StackInput) {
			in.Name = "it"
			w.Must(w.AWS.UpdateStack(in))
			w.AWS.Wait()
		}
		change(awsfake.StackInput{Tags: map[string]string{"team": "red"}})
		w.Apply().Want(address, reconcile.Converged, store.None)
		change(awsfake.StackInput{Template: strings.Replace(w.Stack("it").Template, `"Size":"1"`, `"Size":"2"`, 1)})
		for range 2 {
			w.Apply().Want(address, reconcile.Held, store.Update, "the wrapping stack")
		}
		w.Approve(address)
		w.Apply().Want(address, reconcile.Converged, store.Update)
		w.holds("a", "1")
		w.Apply().Want(address, reconcile.Converged, store.None)
	})
}

func TestChangeOfModeNeedsForce(t *testing.T) {
	run(t, "direct", func(w *world) {
		w.declare(function, "a", "1")
		w.Apply().Want(address, reconcile.Converged, store.Create)
		w.mode = "invoke"
		w.declare(function, "a", "1")
		w.Apply().Want(address, reconcile.Failed, store.Update, "use --force")
		w.saw("Create  1")
	})
}
