package stackset_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

// theirs is a set that someone else has deployed at edition 1.
func theirs(w *passtest.World) {
	name := aws.String("app")
	_, err := outsider(w).CreateStackSet(w.Context(), &cloudformation.CreateStackSetInput{
		StackSetName: name, TemplateBody: aws.String(topic(1)),
		Parameters: []types.Parameter{{ParameterKey: aws.String("Size"), ParameterValue: aws.String("large")}},
	})
	w.Must(err)
	_, err = outsider(w).CreateStackInstances(w.Context(), &cloudformation.CreateStackInstancesInput{StackSetName: name, Accounts: []string{a, b}, Regions: []string{east}})
	w.Must(err)
	w.AWS.Wait()
	w.Put("app.yaml", topic(1))
}

func TestMatchingSetIsAdoptedWithNoWrite(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		theirs(w)
		configure(w, twoAccounts, `parameters = { Size = "large" }`)
		w.Apply().Want(app, converged, "none", "adopted")
		w.Writes()
		wantDeployed(w, 1, inEast(a, b)...)
	})
}

func TestSetThatKeptAFailedTemplateDoesNotMatch(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		theirs(w)
		w.AWS.FailInstance(a, east, 1)
		_, err := outsider(w).UpdateStackSet(w.Context(), &cloudformation.UpdateStackSetInput{StackSetName: aws.String("app"), TemplateBody: aws.String(topic(2))})
		w.Must(err)
		w.AWS.Wait()
		configure(w, twoAccounts, "hold = []")
		w.Put("app.yaml", topic(2))
		w.Apply().Want(app, converged, "update", "first apply")
		wantDeployed(w, 2, inEast(a, b)...)
	})
}

func TestFirstUpdateOfASetIsShownAndRolledBack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		theirs(w)
		configure(w, twoAccounts, `parameters = { Size = "huge" }`)
		w.Put("app.yaml", topic(2))
		r := w.Pass((*reconcile.Engine).Plan, reconcile.Pass{Diff: true}).Want(app, pending, "update", "parameters.Size: large -> huge")
		if len(r.Diffs) != 1 || r.Diffs[0].Old != topic(1) {
			w.Errorf("got %+v", r.Diffs)
		}
		w.Apply().Want(app, converged, "update")
		w.Rollback(app).Want(app, converged, "update")
		wantDeployed(w, 1, inEast(a, b)...)
		if got := truth(w).Instances[0].Parameters["Size"]; got != "large" {
			w.Errorf("Size is %s", got)
		}
	})
}
