package stackset_test

import (
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func wantStoppedForGood(w *passtest.World) {
	w.Helper()
	time.Sleep(time.Hour)
	w.Apply().Want(app, failed, "update", "update was stopped", "not tried again")
	w.Writes()
	if instances := truth(w).Instances; instances[0].Template != topic(2) || instances[1].Template != topic(1) {
		w.Fatalf("only the first instance should have the new template: %+v", instances)
	}
	w.Force().Want(app, converged, "update")
	wantDeployed(w, 2, inEast(a, b)...)
}

func TestCancelStopsTheOperation(t *testing.T) {
	for name, stop := range map[string]func(*passtest.World){
		"followed": func(w *passtest.World) { w.ApplyWhile(5*time.Second, func() { w.Must(w.Cancel(app)) }) },
		"died": func(w *passtest.World) {
			w.ApplyFor(5 * time.Second)
			if w.Must(w.Cancel(app)); w.Records()[0].Pending != nil {
				w.Fatal("the outcome is not recorded")
			}
		},
		"console": func(w *passtest.World) {
			w.ApplyWhile(5*time.Second, func() {
				_, err := outsider(w).StopStackSetOperation(w.Context(),
					&cloudformation.StopStackSetOperationInput{StackSetName: new("app"), OperationId: &truth(w).Operations[1].ID})
				w.Must(err)
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, twoAccounts, func(w *passtest.World) {
				if err := w.Cancel(app); !errors.Is(err, reconcile.ErrNothingToCancel) {
					w.Fatalf("at rest, cancel gave %v", err)
				}
				w.Put("app.yaml", topic(2))
				stop(w)
				wantStoppedForGood(w)
			})
		})
	}
}

func TestCancelledAdditionIsNotRetried(t *testing.T) {
	scenario(t, list("accounts", a)+"\n"+list("regions", east), func(w *passtest.World) {
		configure(w, list("accounts", a, b, c), list("regions", east))
		w.ApplyWhile(5*time.Second, func() { w.Must(w.Cancel(app)) })
		time.Sleep(time.Hour)
		w.Apply().Want(app, failed, "update", "not tried again")
		w.Writes()
	})
}
