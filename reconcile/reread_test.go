package reconcile_test

import (
	"context"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

// A later check often hides the loss of an earlier one, so these tests also ask how far a write got.

// reaches starts rival at the moment, and reports whether the pass then came to the later one.
func reaches(w *passtest.World, at, later moment, rival func()) (reached bool) {
	applyWithRival(w, func(pass *reconcile.Pass, do func()) {
		later(pass, func() { reached = true })
		at(pass, do)
	}, time.Second, rival)
	return reached
}

func TestContentReplacedAfterTheSurveyIsNotSent(t *testing.T) {
	for name, config := range map[string]string{
		"template": block("b"),
		"source":   `source "build" { url = "s3://src/b.yaml" }` + "\n" + block("other", "parameters = { In = source.build.sha256 }"),
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(config)
				publish(w, "1", "b", "other")
				w.Apply()
				publish(w, "2", "b")
				applyWithRival(w, afterTheSurvey, time.Second, func() { publish(w, "1", "b") })
				w.Writes()
				wantAllConverged(w)
			})
		})
	}
}

func TestWriteThatARivalMadeAfterTheSurveyIsNotRepeated(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("b"))
		publish(w, "1", "b")
		w.Apply()
		publish(w, "2", "b")
		applyWithRival(w, afterTheSurvey, 4*time.Minute, func() { w.Apply() }).Want("stack.b", converged, "none")
		wantEditions(w, "b", "1", "2")
	})
}

func TestOutputThatChangesAfterTheSurveyIsReadAgain(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a") + block("b", uses("a")))
		publish(w, "1", "a", "b")
		w.Apply()
		publish(w, "2", "b")
		applyWithRival(w, afterTheSurvey, 4*time.Minute, func() {
			w.Config(block("a", `parameters = { In = "new" }`))
			w.Apply()
		})
		wantEditions(w, "b", "1", "2")
		w.Config(block("a", `parameters = { In = "new" }`) + block("b", uses("a")))
		w.Apply().Want("stack.b", converged, "none")
	})
}

func TestGrandparentPausedAfterTheSurveyStopsTheStaging(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a") + block("mid", uses("a")) + block("b", uses("mid")))
		publish(w, "1", "a", "mid", "b")
		w.Apply()
		publish(w, "2", "b")
		if reaches(w, afterTheSurvey, whilePreparing, func() { pauseA(w, true) }) {
			w.Error("the request was prepared")
		}
	})
}

func TestPauseWhilePreparingKeepsTheRequestFromItsKind(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a") + block("b", uses("a")))
		publish(w, "1", "a", "b")
		w.Apply()
		publish(w, "2", "b")
		if reaches(w, whilePreparing, beforeTheSend, func() { pauseA(w, true) }) {
			w.Error("the request was journaled and run")
		}
	})
}

func TestPassThatMeetsARollbackCarriesItOut(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("b"))
		for _, e := range []string{"1", "2"} {
			publish(w, e, "b")
			w.Apply()
		}
		publish(w, "3", "b")
		results := applyWithRival(w, whilePreparing, 4*time.Minute, func() { w.Rollback("stack.b") })
		results.Want("stack.b", converged, "update")
		wantEditions(w, "b", "1", "2", "1")
	})
}

func TestUnsentRequestIsJudgedAnewOnceTheStackHasMoved(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a", `hold = ["all"]`))
		for _, e := range []string{"1", "2"} {
			publish(w, e, "a")
			w.Apply()
			if w.Approve("stack.a"); e == "1" {
				w.Apply()
			}
		}
		leaveUnsent(w, "UpdateStack", w.Apply)
		w.Must(w.AWS.UpdateStack(awsfake.StackInput{Name: "a", Template: topic("by hand", "")}))
		w.AWS.Wait()
		w.Apply().Want("stack.a", held, "update")
		wantEditions(w, "a", "1", "by hand")
	})
}

// A stack notices by itself that it has moved. Other kinds say so only by their stamp.
func TestUnsentRequestIsAbandonedWhenItsStampOrSettingsMove(t *testing.T) {
	for name, move := range map[string]func(*reconcile.Observation){
		"stamp":    func(obs *reconcile.Observation) { obs.Stamp += " moved" },
		"settings": func(obs *reconcile.Observation) { obs.Settings += " moved" },
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				token := unsent["UpdateStack"](w)
				w.Pass(func(e *reconcile.Engine, ctx context.Context, pass reconcile.Pass) ([]reconcile.Result, error) {
					editObservations(&pass.Nodes[0], move)
					return e.Apply(ctx, pass)
				}, reconcile.Pass{}).Want("stack.a", converged, "update")
				if sent := sentTokens(w, "UpdateStack"); len(sent) != 1 || sent[0] == token {
					w.Fatalf("it sent %v, and the old request was %s", sent, token)
				}
			})
		})
	}
}
