package bundle_test

import (
	"context"
	"strings"
	"testing"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func TestRollbackResetsNoKeptSecret(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("app.yaml", "Parameters:\n  Word: {Type: String, NoEcho: true, Default: changeme}\n"+resources+topic("one"))
		seed(w, awsfake.StackInput{TemplateURL: src + "app.yaml", Parameters: map[string]string{"Word": "real-secret"}})
		configure(w, "s3://src/app.yaml")
		w.Apply().Want(app, converged, "none")
		w.Put("app.yaml", resources+topic("two"))
		w.Apply()
		_, err := w.Try(w.Context(), func(e *reconcile.Engine, ctx context.Context, p reconcile.Pass) ([]reconcile.Result, error) {
			return e.Rollback(ctx, p, "")
		}, reconcile.Pass{Addresses: []string{app}})
		if w.Writes(); err == nil || !strings.Contains(err.Error(), "parameter Word was a secret") {
			w.Fatal(err)
		}
	})
}

func TestLayoutOfRevisionZeroIsNoPartOfARollback(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		first := existing(w, false, artifacts)
		root := resources + function(zipInS3) + nest("Child", src+"child.yaml")
		w.Put("app.yaml", "# laid out anew\n"+root)
		configure(w, "s3://src/app.yaml", artifacts, tagged, `hold = ["all"]`)
		w.Apply().Want(app, reconcile.Held, "update")
		w.Put("fn.zip", "bad")
		configure(w, "s3://src/app.yaml", artifacts, tagged, "hold = []")
		w.Apply()
		w.Rollback(app)
		w.Put("app.yaml", root+"Description: unrelated\n")
		w.Apply()
		wantCode(w, "Fn", first)
	})
}

func TestCodeIsCopiedOnceThereIsABucket(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		first := existing(w, false)
		w.Apply()
		configure(w, "s3://src/app.yaml", tagged, "hold = []")
		w.Apply().Want(app, converged, "update")
		configure(w, "s3://src/app.yaml", artifacts, tagged, "hold = []")
		w.Apply().Want(app, converged, "none")
		w.Put("fn.zip", "code 2")
		w.Apply()
		w.Rollback(app).Want(app, converged, "update")
		wantCode(w, "Fn", first)
	})
}
