package reconcile_test

import (
	"testing"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func TestYesterdaysConfigStandsDown(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a", "gone", "same", "new")
		daemon := func(config string) func() passtest.Results {
			tenure := &reconcile.Tenure{}
			return func() passtest.Results {
				w.Config(config)
				return w.Pass(apply, reconcile.Pass{Unattended: true, Tenure: tenure})
			}
		}
		yesterday := block("a") + block("gone") + block("same")
		old, today := daemon(yesterday), daemon(block("a", `tags = { v = "2" }`)+block("same")+block("new"))
		old()
		today()
		prune(w)

		publish(w, "2", "same")
		results := old()
		results.Want("stack.a", reconcile.Paused, "update", "standing down")
		results.Want("stack.gone", reconcile.Paused, "create", "standing down")
		if wantCalled(w, "UpdateStack", "same"); len(results.All) != 3 {
			w.Fatalf("it took today's stack for an orphan: %+v", results.All)
		}
		// That write was by the author which today's daemon found there.
		publish(w, "3", "same")
		today().Want("stack.same", converged, "update")
		daemon(yesterday)().Want("stack.gone", converged, "create")
	})
}
