package stack_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

const (
	topicOnly = "Resources:\n  T: {Type: AWS::SNS::Topic}\n"
	withTable = topicOnly + "  Table: {Type: AWS::DynamoDB::Table}\n"
)

func nesting(key string) string {
	return topicOnly + "  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://src.s3.amazonaws.com/" + key + "'}}\n"
}

func database(engine string) string {
	return "Resources:\n  DB: {Type: AWS::RDS::DBInstance, Properties: {Engine: " + engine + "}}\n"
}

func deployed(w *passtest.World, text string) {
	w.Helper()
	configure(w)
	w.Put("app.yaml", text)
	w.Apply().Want(app, converged, "create")
	wantPreviews(w, 0)
}

// wantPreviews counts the last pass's change sets, and checks that none is left.
func wantPreviews(w *passtest.World, want int) {
	w.Helper()
	calls := slices.DeleteFunc(w.AWS.Calls(), func(c awsfake.Call) bool { return c.Action != "CreateChangeSet" })
	if left := w.AWS.ChangeSets("app"); len(calls) != want || len(left) > 0 {
		w.Fatalf("made %d change sets, want %d; left %v", len(calls), want, left)
	}
}

func answer(w *passtest.World, action string, err error) {
	w.AWS.SetHooks(func(c awsfake.Call) error {
		if c.Action == action {
			return err
		}
		return nil
	}, nil)
}

func TestPreviewHolds(t *testing.T) {
	for name, c := range map[string]struct{ from, to, engine, want string }{
		"removal":            {withTable, topicOnly, "mysql", "stateful: remove Table (AWS::DynamoDB::Table)"},
		"nested replacement": {nesting("db.yaml"), nesting("db.yaml"), "postgres", "stateful: replace Child/DB"},
		"nested removal":     {nesting("middle.yaml"), topicOnly, "mysql", "it has AWS::RDS::DBInstance"},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Put("db.yaml", database("mysql"))
				w.Put("middle.yaml", nesting("db.yaml"))
				deployed(w, c.from)
				w.AWS.SetFaults(awsfake.Faults{SmallPage: 1})
				w.Put("db.yaml", database(c.engine))
				w.Put("app.yaml", c.to)
				w.Apply().Want(app, reconcile.Held, "update", c.want)
				w.Writes()
				wantPreviews(w, 1)
				w.Approve(app)
				w.Apply().Want(app, converged, "update")
			})
		})
	}
}

func TestPreviewLetsThrough(t *testing.T) {
	for name, c := range map[string]struct {
		from, to string
		previews int
	}{
		"skipped":        {topicOnly + "  U: {Type: AWS::SNS::Topic}\n", topicOnly, 0},
		"empty":          {withTable, withTable + "Description: new\n", 1},
		"addition":       {topicOnly, withTable, 1},
		"harmless child": {nesting("plain.yaml") + "  Table: {Type: AWS::DynamoDB::Table}\n", withTable, 1},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Put("plain.yaml", topicOnly)
				deployed(w, c.from)
				w.Put("app.yaml", c.to)
				if r := w.Apply().All[0]; r.Status != converged {
					w.Fatalf("not applied: %+v", r)
				}
				wantPreviews(w, c.previews)
			})
		})
	}
}

func TestAdoptedStackIsPreviewed(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, withTable)
		w.LoseState()
		w.Put("app.yaml", topicOnly)
		if r := w.Apply().All[0]; r.Status != reconcile.Held {
			w.Fatalf("not held: %+v", r)
		}
	})
}

func TestFailedPreviewHoldsUnlessThrottled(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, topicOnly)
		w.Put("app.yaml", withTable)
		answer(w, "DescribeChangeSet", &awsfake.APIError{Status: 400, Code: "Throttling", Message: "Rate exceeded"})
		if r := w.Apply().All[0]; r.Status != failed {
			w.Fatalf("not failed: %+v", r)
		}
		w.Writes()
		wantPreviews(w, 1)
		answer(w, "DescribeChangeSet", &awsfake.APIError{Status: 403, Code: "AccessDenied", Message: "not for you"})
		w.Apply().Want(app, reconcile.Held, "update", "the preview failed", "not for you")
		wantPreviews(w, 1)
	})
}

func TestCancelledPreviewLeavesNothing(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, withTable)
		w.Put("app.yaml", topicOnly)
		w.AWS.SetOperationTime(20 * time.Second) // a change set takes a tenth, and cannot be deleted before
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		w.AWS.SetHooks(nil, func(c awsfake.Call) error {
			if c.Action == "CreateChangeSet" {
				cancel()
			}
			return nil
		})
		_, _ = w.Try(ctx, (*reconcile.Engine).Apply, reconcile.Pass{}) // it was cancelled
		w.Writes()
		wantPreviews(w, 1)
	})
}

func TestChangeSetGoesThoughItsResendIsRefused(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, withTable)
		w.Put("app.yaml", topicOnly)
		w.AWS.SetHooks(nil, func(c awsfake.Call) error {
			if c.Action == "CreateChangeSet" {
				return &awsfake.APIError{Status: 400, Code: "AlreadyExistsException"}
			}
			return nil
		})
		w.Apply()
		w.Writes()
		wantPreviews(w, 1)
	})
}

func TestAbandonedChangeSetIsSwept(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, withTable)
		w.Put("app.yaml", topicOnly)
		answer(w, "DeleteChangeSet", &awsfake.APIError{Status: 500, Code: "InternalFailure"})
		w.Apply()
		if left := w.AWS.ChangeSets("app"); len(left) != 1 {
			w.Fatalf("left %v, want one", left)
		}
		w.AWS.SetHooks(nil, nil)
		time.Sleep(2 * time.Hour) // simulated
		w.Apply().Want(app, reconcile.Held, "update")
		wantPreviews(w, 1)
	})
}

func TestFailedRollbackIsJudgedByTypes(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, withTable)
		w.Must(w.AWS.ForceStatus("app", "UPDATE_ROLLBACK_FAILED"))
		w.Put("app.yaml", topicOnly)
		w.Apply().Want(app, reconcile.Held, "update", "cannot be previewed")
		wantPreviews(w, 0)
		w.Approve(app)
		w.Apply().Want(app, converged, "update")
		w.Writes("ContinueUpdateRollback", "UpdateStack")
	})
}

func TestPreviewOfCreateLeavesNoStack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w)
		w.Put("app.yaml", withTable)
		r := w.Pass((*reconcile.Engine).Plan, reconcile.Pass{Preview: true}).Want(app, pending, "create")
		if len(r.Effects) != 2 || r.Effects[1].Action != "add" {
			w.Fatalf("effects are %v", r.Effects)
		}
		w.AWS.Wait()
		for _, s := range w.AWS.Stacks() {
			if s.Status != "DELETE_COMPLETE" || !strings.HasPrefix(s.Name, "app-") {
				w.Fatalf("stack %s is in %s", s.Name, s.Status)
			}
		}
	})
}
