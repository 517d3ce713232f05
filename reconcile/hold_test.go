package reconcile_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const held = reconcile.Held

func TestApprovalIsForOneDigestAndOneStateOfTheStack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a", "b")
		w.Config(block("a", `hold = ["all"]`) + block("b", uses("a")))
		results := w.Apply()
		results.Want("stack.a", held, "create", "restack approve stack.a")
		results.Want("stack.b", blocked, "create", "stack.a is held")
		w.Approve("stack.a")
		w.Apply().Want("stack.b", converged, "create")

		publish(w, "2", "a")
		w.Force().Want("stack.a", held, "update")
		w.Approve("stack.a")
		w.Must(w.AWS.UpdateStack(awsfake.StackInput{Name: "a", Tags: map[string]string{"x": "y"}}))
		w.AWS.Wait()
		w.Apply().Want("stack.a", held, "update")
		w.Approve("stack.a")
		w.Apply().Want("stack.a", converged, "update")

		publish(w, "3", "a")
		w.Apply().Want("stack.a", held, "update")
		publish(w, "2", "a")
		w.Apply().Want("stack.a", converged, "none")
		if r := reconcile.Recorded(w.Records("stack.a")[0]); r.Status != converged {
			w.Fatalf("the record says %s", r.Status)
		}
	})
}

func TestRolledBackCanaryHoldsTheRestBack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		edition := func() string { return w.Stack("a").Resources["T"].Properties["Edition"] }
		publish(w, "good", "a")
		w.Config(block("a") + "stack \"rest\" {\n template = \"s3://src/a.yaml\"\n depends_on = [stack.a]\n}")
		w.Apply()
		publish(w, "bad", "a")
		w.Pass(apply, reconcile.Pass{Addresses: []string{"stack.a"}})
		pauseA(w, true)
		w.Rollback("stack.a").Want("stack.a", converged, "update")
		pauseA(w, false)
		w.Apply().Want("stack.rest", blocked, "update", "stack.a is rolled back")
		if w.Writes(); edition() != "good" {
			w.Fatalf("a runs %s", edition())
		}
		publish(w, "next", "a")
		w.Apply().Want("stack.rest", converged, "update")
		if w.Rollback("stack.a"); edition() != "good" {
			w.Fatalf("a second rollback went to %s", edition())
		}
	})
}

func TestStackThatRewritesItsInputIsHeld(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "0", "a")
		w.Config(block("a"))
		w.Apply()
		w.AWS.SetHooks(nil, func(c awsfake.Call) error {
			if c.Action == "UpdateStack" {
				publish(w, c.Token, "a")
			}
			return nil
		})
		publish(w, "1", "a")
		w.Apply().Want("stack.a", "pending", "update", "the next waits until")
		w.Writes("UpdateStack", "UpdateStack", "UpdateStack")
		time.Sleep(5 * time.Minute)
		w.Apply().Want("stack.a", held, "update", "may be rewriting")
		w.Writes("UpdateStack")
		w.Apply().Want("stack.a", held, "update")
		w.Writes()
	})
}

func TestHistoryKeepsTheLiveAndThePreviousRevision(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a"))
		for i := range 50 {
			w.Put("a.yaml", topic(fmt.Sprint(i), map[bool]string{true: "boom"}[i >= 25]))
			w.Apply()
		}
		rec := w.Records()[0]
		if len(rec.Revisions) != 20 || len(rec.History) != 20 || rec.History[1].Digest != rec.Applied.Digest || rec.History[0].Result != store.Succeeded {
			w.Fatalf("%d revisions, and the history %+v", len(rec.Revisions), rec.History)
		}
		w.Rollback("stack.a") // this ends the retries
		w.Rollback("stack.a")
		if got := w.Stack("a").Resources["T"].Properties["Edition"]; got != "23" {
			w.Fatalf("it went back to %s", got)
		}
	})
}
