package reconcile_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// moment has a pass call do when it comes to one point on its way to writing stack.b.
type moment func(pass *reconcile.Pass, do func())

func afterTheSurvey(pass *reconcile.Pass, do func()) { pass.OnSurveyed = do }

func whilePreparing(pass *reconcile.Pass, do func()) {
	i := slices.IndexFunc(pass.Nodes, func(n reconcile.Node) bool { return n.Address == "stack.b" })
	editObservations(&pass.Nodes[i], func(obs *reconcile.Observation) {
		prepare := obs.Prepare
		obs.Prepare = func(ctx context.Context, change reconcile.Change) (json.RawMessage, error) {
			do()
			return prepare(ctx, change)
		}
	})
}

func beforeTheSend(pass *reconcile.Pass, do func()) {
	pass.Kinds["stack"] = watchedKind{pass.Kinds["stack"], func(*reconcile.Job) error { do(); return nil }}
}

var moments = map[string]moment{"after the survey": afterTheSurvey, "while preparing": whilePreparing, "before the send": beforeTheSend}

// applyWithRival starts rival at the moment, and gives it this long before the pass goes on.
func applyWithRival(w *passtest.World, at moment, lead time.Duration, rival func()) passtest.Results {
	var running sync.WaitGroup
	defer running.Wait()
	return w.Pass(func(e *reconcile.Engine, ctx context.Context, pass reconcile.Pass) ([]reconcile.Result, error) {
		at(&pass, sync.OnceFunc(func() {
			running.Go(rival)
			time.Sleep(lead)
		}))
		return e.Apply(ctx, pass)
	}, reconcile.Pass{})
}

func TestPauseStopsAWriteUpToItsSend(t *testing.T) {
	for name, at := range moments {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(block("b"))
				publish(w, "1", "b")
				w.Apply()
				key := w.Records()[0].Key
				pause := func(on bool) { w.Must(w.State().Steer(w.Context(), key, func(c *store.Control) { c.Paused = on })) }
				publish(w, "2", "b")
				results := applyWithRival(w, at, time.Second, func() { pause(true) })
				w.Writes()
				results.Want("stack.b", reconcile.Paused, "update")
				pause(false)
				wantAllConverged(w)
				wantEditions(w, "b", "1", "2")
			})
		})
	}
}

func TestLostLeaseStopsTheSend(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.CreateBucket("state", awsfake.Bucket{})
		state, err := store.Open(w.Context(), store.Options{
			Path: "s3://state/prod", Key: passtest.Key, AWS: func(context.Context) (aws.Config, error) { return w.AWS.Config(), nil },
		})
		w.Must(err)
		w.Config(block("b"))
		publish(w, "1", "b")
		taken := false
		results := w.Pass(func(_ *reconcile.Engine, ctx context.Context, pass reconcile.Pass) ([]reconcile.Result, error) {
			beforeTheSend(&pass, func() {
				for _, key := range w.AWS.Keys("state") {
					if strings.HasPrefix(key, "prod/locks/") {
						w.AWS.PutObject("state", key, []byte("another process\n"))
						taken = true
					}
				}
				time.Sleep(20 * time.Second)
			})
			return reconcile.New(state, 0).Apply(ctx, pass)
		}, reconcile.Pass{})
		if w.Writes(); !taken || resultFor(results.All, "stack.b").Status == converged {
			w.Fatalf("the lease was taken: %t; the results are %+v", taken, results.All)
		}
	})
}

func TestAncestorThatChangesMeanwhileStopsTheWrite(t *testing.T) {
	applyA := func(w *passtest.World, template string, arguments ...string) {
		w.Config(block("a", arguments...))
		w.Put("a.yaml", template)
		w.Pass(apply, byAddress("stack.a"))
	}
	changes := map[string]func(*passtest.World){
		"paused":      func(w *passtest.World) { pauseA(w, true) },
		"held":        func(w *passtest.World) { applyA(w, topic("3", ""), `hold = ["all"]`) },
		"failed":      func(w *passtest.World) { applyA(w, topic("3", "boom")) },
		"rolled back": func(w *passtest.World) { w.Rollback("stack.a") },
		"in progress": func(w *passtest.World) { w.AWS.SetOperationTime(20 * time.Minute); applyA(w, topic("3", "")) },
	}
	for edge, config := range map[string]string{
		"depends_on":  block("b", "depends_on = [stack.a]"),
		"output":      block("b", uses("a")),
		"grandparent": block("mid", uses("a")) + block("b", uses("mid")),
	} {
		for change, rival := range changes {
			for name, at := range moments {
				t.Run(edge+"/"+change+"/"+name, func(t *testing.T) {
					passtest.Run(t, func(w *passtest.World) {
						w.Config(block("a") + config)
						publish(w, "1", "a", "mid", "b")
						w.Apply()
						publish(w, "2", "a")
						w.Apply()
						publish(w, "2", "b")
						results := applyWithRival(w, at, 4*time.Minute, func() { rival(w) })
						wantEditions(w, "b", "1")
						results.Want("stack.b", blocked, resultFor(results.All, "stack.b").Action, "stack.a is "+change)
					})
				})
			}
		}
	}
}

func TestRollbackMadeMeanwhileWins(t *testing.T) {
	// Once the request is in the journal, a rollback waits for its end.
	for _, name := range []string{"after the survey", "while preparing"} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(block("b"))
				for _, e := range []string{"1", "2"} {
					publish(w, e, "b")
					w.Apply()
				}
				publish(w, "3", "b")
				applyWithRival(w, moments[name], 4*time.Minute, func() { w.Rollback("stack.b") })
				wantAllConverged(w)
				wantEditions(w, "b", "1", "2", "1")
			})
		})
	}
}
