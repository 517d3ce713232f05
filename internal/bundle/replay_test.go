package bundle_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

// release uploads a root, a child and a zip that all differ by name, and returns the zip.
func release(w *passtest.World, name string) awsfake.Object {
	w.Put("app.yaml", resources+topic(name)+nest("Child", src+"child.yaml")+function(zipInS3))
	w.Put("child.yaml", resources+topic(name))
	return w.Put("fn.zip", "code "+name)
}

func wantTopics(w *passtest.World, want string, ids ...string) {
	w.Helper()
	for _, id := range ids {
		if got := w.Stack("app").Resources[id].Properties["DisplayName"]; got != want {
			w.Fatalf("%s is %q, want %q", id, got, want)
		}
	}
}

func wantRefusal(w *passtest.World, texts ...string) {
	w.Helper()
	_, err := w.Try(w.Context(), rollBack, reconcile.Pass{Addresses: []string{app}})
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			w.Fatalf("got %v, want %q", err, text)
		}
	}
	w.Writes()
}

func rollBack(e *reconcile.Engine, ctx context.Context, p reconcile.Pass) ([]reconcile.Result, error) { //nolint:revive // a passtest.Step
	return e.Rollback(ctx, p, "")
}

func TestRollbackAfterUpstreamHasMoved(t *testing.T) {
	for argument, bucket := range map[string]awsfake.Bucket{artifacts: {}, "": {Versioned: true}} {
		for _, deleted := range []bool{false, true} {
			t.Run(fmt.Sprint(argument, deleted), func(t *testing.T) {
				passtest.Run(t, func(w *passtest.World) {
					w.AWS.CreateBucket("src", bucket)
					configure(w, "s3://src/app.yaml", argument, `tags = {"a.b" = "1"}`, `triggers = 1`, `capabilities = ["CAPABILITY_IAM"]`)
					zip := release(w, "one")
					first := w.Apply().Want(app, converged, "create")
					configure(w, "s3://src/app.yaml", argument, `tags = {c = "2"}`)
					release(w, "two")
					w.Apply().Want(app, converged, "update")
					if deleted {
						for _, key := range w.AWS.Keys("src") {
							w.AWS.DeleteObject("src", key)
						}
					}
					w.Rollback(app)
					wantTopics(w, "one", "T", "Child/T")
					wantCode(w, "Fn", zip)
					if got, tags := w.Records()[0].Applied.Digest, w.Stack("app").Tags; got != first.Digest || len(tags) != 1 || tags["a.b"] != "1" {
						w.Fatalf("digest %s, want %s; tags %v", got, first.Digest, tags)
					}
					w.Apply()
					w.Writes()
					release(w, "three")
					w.Apply().Want(app, converged, "update")
					wantTopics(w, "three", "T", "Child/T")
				})
			})
		}
	}
}

func TestRollbackOfUnpinnedChild(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "s3://src/app.yaml")
		zip := release(w, "one")
		w.Apply().Want(app, converged, "create")
		w.Put("child.yaml", resources+topic("two"))
		w.Apply().Want(app, converged, "update")
		wantRefusal(w, "s3://src/child.yaml no longer holds", "Set artifact_bucket")
		configure(w, "s3://src/app.yaml", artifacts)
		w.Put("fn.zip", "other code")
		wantRefusal(w, "s3://src/fn.zip no longer holds", "has no copy")
		w.Put("fn.zip", "code one")
		w.Rollback(app)
		wantTopics(w, "one", "Child/T")
		wantCode(w, "Fn", zip)
	})
}

