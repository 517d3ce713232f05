package stackset_test

import (
	"testing"
	"time"

	"github.com/restack/restack/internal/passtest"
)

func TestTimeoutStopsTheOperationAndIsRetried(t *testing.T) {
	scenario(t, twoAccounts+"\ncancel_on_timeout = true\ntimeouts = { update = \"2m\" }", func(w *passtest.World) {
		w.AWS.SetOperationTime(15 * time.Minute)
		w.Put("app.yaml", topic(2))
		w.ApplyFor(time.Minute)
		w.ApplyFor(90 * time.Second)
		w.Writes("StopStackSetOperation")
		w.Apply().Want(app, failed, "update", "the timeout of 2m0s passed, so the update was stopped", "tried again after")
		w.AWS.SetOperationTime(time.Minute)
		time.Sleep(5 * time.Minute)
		w.Apply().Want(app, converged, "update")
		wantDeployed(w, 2, inEast(a, b)...)
	})
}
