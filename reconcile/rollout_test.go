package reconcile_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

func TestMaxFailures(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "fleet")
		w.Config(block("fleet", "count = 10", "max_failures = 2", "parameters = { In = count.index }"))
		start := time.Now()
		w.Apply()
		if took := time.Since(start); took > 3*time.Minute || len(called(w, "CreateStack")) != 10 {
			w.Fatalf("after the first success the rest should go at once, but it took %s", took)
		}
		w.Put("fleet.yaml", topic("2", "boom"))
		tally := map[reconcile.Status]int{}
		for _, r := range w.Apply().All {
			tally[r.Status]++
		}
		first := called(w, "UpdateStack")
		if len(first) != 2 || tally[failed] != 2 || tally[blocked] != 8 {
			w.Fatalf("updated %v; statuses %v", first, tally)
		}
		time.Sleep(6 * time.Minute)
		w.Apply()
		if again := called(w, "UpdateStack"); len(again) != 2 || !slices.Contains(first, again[0]) || !slices.Contains(first, again[1]) {
			w.Fatalf("a later pass updated %v, after %v", again, first)
		}
		publish(w, "3", "fleet")
		if w.Apply(); len(called(w, "UpdateStack")) != 10 {
			w.Fatalf("new content reached %v", called(w, "UpdateStack"))
		}
	})
}

func TestSecondUploadDoesNotSkipTheCanary(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config("stack \"canary\" {\n template = \"s3://src/fleet.yaml\"\n}\n" + block("fleet", "count = 6", "max_failures = 1", "depends_on = [stack.canary]"))
		publish(w, "1", "fleet")
		w.Apply()
		publish(w, "2", "fleet")
		var wg sync.WaitGroup
		wg.Go(func() { time.Sleep(160 * time.Second); w.Put("fleet.yaml", topic("3", "boom")) })
		rs := w.Apply()
		wg.Wait()
		for _, r := range rs.All {
			if r.Status == failed {
				w.Fatalf("%s failed on a release that the canary never saw", r.Address)
			}
		}
		w.Apply().Want("stack.canary", failed, "update")
		wantCalled(w, "UpdateStack", "canary")
	})
}

func TestMaxFailuresCountsWhatTimedOut(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("fleet", "count = 6", "max_failures = 1", `timeouts = { update = "10m" }`))
		publish(w, "1", "fleet")
		w.Apply()
		w.AWS.SetOperationTime(3 * time.Hour)
		w.Put("fleet.yaml", topic("2", "boom"))
		w.Apply()
		if got := called(w, "UpdateStack"); len(got) != 1 {
			w.Errorf("updated %v", got)
		}
	})
}

func TestMaxFailuresAcrossOverlappingRuns(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("fleet", "count = 6", "max_failures = 1"))
		publish(w, "1", "fleet")
		w.Apply()
		w.AWS.SetOperationTime(30 * time.Minute)
		w.Put("fleet.yaml", topic("2", "boom"))
		var wg sync.WaitGroup
		for range 6 {
			wg.Go(func() { _, _ = w.Try(w.Context(), apply, reconcile.Pass{}) })
			time.Sleep(5*time.Minute - time.Second)
		}
		wg.Wait()
		n := 0
		for _, rec := range w.Records() {
			if rec.Failure != nil {
				n++
			}
		}
		if n != 1 {
			w.Errorf("%d of 6 failed", n)
		}
	})
}

func TestMaxFailuresAfterAnInterruption(t *testing.T) {
	for fail, want := range map[string]int{"": 5, "boom": 0} {
		passtest.Run(t, func(w *passtest.World) {
			w.Config(block("fleet", "count = 6", "max_failures = 1"))
			publish(w, "1", "fleet")
			w.Apply()
			w.Put("fleet.yaml", topic("2", fail))
			ctx, cancel := context.WithTimeout(w.Context(), 20*time.Second)
			defer cancel()
			_, _ = w.Try(ctx, apply, reconcile.Pass{})
			if w.Apply(); len(called(w, "UpdateStack")) != want {
				w.Fatalf("with FakeFail %q the next pass updated %v", fail, called(w, "UpdateStack"))
			}
		})
	}
}

func TestPausedUnsentInstanceBlocksNoOther(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("fleet", "count = 3", "max_failures = 1"))
		publish(w, "1", "fleet")
		w.Apply()
		publish(w, "2", "fleet")
		w.AWS.SetHooks(func(c awsfake.Call) error {
			if c.Action == "UpdateStack" {
				return &awsfake.APIError{Status: 400, Code: "Throttling"}
			}
			return nil
		}, nil)
		w.Pass(apply, reconcile.Pass{Addresses: []string{"stack.fleet[0]"}})
		w.AWS.SetHooks(nil, nil)
		rec := w.Records("stack.fleet[0]")[0]
		w.Must(w.State().Steer(w.Context(), rec.Key, func(c *store.Control) { c.Paused = true }))
		w.Apply().Want("stack.fleet[1]", converged, "update")
	})
}

func TestFailureCountsWhileItIsOnRecord(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config("stack \"fleet\" {\n count = 2\n max_failures = 1\n template = \"s3://src/${count.index}.yaml\"\n}\n")
		publish(w, "1", "0", "1")
		w.Apply()
		w.Put("0.yaml", topic("2", "boom"))
		w.Apply().Want("stack.fleet[0]", failed, "update")
		w.Must(w.State().Steer(w.Context(), w.Records("stack.fleet[0]")[0].Key, func(c *store.Control) { c.Paused = true }))
		publish(w, "1", "0")
		w.Put("1.yaml", topic("2", "boom"))
		w.Apply().Want("stack.fleet[1]", blocked, "update", "max_failures")
	})
}
