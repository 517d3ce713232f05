package stack_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

const (
	takesValue = "Parameters:\n  Value: {Type: String}\n"
	givesKey   = "Outputs:\n  Key: {Value: app.yaml}\n"
	usesKey    = "template = \"s3://src/app.yaml\"\nparameters = { Value = stack.base.outputs.Key }"
)

func belowBase(w *passtest.World, arguments, more string) {
	w.Config("stack \"base\" { template = \"s3://src/base.yaml\" }\nstack \"app\" {\n" + arguments + "\n}\n" + more)
}

// baseChanges deploys both stacks, and then gives the base a new template.
func baseChanges(w *passtest.World, arguments, more string) {
	w.Helper()
	belowBase(w, arguments, more)
	w.Put("base.yaml", topicOnly+givesKey)
	w.Put("app.yaml", takesValue+withTable)
	w.Apply().Want(app, converged, "create")
	w.Put("base.yaml", withTable+givesKey+"  New: {Value: x}\n")
}

func explained(w *passtest.World) passtest.Results {
	w.Helper()
	return w.Pass((*reconcile.Engine).Plan, reconcile.Pass{Preview: true, Diff: true})
}

func TestDependantIsPreviewedWithTodaysOutputs(t *testing.T) {
	for name, c := range map[string]struct{ arguments, more string }{
		"parameter": {arguments: usesKey},
		"template":  {arguments: "template = \"s3://src/${stack.base.outputs.Key}\"\nparameters = { Value = 1 }"},
		"source":    {"template = \"s3://src/app.yaml\"\nparameters = { Value = source.s.sha256 }", `source "s" { url = "s3://src/${stack.base.outputs.Key}" }`},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				baseChanges(w, c.arguments, c.more)
				w.Put("app.yaml", takesValue+topicOnly)
				all := explained(w).All
				r := all[slices.IndexFunc(all, func(r reconcile.Result) bool { return r.Address == app })]
				if len(r.Effects) != 1 || r.Effects[0].String() != "remove Table (AWS::DynamoDB::Table)" || len(r.Diffs) != 1 ||
					!strings.Contains(strings.Join(r.Notes, "\n"), "with today's outputs of stack.base") {
					w.Errorf("effects %v, %d diffs, notes %q", r.Effects, len(r.Diffs), r.Notes)
				}
				w.Writes()
			})
		})
	}
}

func TestDependantThatOnlyWaitsNeedsNoChangeSet(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		baseChanges(w, usesKey, "")
		explained(w).Want(app, pending, "unknown", "today's outputs of stack.base", "no change to any resource")
		wantPreviews(w, 1) // the base's
	})
}

func TestMissingPreviewIsExplained(t *testing.T) {
	for want, arrange := range map[string]func(*passtest.World){
		"no preview: it uses outputs of stack.base, which do not exist yet": func(w *passtest.World) {
			belowBase(w, usesKey, "")
			w.Put("base.yaml", topicOnly+givesKey)
			w.Put("app.yaml", takesValue+topicOnly)
		},
		"no diff: it uses outputs of stack.base": func(w *passtest.World) {
			belowBase(w, `template = "s3://src/${stack.base.outputs.Key}"`, "")
			w.Put("base.yaml", topicOnly+givesKey)
		},
		`has no output "New"`: func(w *passtest.World) {
			baseChanges(w, usesKey, "")
			belowBase(w, strings.Replace(usesKey, "Key", "New", 1), "")
		},
		"no preview: someone else's operation": func(w *passtest.World) {
			deployed(w, withTable)
			w.Must(w.AWS.UpdateStack(awsfake.StackInput{Name: "app", Template: database("mysql")}))
			w.Put("app.yaml", topicOnly)
		},
		"no diff or preview: an operation on it has not ended": func(w *passtest.World) {
			configure(w)
			w.Put("app.yaml", topicOnly)
			ctx, cancel := context.WithCancel(w.Context())
			defer cancel()
			w.AWS.SetHooks(nil, func(c awsfake.Call) error {
				if c.Action == "CreateStack" {
					cancel()
				}
				return nil
			})
			_, _ = w.Try(ctx, (*reconcile.Engine).Apply, reconcile.Pass{}) // it was cancelled
		},
		"no diff or preview: the values that it depends on": func(w *passtest.World) {
			baseChanges(w, usesKey, "")
			w.Put("base.yaml", "not a template")
		},
		"no preview: it cannot be deployed": func(w *passtest.World) {
			deployed(w, topicOnly)
			w.Put("app.yaml", takesValue+topicOnly)
		},
		"no preview: its template, parameters and tags stay": func(w *passtest.World) {
			deployed(w, topicOnly)
			configure(w, "termination_protection = true")
		},
	} {
		t.Run(want, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				arrange(w)
				plain, all := w.Plan().All, explained(w)
				was := plain[len(plain)-1]
				all.Want(app, was.Status, was.Action, append(was.Notes, want)...)
			})
		})
	}
}
