package bundle_test

import (
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func TestUnreadableVersionWithNoRecord(t *testing.T) {
	for _, how := range []string{"adopted", "state lost, then an idle pass"} {
		t.Run(how, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.AWS.CreateBucket("src", awsfake.Bucket{Versioned: true, DenyVersions: true})
				configure(w, "s3://src/app.yaml")
				w.Put("app.yaml", resources+function(zipInS3))
				w.Put("fn.zip", "code 1")
				time.Sleep(time.Hour)
				if how == "adopted" {
					w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", TemplateURL: src + "app.yaml"}))
				} else {
					w.Apply().Want(app, converged, "create")
					w.LoseState()
					w.Apply().Want(app, converged, "none")
				}
				time.Sleep(time.Hour)
				w.Put("fn.zip", "code 2")
				w.Apply().Want(app, reconcile.Failed, "update", "fn.zip has changed")
				w.Writes()
			})
		})
	}
}

func TestChildUploadedAgainHidesNoCode(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		family(w)
		time.Sleep(time.Hour)
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", TemplateURL: src + "app.yaml"}))
		time.Sleep(time.Hour)
		family(w) // aws s3 cp --recursive: the same templates
		w.Put("fn.zip", "code 2")
		w.Apply().Want(app, reconcile.Failed, "update", "fn.zip has changed")
		w.Writes()
	})
}

func TestTurningAFunctionOnNeedsNoPin(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("app.yaml", "Parameters:\n  Worker: {Type: String}\nConditions:\n  Wanted: !Equals [!Ref Worker, enabled]\n"+
			resources+topic("one")+function(zipInS3)+"    Condition: Wanted\n")
		configure(w, "s3://src/app.yaml", `parameters = { Worker = "disabled" }`)
		w.Apply().Want(app, converged, "create")
		time.Sleep(time.Hour)
		w.Put("fn.zip", "code 1")
		configure(w, "s3://src/app.yaml", `parameters = { Worker = "enabled" }`)
		w.Apply().Want(app, converged, "update")
	})
}

func TestKeyFromADynamicReferenceIsWrittenOut(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "s3://src/app.yaml")
		w.Put("app.yaml", resources+function("{S3Bucket: src, S3Key: '{{resolve:ssm:/key}}'}"))
		w.Put("1.zip", "code 1")
		earlier := w.Put("0.zip", "code 0")
		time.Sleep(time.Hour)
		w.AWS.PutParameter("/key", "1.zip", false)
		w.Apply().Want(app, converged, "create")
		time.Sleep(time.Hour)
		w.AWS.PutParameter("/key", "0.zip", false) // back to the release before
		w.Apply().Want(app, converged, "update")
		wantCode(w, "Fn", earlier)
	})
}

func TestAdoptedChildWithANewKeyNeedsForceOnce(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "s3://src/app.yaml")
		w.Put("app.yaml", resources+nest("Child", src+"child.yaml"))
		w.Put("child.yaml", resources+function("{S3Bucket: src, S3Key: v1.zip}"))
		w.Put("v1.zip", "code 1")
		time.Sleep(time.Hour)
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", TemplateURL: src + "app.yaml"}))
		time.Sleep(time.Hour)
		w.Put("v2.zip", "code 2")
		w.Put("child.yaml", resources+function("{S3Bucket: src, S3Key: v2.zip}"))
		w.Apply().Want(app, reconcile.Failed, "update", "use --force")
		w.Force().Want(app, converged, "update")
		time.Sleep(time.Hour)
		w.Put("v3.zip", "code 3")
		w.Put("child.yaml", resources+function("{S3Bucket: src, S3Key: v3.zip}"))
		w.Apply().Want(app, converged, "update")
	})
}