func TestRollbackKeepsTheDeployedSecret(t *testing.T) {
	const head = "Parameters:\n  Word: {Type: String, NoEcho: true}\n  Size: {Type: String}\n" + resources
	for _, today := range []string{`, Word = "second-secret"`, ""} {
		passtest.Run(t, func(w *passtest.World) {
			w.Put("v1.yaml", head+topic("one"))
			configure(w, "s3://src/v1.yaml", `parameters = {Size = "1", Word = "first-secret"}`)
			w.Apply().Want(app, converged, "create")
			w.Put("v2.yaml", head+topic("two"))
			configure(w, "s3://src/v2.yaml", `parameters = {Size = "2", Word = "second-secret"}`)
			w.Apply().Want(app, converged, "update")
			w.AWS.DeleteObject("src", "v1.yaml")
			configure(w, "s3://src/v2.yaml", `parameters = {Size = "2"`+today+`}`)
			w.Rollback(app)
			wantTopics(w, "one", "T")
			if got := w.Stack("app").Parameters; got["Word"] != "second-secret" || got["Size"] != "1" {
				w.Fatalf("the parameters are %v", got)
			}
			w.Apply()
			w.Writes()
		})
	}
}

func TestDiff(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		want := func(diffs ...reconcile.Diff) {
			w.Helper()
			if got := w.Pass((*reconcile.Engine).Plan, reconcile.Pass{Diff: true}).All[0].Diffs; !slices.Equal(got, diffs) {
				w.Fatalf("got %q, want %q", got, diffs)
			}
		}
		configure(w, "s3://src/app.yaml")
		one, two, child := resources+nest("A", src+"a.yaml"), resources+nest("B", src+"b.yaml"), resources+topic("one")
		w.Put("app.yaml", one)
		w.Put("a.yaml", child)
		w.Put("b.yaml", child)
		want(reconcile.Diff{Name: "s3://src/app.yaml", New: one}, reconcile.Diff{Name: "s3://src/a.yaml", New: child})
		w.Apply().Want(app, converged, "create")
		want()
		w.Put("app.yaml", "\ufeff"+strings.ReplaceAll(two, "\n", "\r\n"))
		want(reconcile.Diff{Name: "s3://src/app.yaml", Old: one, New: two},
			reconcile.Diff{Name: "s3://src/b.yaml", New: child}, reconcile.Diff{Name: "s3://src/a.yaml", Old: child})
	})
}

func TestRollbackOfLocalFilesAndSSM(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "app.yaml", artifacts, `follow = ["nested", "code", "ssm"]`)
		var first string
		for _, name := range []string{"one", "two"} {
			w.AWS.PutParameter("/name", name, false)
			w.Write("app.yaml", resources+topic(`"{{resolve:ssm:/name}}"`)+nest("Child", "child.yaml"))
			w.Write("child.yaml", resources+topic(name)+function("fn.py"))
			w.Write("fn.py", name)
			w.Apply()
			first = cmp.Or(first, w.Stack("app").Resources["Child/Fn"].CodeSHA256)
		}
		wantTopics(w, "{{resolve:ssm:/name:2}}", "T")
		w.Rollback(app)
		wantTopics(w, "{{resolve:ssm:/name:1}}", "T")
		wantTopics(w, "one", "Child/T")
		if got := w.Stack("app").Resources["Child/Fn"].CodeSHA256; got == "" || got != first {
			w.Fatalf("the code is %q, want %q", got, first)
		}
	})
}

func TestRollbackOfStackSet(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		const set = "stack_set.app"
		var digests []string
		for _, name := range []string{"one", "two"} {
			w.Config(fmt.Sprintf("stack_set \"app\" {\ntemplate = \"s3://src/app.yaml\"\naccounts = [\"111111111111\"]\nregions = [\"us-east-1\"]\nexecution_role_name = %q\n}\n", name))
			w.Put("app.yaml", resources+topic(name))
			digests = append(digests, w.Apply().All[0].Digest)
		}
		w.Rollback(set).Want(set, converged, "update")
		if got, _ := w.AWS.StackSet("app"); got.Template != resources+topic("one") || w.Records()[0].Applied.Digest != digests[0] {
			w.Fatalf("got %+v", got)
		}
	})
}
