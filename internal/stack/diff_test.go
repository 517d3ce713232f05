package stack_test

import (
	"testing"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func TestAdoptionIsComparedWithWhatIsDeployed(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: queue(1, "")}))
		configure(w)
		for delay, want := range map[int]int{1: 0, 2: 1} {
			w.Put("app.yaml", queue(delay, ""))
			diffs := w.Pass((*reconcile.Engine).Plan, reconcile.Pass{Diff: true}).All[0].Diffs
			if len(diffs) != want || want == 1 && diffs[0].Old != queue(1, "") {
				w.Errorf("got %+v", diffs)
			}
		}
	})
}
