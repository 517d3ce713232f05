package reconcile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

// trading is a template with these imports and exports, each list split at spaces.
// An export written NAME=VALUE has that value. Out is an output that stays.
func trading(imports, exports string) string {
	text := fmt.Sprintf("Parameters:\n  In: {Type: String, Default: x}\nResources:\n  T:\n    Type: AWS::SNS::Topic\n    Properties:\n      In: !Ref In\n      Offers: %q\n", exports)
	for _, name := range strings.Fields(imports) {
		text += fmt.Sprintf("      %s: !ImportValue %[1]s\n", name)
	}
	text += "Outputs:\n  Out: {Value: out}\n"
	for _, export := range strings.Fields(exports) {
		name, value, _ := strings.Cut(export, "=")
		text += fmt.Sprintf("  %s: {Value: v%s, Export: {Name: %[1]s}}\n", name, value)
	}
	return text
}

var otherEdges = map[string]string{"import alone": "", "depends_on": "depends_on = [stack.vpc]", "output": uses("vpc")}

// eachDrop deploys vpc and app, and gives the test the templates of a release in which app lets go of an export.
func eachDrop(t *testing.T, test func(w *passtest.World, vpc, app string)) {
	for drop, c := range map[string]struct{ exports, imports string }{
		"another import stays": {"A", "A"},
		"no import stays":      {"A", ""},
		"its value changes":    {"A B=2", "A"},
		"an export is added":   {"A C", "A"},
	} {
		for edge, argument := range otherEdges {
			t.Run(drop+"/"+edge, func(t *testing.T) {
				passtest.Run(t, func(w *passtest.World) {
					w.Config(block("vpc") + block("app", argument))
					w.Put("vpc.yaml", trading("", "A B"))
					w.Put("app.yaml", trading("A B", ""))
					wantAllConverged(w)
					test(w, trading("", c.exports), trading(c.imports, ""))
				})
			})
		}
	}
}

func TestImporterLetsGoFirst(t *testing.T) {
	eachDrop(t, func(w *passtest.World, vpc, app string) {
		w.Put("vpc.yaml", vpc)
		w.Put("app.yaml", app)
		answers{"stack.vpc": {status: reconcile.Pending}, "stack.app": {status: reconcile.Pending}}.check(w, "plan", w.Plan().All)
		if strings.Contains(vpc, "v2") { // a new value shows only when AWS refuses it
			w.Apply().Want("stack.vpc", reconcile.Failed, "update")
			w.Writes("UpdateStack")
		}
		results := w.Apply()
		wantCalled(w, "UpdateStack", "app", "vpc")
		results.Want("stack.vpc", converged, "update")
		results.Want("stack.app", converged, "update")
		wantAllConverged(w)
	})
}

func TestImporterLetsGoOfAnExporterThatHasFailed(t *testing.T) {
	eachDrop(t, func(w *passtest.World, vpc, app string) {
		w.Put("vpc.yaml", vpc)
		if r := resultFor(w.Apply().All, "stack.vpc"); r.Status == converged {
			w.Fatal("an export that is in use has gone")
		}
		w.Put("app.yaml", app)
		w.Apply().Want("stack.app", converged, "update")
		time.Sleep(6 * time.Minute)
		wantAllConverged(w)
	})
}

func TestImporterLetsGoInANarrowedPass(t *testing.T) {
	eachDrop(t, func(w *passtest.World, vpc, app string) {
		w.Put("vpc.yaml", vpc)
		w.Apply()
		w.Writes("UpdateStack")
		w.Put("app.yaml", app)
		w.Pass(apply, hookFor("app.yaml")).Want("stack.app", converged, "update")
		wantCalled(w, "UpdateStack", "app")
	})
}

func TestImportersLetGoInOrder(t *testing.T) {
	type templates map[string]string
	for name, c := range map[string]struct{ before, after templates }{
		"chain": {
			templates{"vpc": trading("", "A B"), "mid": trading("A B", "C D"), "app": trading("C D", "")},
			templates{"vpc": trading("", "A"), "mid": trading("A", "C"), "app": trading("C", "")},
		},
		"two importers": {
			templates{"vpc": trading("", "A B"), "mid": trading("A B", ""), "app": trading("A B", "")},
			templates{"vpc": trading("", "A"), "mid": trading("A", ""), "app": trading("", "")},
		},
		"also through a third stack": {
			templates{"vpc": trading("", "A B"), "mid": trading("A", "C"), "app": trading("B C", "")},
			templates{"vpc": trading("", "A"), "mid": trading("A", "C"), "app": trading("C", "")},
		},
		"another needs a new export": {
			templates{"vpc": trading("", "A B"), "mid": trading("A", ""), "app": trading("A B", "")},
			templates{"vpc": trading("", "A C"), "mid": trading("A C", ""), "app": trading("A", "")},
		},
		"it moves to another exporter": {
			templates{"vpc": trading("", "A B"), "mid": trading("", ""), "app": trading("A B", "")},
			templates{"vpc": trading("", "A"), "mid": trading("", "C"), "app": trading("A C", "")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(block("vpc") + block("mid") + block("app"))
				for _, release := range []templates{c.before, c.after} {
					for name, text := range release {
						w.Put(name+".yaml", text)
					}
					wantAllConverged(w)
				}
			})
		})
	}
}

func TestImporterThatNeedsSomethingNewDoesNotGoFirst(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("vpc") + block("app"))
		w.Put("vpc.yaml", trading("", "A B"))
		w.Put("app.yaml", trading("A B", ""))
		w.Apply()
		w.Put("vpc.yaml", trading("", "A C"))
		w.Put("app.yaml", trading("A C", ""))
		if r := resultFor(w.Apply().All, "stack.app"); r.Status != blocked || len(w.AWS.Operations("app")) != 1 {
			w.Fatalf("it is %s after updates of %v", r.Status, called(w, "UpdateStack"))
		}
		// No order suits that release, so its publisher keeps the old export for one more.
		w.Put("vpc.yaml", trading("", "A B C"))
		wantAllConverged(w)
	})
}

func TestPausedExporterStillStopsItsImporter(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a") + block("app"))
		w.Put("a.yaml", trading("", "A B"))
		w.Put("app.yaml", trading("A B", ""))
		w.Apply()
		pauseA(w, true)
		w.Put("a.yaml", trading("", "A"))
		w.Put("app.yaml", trading("A", ""))
		w.Apply().Want("stack.app", blocked, "update", "stack.a is paused")
		w.Writes()
		pauseA(w, false)
		wantAllConverged(w)
	})
}
