package stack_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func TestFailedForcedUpdateFailsItsPass(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, `ignore = ["*child.yaml"]`)
		w.Put("child.yaml", queue(1, ""))
		w.Put("app.yaml", nesting("child.yaml"))
		w.Apply().Want(app, converged, "create")
		w.Put("child.yaml", queue(2, "boom"))
		if r := w.Force().Want(app, failed, "update", "boom"); r.Err == nil {
			w.Fatal("there is no error")
		}
		wantIdle(w)
	})
}

func TestApprovalReleasesAForcedUpdateOnce(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w)
		configure(w, `hold = ["all"]`)
		w.Force().Want(app, reconcile.Held, "update", "--force")
		w.Approve(app)
		w.Apply().Want(app, converged, "update", "--force")
		w.Writes("UpdateStack")
		wantIdle(w)
	})
}

func TestApprovalCoversOnlyTheSettingsShown(t *testing.T) {
	const all = `hold = ["all"]`
	for _, later := range [][]string{{policy("Allow"), "termination_protection = true"}, {policy("Deny")}} {
		passtest.Run(t, func(w *passtest.World) {
			created(w)
			configure(w, all, policy("Deny"), "termination_protection = true")
			w.Apply().Want(app, reconcile.Held, "update", "stack_policy")
			w.Approve(app)
			configure(w, append(later, all)...)
			w.Apply().Want(app, reconcile.Held, "update")
			w.Writes()
			w.Approve(app)
			w.Apply().Want(app, converged, "update")
		})
	}
}

func TestRollbackOutlivesARefusedDestroy(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, "termination_protection = true")
		w.Put("app.yaml", queue(2, ""))
		w.Apply().Want(app, converged, "update")
		w.Rollback(app).Want(app, converged, "update")
		w.Destroy().Want(app, failed, "delete", "termination_protection")
		wantIdle(w)
		wantProperty(w, "Delay", "1")
	})
}

func TestRollbackGoesBackToWhatWasKept(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: queue(0, ""), Parameters: map[string]string{"Key": "api-key-123", "Size": "large"}}))
		configure(w)
		w.Put("app.yaml", queue(1, ""))
		w.Apply().Want(app, converged, "update")
		configure(w, `parameters = { Key = "api-key-456", Size = "huge", Unused = "b" }`)
		w.Apply().Want(app, converged, "update")
		w.Rollback(app).Want(app, converged, "update")
		if diff := cmp.Diff(map[string]string{"Key": "api-key-456", "Size": "large", "Unused": "a"}, w.Stack("app").Parameters); diff != "" {
			w.Error(diff)
		}
		wantIdle(w)
	})
}

func TestStackThatWasOnlyLookedAtIsNotDeleted(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: withTable}))
		configure(w)
		w.Put("app.yaml", topicOnly)
		w.Apply().Want(app, reconcile.Held, "update", "remove Table")
		w.Config("")
		w.Pass((*reconcile.Engine).Apply, reconcile.Pass{Prune: func([]reconcile.Result) error { return nil }}).Want(app, converged, "none", "left running")
		if w.Writes(); len(w.Records()) > 0 {
			w.Error("its record is left")
		}
	})
}

func TestContentThatNeverSettlesIsAnError(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w)
		w.AWS.SetHooks(func(c awsfake.Call) error {
			w.Put("app.yaml", queue(1, "")+"# generated at "+c.Time.String())
			return nil
		}, nil)
		time.Sleep(time.Second)
		w.Pass((*reconcile.Engine).Apply, reconcile.Pass{Settle: 5 * time.Second}).Want(app, failed, "update", "not stood still")
		w.Writes()
	})
}

func TestRollbackKeepsAValueThatBecameTheDefault(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: queue(0, ""), Parameters: map[string]string{"Size": "large"}}))
		configure(w)
		w.Put("app.yaml", queue(1, ""))
		w.Apply().Want(app, converged, "update")
		w.Put("app.yaml", strings.Replace(queue(2, ""), "Default: small", "Default: large", 1))
		w.Apply().Want(app, converged, "update")
		wantProperty(w, "Size", "large")
		w.Rollback(app).Want(app, converged, "update")
		wantProperty(w, "Size", "large")
	})
}

func TestForceIsNotSpentOnAnEarlierOperation(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, `ignore = ["*child.yaml"]`)
		w.Put("child.yaml", queue(1, ""))
		w.Put("app.yaml", nesting("child.yaml"))
		ctx, cancel := context.WithTimeout(w.Context(), 20*time.Second)
		defer cancel()
		_, _ = w.Try(ctx, (*reconcile.Engine).Apply, reconcile.Pass{})
		w.AWS.Wait()
		w.Put("child.yaml", queue(2, ""))
		w.Force()
		w.Writes("UpdateStack")
	})
}

func TestMaxFailuresCountsForcedUpdates(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, `ignore = ["*child.yaml"]`, "count = 4", "max_failures = 1")
		w.Put("child.yaml", queue(1, ""))
		w.Put("app.yaml", nesting("child.yaml"))
		w.Apply()
		w.Put("child.yaml", queue(2, "boom"))
		w.Force()
		w.Writes("UpdateStack")
	})
}
