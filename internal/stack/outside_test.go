package stack_test

import (
	"testing"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func TestAnotherStackOfTheSameNameIsNotConverged(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, `parameters = { Size = "large" }`)
		deleteOutside(w)
		w.Apply().Want(app, reconcile.Held, "create")
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: queue(99, "")}))
		w.Apply().Want(app, reconcile.Held, "update", "this is another")
		w.Approve(app)
		w.Apply().Want(app, converged, "update")
		wantProperty(w, "Delay", "1")
		wantIdle(w)
	})
}

func TestDeletedStackComesBackWithWhatItKept(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("v1.zip", "one")
		code, text := w.Put("v2.zip", "two"), function(`!Sub "${Version}.zip"`, "")
		w.AWS.CreateBucket("art", awsfake.Bucket{})
		configure(w, `artifact_bucket = "art"`)
		w.Put("app.yaml", text)
		w.Apply().Want(app, converged, "create")
		updateOutside(w, awsfake.StackInput{Parameters: map[string]string{"Version": "v2"}, Tags: map[string]string{"team": "red"}})
		w.Apply().Want(app, converged, "update")
		deleteOutside(w)
		w.Apply().Want(app, reconcile.Held, "create", "outside:")
		w.Approve(app)
		w.Apply().Want(app, converged, "create", "restores the earlier value of Version")
		if s := w.Stack("app"); s.Parameters["Version"] != "v2" || s.Resources["Fn"].CodeSHA256 != code.SHA256 {
			w.Fatalf("it came back as %v", s.Parameters)
		}
		wantIdle(w)
	})
}

func TestLostCodeOfADeletedStackIsNoNewRevision(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("v1.zip", "one")
		deployed(w, function("v1.zip", ""))
		deleteOutside(w)
		w.Apply().Want(app, reconcile.Held, "create")
		w.AWS.DeleteObject("src", "v1.zip")
		w.Apply().Want(app, failed, "none", "not found")
		w.Writes()
	})
}

func TestFixByHandOutlivesADoubtfulRollback(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("v1.zip", "one")
		deployed(w, function("v1.zip", ""))
		w.Put("app.yaml", function("v1.zip", "boom"))
		w.Apply().Want(app, failed, "update")
		updateOutside(w, awsfake.StackInput{Template: function("v1.zip", "") + "  Fix: {Type: AWS::SNS::Topic}\n"})
		w.Put("app.yaml", function("v1.zip", ""))
		w.Apply().Want(app, reconcile.Held, "update", "outside:")
		w.Writes()
	})
}

func TestUnsentUpdateIsJudgedAgainAfterAnOutsideOne(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, topicOnly)
		w.Put("app.yaml", topicOnly+"  U: {Type: AWS::SNS::Topic}\n")
		answer(w, "UpdateStack", &awsfake.APIError{Status: 400, Code: "Throttling", Message: "Rate exceeded"})
		w.Apply().Want(app, failed, "update", "The request is stored")
		w.AWS.SetHooks(nil, nil)
		updateOutside(w, awsfake.StackInput{Template: withTable})
		w.Apply().Want(app, reconcile.Held, "update", "remove Table")
		w.Writes()
	})
}

func TestOutputsWaitUntilTheirTemplateIsKnown(t *testing.T) {
	for _, status := range []string{"UPDATE_COMPLETE", "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "DELETE_FAILED"} {
		passtest.Run(t, func(w *passtest.World) {
			w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: queue(1, ""), Parameters: map[string]string{"Key": "api-key-123"}}))
			w.Must(w.AWS.ForceStatus("app", status))
			configure(w)
			w.Put("app.yaml", queue(1, ""))
			if v := w.Plan().All[0].Values.Outputs["Key"]; !v.Secret && v.Text() != "" {
				w.Errorf("in %s, a kept NoEcho value shows as %s", status, v.Text())
			}
		})
	}
}

func TestPruneLeavesAnotherStackOfTheSameName(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w)
		deleteOutside(w)
		w.Apply().Want(app, reconcile.Held, "create")
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: withTable}))
		w.Apply().Want(app, reconcile.Held, "update", "this is another")
		w.Config("")
		w.Pass((*reconcile.Engine).Apply, reconcile.Pass{Prune: func([]reconcile.Result) error { return nil }})
		w.Writes()
	})
}

func TestStackMadeAgainBetweenPassesIsAnother(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, policy("Deny"))
		deleteOutside(w)
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: queue(1, "")}))
		w.Apply().Want(app, reconcile.Held, "update", "this is another", "stack_policy")
	})
}
