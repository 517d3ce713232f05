package bundle_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

func TestWholeSourceIsTheSameInAnotherCheckout(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("app.yaml", resources+topic("one"))
		checkout := func() {
			w.Write("site/index.html", "1")
			w.Config("source \"site\" { url = \"site\" }\nstack \"app\" {\n template = \"s3://src/app.yaml\"\n triggers = source.site\n}")
		}
		checkout()
		w.Apply().Want(app, converged, "create")
		other := w.TempDir()
		w.Must(os.Rename(filepath.Join(w.Dir, ".restack"), filepath.Join(other, ".restack")))
		w.Dir = other
		checkout()
		w.Apply().Want(app, converged, "none")
	})
}

func TestDeployZipsTheSameFromAnyDirectory(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.CreateBucket("art", awsfake.Bucket{})
		w.Config("")
		w.Write("proj/app.yaml", resources+function("src"))
		w.Write("proj/.restackignore", ".env\n")
		w.Write("proj/src/index.js", "1")
		w.Write("proj/src/.env", "TOKEN=hunter2")
		w.Write("home/x", "")
		for _, cwd := range []string{"proj", "home"} {
			r := w.Pass(deployStep(w, cwd), reconcile.Pass{}).All[0]
			o, _ := w.AWS.Object("art", "restack/sha256/"+content(w, r, "code").SHA256)
			if zip := string(o.Body); strings.Contains(zip, "hunter2") || !strings.Contains(zip, "index.js") {
				w.Errorf("run from %s, the uploaded zip is %q", cwd, zip)
			}
		}
	})
}

func deployStep(w *passtest.World, cwd string) passtest.Step {
	return func(e *reconcile.Engine, ctx context.Context, p reconcile.Pass) ([]reconcile.Result, error) {
		deploy := config.Deploy{Name: "app", Template: filepath.Join(w.Dir, "proj/app.yaml"), ArtifactBucket: "art", Dir: filepath.Join(w.Dir, cwd)}
		pool := awsclient.NewPool(awsclient.Options{Base: new(w.AWS.Config())})
		return e.Apply(ctx, config.Wire(p, deploy, pool, trigger.Options{}))
	}
}

func TestHookMatchesALocationThatHoldsASecret(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.CreateBucket("art", awsfake.Bucket{})
		w.Config(`defaults { artifact_bucket = "art" }
stack "app" {
  template   = "s3://src/app.yaml"
  parameters = { DBUser = "orders" }
}
stack "other" {
  template   = "s3://src/app.yaml"
  parameters = { DBUser = "someone" }
}`)
		w.Put("app.yaml", "Parameters:\n  DBUser: {Type: String, NoEcho: true}\n"+resources+function("{S3Bucket: src, S3Key: orders/fn.zip}"))
		w.Put("orders/fn.zip", "code 1")
		w.Apply().Want(app, converged, "create")
		zip := w.Put("orders/fn.zip", "code 2")
		loc, _ := trigger.Parse("s3://src/orders/fn.zip", "/")
		hook := reconcile.Pass{Wait: true, Changed: func(l string) bool { return config.Concerns([]trigger.Location{loc}, l) }}
		w.Pass((*reconcile.Engine).Apply, hook).Want(app, converged, "update")
		wantCode(w, "Fn", zip)
	})
}

func TestReadmeOfARemoteTemplateIsNotNeeded(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "s3://src/app.yaml", artifacts)
		w.Put("app.yaml", "Metadata:\n  AWS::ServerlessRepo::Application: {Name: a, ReadmeUrl: README.md}\n"+resources+topic("one"))
		w.Apply().Want(app, converged, "create")
	})
}
