package reconcile_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func TestEveryCommandNamesMaxFailures(t *testing.T) {
	numbered := []string{"0", "1", "2", "3", "4"}
	for name, c := range map[string]struct {
		instances string
		keys      []string
		limit     int
		deployed  bool
	}{
		"update":               {"count = 3", numbered[:3], 1, true},
		"first create":         {"count = 3", numbered[:3], 1, false},
		"two may fail":         {"count = 5", numbered, 2, true},
		"two creates may fail": {"count = 5", numbered, 2, false},
		"for_each":             {`for_each = ["x", "y", "z"]`, []string{`"x"`, `"y"`, `"z"`}, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(block("fleet", c.instances, fmt.Sprint("max_failures = ", c.limit)))
				if publish(w, "1", "fleet"); c.deployed {
					w.Apply()
				}
				want, spared := answers{}, answers{}
				for i, key := range c.keys {
					address := "stack.fleet[" + key + "]"
					if want[address] = (answer{failed, "retry", ""}); i >= c.limit {
						want[address] = answer{blocked, "max_failures", ""}
						spared[address] = want[address]
					}
				}
				w.Put("fleet.yaml", topic("2", "boom"))
				wantAgreement(w, reconcile.Pass{}, want)

				last := "stack.fleet[" + c.keys[len(c.keys)-1] + "]"
				wantAgreement(w, byAddress(last), answers{last: want[last]})

				time.Sleep(6 * time.Minute)
				spared.check(w, "a plan once the retry is due", w.Plan().All)
				wantAgreement(w, reconcile.Pass{}, want)

				publish(w, "3", "fleet")
				wantAllConverged(w)
			})
		})
	}
}

func TestMaxFailuresEndsWithTheRelease(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("fleet", "count = 3", "max_failures = 1"))
		publish(w, "1", "fleet")
		w.Apply()
		w.Put("fleet.yaml", topic("2", "boom"))
		w.Apply()
		publish(w, "1", "fleet")
		wantAllConverged(w)
		wantEditions(w, "fleet-2", "1")
	})
}

func TestEveryCommandNamesTheSameCause(t *testing.T) {
	for name, c := range map[string]struct {
		cause func(*passtest.World)
		want  answer
	}{
		"paused": {func(w *passtest.World) { publish(w, "3", "a"); pauseA(w, true) }, answer{reconcile.Paused, "paused", ""}},
		"failed": {func(w *passtest.World) { w.Put("a.yaml", topic("3", "boom")) }, answer{failed, "retry", ""}},
		"held": {func(w *passtest.World) {
			publish(w, "3", "a")
			w.Config(block("a", `hold = ["all"]`) + block("b", "depends_on = [stack.a]"))
		}, answer{held, "hold", ""}},
		"rolled back": {func(w *passtest.World) {
			publish(w, "3", "a")
			w.Apply()
			w.Rollback("stack.a")
		}, answer{status: converged}},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(block("a") + block("b", "depends_on = [stack.a]"))
				for _, e := range []string{"1", "2"} {
					publish(w, e, "a", "b")
					w.Apply()
				}
				running := w.Records("stack.b")[0].Applied.Digest
				c.cause(w)
				publish(w, "3", "b")
				wantAgreement(w, reconcile.Pass{}, answers{"stack.a": c.want, "stack.b": {blocked, "dependency", "stack.a"}})

				since := resultFor(standings(w), "stack.b").Since
				time.Sleep(time.Minute)
				for command, results := range map[string][]reconcile.Result{"plan": w.Plan().All, "apply": w.Apply().All, "status": standings(w)} {
					if r := resultFor(results, "stack.b"); r.Running != running || r.Since.IsZero() || !r.Since.Equal(since) {
						w.Errorf("%s says that it runs %q and has waited since %s, want %q and %s", command, r.Running, r.Since, running, since)
					}
				}
			})
		})
	}
}

func TestStatusDropsACauseThatHasEnded(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a") + block("b", "depends_on = [stack.a]"))
		publish(w, "1", "a", "b")
		w.Apply()
		pauseA(w, true)
		publish(w, "2", "b")
		w.Apply()
		pauseA(w, false)
		want := answers{"stack.a": {status: converged}, "stack.b": {status: reconcile.Pending}}
		want.check(w, "status", standings(w))
		want.check(w, "plan", w.Plan().All)
	})
}

func TestSupersededConfigIsNamed(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a")
		daemon := reconcile.Pass{Unattended: true, Tenure: &reconcile.Tenure{}}
		w.Config(block("a"))
		w.Pass(apply, daemon)
		w.Config(block("a", `tags = { v = "2" }`))
		w.Apply()
		w.Config(block("a"))
		answers{"stack.a": {reconcile.Paused, "superseded", ""}}.check(w, "the daemon", w.Pass(apply, daemon).All)
		// The record is the newer config's, and nothing stops that one.
		answers{"stack.a": {status: converged}}.check(w, "status", standings(w))
	})
}
