package reconcile_test

import (
	"context"
	"testing"
	"time"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func edition(w *passtest.World, name string) string {
	return w.Stack(name).Resources["T"].Properties["Edition"]
}

func TestRollbackNeedsNothingOfItsDependencies(t *testing.T) {
	for _, how := range []string{"dependency failed", "dependency in flight"} {
		t.Run(how, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(block("a") + block("b", uses("a")))
				publish(w, "1", "a", "b")
				w.Apply()
				publish(w, "2", "b")
				w.Apply()
				publish(w, "3", "a", "b")
				if how == "dependency failed" {
					w.Put("a.yaml", topic("3", "boom"))
					w.Apply().Want("stack.b", blocked, "unknown")
					time.Sleep(6 * time.Minute)
				} else {
					ctx, cancel := context.WithTimeout(w.Context(), 20*time.Second)
					defer cancel()
					_, _ = w.Try(ctx, apply, reconcile.Pass{})
				}
				w.Rollback("stack.b").Want("stack.b", converged, "update")
				if got := edition(w, "b"); got != "1" {
					w.Errorf("rollback from 2 left b on edition %s; updated %v", got, called(w, "UpdateStack"))
				}
			})
		})
	}
}

func TestRollbackFinishesTheJournalFirst(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a"))
		for _, e := range []string{"1", "2"} {
			publish(w, e, "a")
			w.Apply()
		}
		publish(w, "3", "a")
		ctx, cancel := context.WithTimeout(w.Context(), 20*time.Second)
		defer cancel()
		_, _ = w.Try(ctx, apply, reconcile.Pass{})
		w.AWS.Wait()
		w.Rollback("stack.a").Want("stack.a", converged, "update")
		if got := edition(w, "a"); got != "2" {
			w.Errorf("rollback from 3 went to %s", got)
		}
	})
}

func TestRollbackHidesNoBrokenRelease(t *testing.T) {
	for _, how := range []string{"does not parse", "deleted"} {
		t.Run(how, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(block("a"))
				for _, e := range []string{"1", "2"} {
					publish(w, e, "a")
					w.Apply()
				}
				w.Rollback("stack.a")
				if w.Put("a.yaml", "Resources: [oops"); how == "deleted" {
					w.AWS.DeleteObject("src", "a.yaml")
				}
				rs := w.Pass(apply, hookFor("a.yaml"))
				rs.Want("stack.a", failed, "none", "a.yaml")
				w.Writes()
			})
		})
	}
}

func TestHeldRollbackGoesNoFurtherOnceApproved(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a"))
		for _, e := range []string{"1", "2", "3"} {
			publish(w, e, "a")
			w.Apply()
		}
		w.Config(block("a", `hold = ["all"]`))
		w.Rollback("stack.a").Want("stack.a", reconcile.Held, "update")
		w.Approve("stack.a")
		if r := w.Rollback("stack.a").Want("stack.a", converged, "update"); edition(w, "a") != "2" || !r.RolledBack {
			w.Fatalf("it runs edition %s; rolled back: %t", edition(w, "a"), r.RolledBack)
		}
	})
}
