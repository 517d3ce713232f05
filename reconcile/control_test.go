package reconcile_test

import (
	"slices"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

func pauseA(w *passtest.World, on bool) {
	key := store.Key{Kind: "stack", Account: awsfake.DefaultAccount, Region: awsfake.DefaultRegion, Name: "a"}
	w.Must(w.State().Steer(w.Context(), key, func(c *store.Control) { c.Paused = on }))
}

func TestPauseDuringAnUpdate(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a", "b", "c")
		w.Config(block("a") + block("b", uses("a")) + block("c", uses("b")))
		w.Apply()
		publish(w, "2", "a", "c")
		time.AfterFunc(10*time.Second, func() {
			publish(w, "3", "a")
			pauseA(w, true)
		})
		results := w.Apply()
		results.Want("stack.a", reconcile.Paused, "update")
		results.Want("stack.b", converged, "none")
		results.Want("stack.c", blocked, "update", "stack.a is paused")
		wantCalled(w, "UpdateStack", "a")
		w.Force().Want("stack.a", reconcile.Paused, "update")
		w.Writes()
		pauseA(w, false)
		w.Apply()
		wantCalled(w, "UpdateStack", "a", "c")
	})
}

func TestOnlyAPersonCreatesWhatWasDestroyed(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a")
		w.Config(block("a"))
		w.Apply()
		w.Destroy()
		w.Pass(apply, reconcile.Pass{Unattended: true}).Want("stack.a", reconcile.Paused, "create", "destroyed by hand")
		w.Writes()
		w.Apply().Want("stack.a", converged, "create")
		publish(w, "2", "a")
		w.Pass(apply, reconcile.Pass{Unattended: true}).Want("stack.a", converged, "update")
	})
}

func TestRetiredPassStartsNothing(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a")
		w.Config(block("a"))
		w.Pass(apply, reconcile.Pass{Retired: func() bool { return true }}).Want("stack.a", blocked, "create")
		w.Writes()
	})
}

func TestPruneSparesWhatIsPaused(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a")
		w.Config(block("a"))
		w.Apply()
		pauseA(w, true)
		w.Config("")
		prune(w).Want("stack.a", reconcile.Orphaned, "none", "paused")
		w.Writes()
		pauseA(w, false)
		prune(w).Want("stack.a", converged, "delete")
	})
}

func TestPlanAndStatusShowWhatAPauseBlocks(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a", "b", "c")
		w.Config(block("a") + block("b", uses("a")) + block("c", uses("b")))
		w.Apply()
		pauseA(w, true)
		publish(w, "2", "c")
		w.Plan().Want("stack.c", blocked, "update", "stack.a is paused")
		snapshot, err := w.State().Snapshot(w.Context())
		w.Must(err)
		if notes := reconcile.Standing(snapshot, w.Records("stack.c")[0]).Notes; !slices.Equal(notes, []string{"its updates are blocked while stack.a is paused"}) {
			w.Fatal(notes)
		}
	})
}
