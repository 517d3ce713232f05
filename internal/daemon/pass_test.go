package daemon

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func TestNodeWithoutAResultIsNotForgotten(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, chain)
		// Every second pass has no result for most nodes, as when they are still being read.
		var passes atomic.Int32
		apply := func(e *reconcile.Engine, ctx context.Context, p reconcile.Pass) ([]reconcile.Result, error) {
			if passes.Add(1)%2 == 0 {
				p.Addresses = []string{"stack.other"}
			}
			return e.Apply(ctx, p)
		}
		s := launch(w, Options{Interval: time.Minute, Apply: apply})
		elapse(10 * time.Minute)
		s.logged("address=stack.app status=converged", 1)
	})
}
