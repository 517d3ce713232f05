package bundle_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const tagged = `tags = { a = "b" }`

// existing has someone else deploy a root with a function, and a child with another. It returns the first one's code.
func existing(w *passtest.World, versioned bool, arguments ...string) awsfake.Object {
	w.AWS.CreateBucket("src", awsfake.Bucket{Versioned: versioned})
	configure(w, "s3://src/app.yaml", append(arguments, "hold = []")...)
	w.Put("app.yaml", resources+function(zipInS3)+nest("Child", src+"child.yaml"))
	w.Put("child.yaml", resources+function("{S3Bucket: src, S3Key: inner.zip}"))
	w.Put("inner.zip", "inner 1")
	code := w.Put("fn.zip", "code 1")
	seed(w, awsfake.StackInput{TemplateURL: src + "app.yaml"})
	return code
}

func seed(w *passtest.World, in awsfake.StackInput) {
	in.Name = "app"
	time.Sleep(time.Minute)
	w.Must(w.AWS.SeedStack(in))
	time.Sleep(time.Minute)
}

func wantInPlace(w *passtest.World, resource, key string) {
	w.Helper()
	if p := w.Stack("app").Resources[resource].Properties; p["Code.S3Key"] != key || p["Code.S3ObjectVersion"] != "" {
		w.Fatalf("%s has moved to %v", resource, p)
	}
}

func eachPin(t *testing.T, test func(w *passtest.World, versioned bool, bucket string)) {
	for bucket, versioned := range map[string]bool{artifacts: false, "": true} {
		t.Run(fmt.Sprint("versioned ", versioned), func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) { test(w, versioned, bucket) })
		})
	}
}

func TestAdoptedCodeIsPinnedWhenItFirstChanges(t *testing.T) {
	eachPin(t, func(w *passtest.World, versioned bool, bucket string) {
		first := existing(w, versioned, bucket)
		w.Plan().Want(app, converged, "none")
		if keys := w.AWS.Keys("art"); len(keys) > 0 {
			w.Fatalf("plan copied %v", keys)
		}
		w.Apply().Want(app, converged, "none", "adopted")
		w.Writes()
		wantIdle(w)

		w.Put("fn.zip", "code 1") // the same bytes again
		configure(w, "s3://src/app.yaml", bucket, tagged, "hold = []")
		w.Apply().Want(app, converged, "update")
		wantInPlace(w, "Fn", "fn.zip")
		wantInPlace(w, "Child/Fn", "inner.zip")
		wantIdle(w)

		second := w.Put("fn.zip", "code 2")
		w.Apply().Want(app, converged, "update")
		wantCode(w, "Fn", second)
		wantInPlace(w, "Child/Fn", "inner.zip")
		w.Rollback(app).Want(app, converged, "update")
		wantCode(w, "Fn", first)
		wantIdle(w)
	})
}

func TestRunnerWithNoStateMissesNothing(t *testing.T) {
	eachPin(t, func(w *passtest.World, versioned bool, bucket string) {
		existing(w, versioned, bucket, tagged)
		w.Apply().Want(app, converged, "update", "tags.a:  -> b")
		wantInPlace(w, "Fn", "fn.zip")
		w.LoseState()
		w.Apply().Want(app, converged, "none")
		configure(w, "s3://src/app.yaml", bucket, `tags = { a = "c" }`, "hold = []")
		w.Apply().Want(app, converged, "update")
		wantInPlace(w, "Fn", "fn.zip")

		w.LoseState()
		code := w.Put("fn.zip", "code 2")
		w.Apply().Want(app, converged, "update", "s3://src/fn.zip")
		wantCode(w, "Fn", code)

		// The token is now another revision's, and the live template has pins.
		w.LoseState()
		configure(w, "s3://src/app.yaml", bucket, "hold = []")
		w.Apply().Want(app, converged, "none", "adopted")
		w.LoseState()
		w.Put("fn.zip", "code 3")
		w.Plan().Want(app, reconcile.Pending, "update", "s3://src/fn.zip")
	})
}

func TestUpdateThatWasRolledBackDeployedNothing(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		existing(w, false, artifacts)
		code := w.Put("fn.zip", "code 2")
		time.Sleep(time.Hour)
		live := w.Stack("app").Template
		w.Must(w.AWS.UpdateStack(awsfake.StackInput{Name: "app", Template: live + "  Bad: {Type: AWS::SNS::Topic, Properties: {FakeFail: no}}\n"}))
		w.AWS.Wait()
		w.Apply().Want(app, converged, "update")
		wantCode(w, "Fn", code)
	})
}

func TestFirstUpdateIsRolledBackToTheLetter(t *testing.T) {
	for _, matched := range []bool{true, false} {
		eachPin(t, func(w *passtest.World, versioned bool, bucket string) {
			existing(w, versioned, bucket)
			original := w.Stack("app").Template
			if matched {
				w.Apply().Want(app, converged, "none")
			}
			w.Put("app.yaml", original+topic("new"))
			w.Apply().Want(app, converged, "update")
			w.Rollback(app).Want(app, converged, "update")
			if got := w.Stack("app").Template; got != original {
				w.Fatalf("the template is\n%s", got)
			}
			wantIdle(w)
		})
	}
}

func TestCodeIsCopiedAtAdoption(t *testing.T) {
	for name, adopt := range map[string]func(*passtest.World){
		"matching": func(w *passtest.World) { w.Apply().Want(app, converged, "none") },
		"held": func(w *passtest.World) {
			configure(w, "s3://src/app.yaml", artifacts, tagged, `hold = ["all"]`)
			w.Apply().Want(app, reconcile.Held, "update")
		},
		"bucket set later": func(w *passtest.World) {
			configure(w, "s3://src/app.yaml")
			w.Apply().Want(app, converged, "none")
			configure(w, "s3://src/app.yaml", artifacts)
			w.Apply().Want(app, converged, "none")
		},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				first := existing(w, false, artifacts)
				adopt(w)
				w.Writes()
				configure(w, "s3://src/app.yaml", artifacts, "hold = []")
				w.Put("fn.zip", "code 2")
				w.Put("child.yaml", resources+topic("other"))
				w.Apply().Want(app, converged, "update")
				w.Rollback(app).Want(app, converged, "update")
				wantCode(w, "Fn", first)
				wantInPlace(w, "Child/Fn", "inner.zip")
			})
		})
	}
}

func TestRollbackRefusesWithoutTheOldCode(t *testing.T) {
	for want, change := range map[string]func(*passtest.World){
		"fn.zip was overwritten or deleted":     func(w *passtest.World) { w.Put("fn.zip", "code 2") },
		"child.yaml was overwritten or deleted": func(w *passtest.World) { w.Put("child.yaml", resources+topic("other")) },
		"fn.zip no longer holds": func(w *passtest.World) {
			configure(w, "s3://src/app.yaml", "hold = []")
			w.Put("app.yaml", resources+topic("other"))
			w.Apply().Want(app, converged, "update")
			w.Put("fn.zip", "code 2")
		},
	} {
		passtest.Run(t, func(w *passtest.World) {
			existing(w, false, artifacts)
			change(w)
			w.Apply()
			_, err := w.Try(w.Context(), func(e *reconcile.Engine, ctx context.Context, p reconcile.Pass) ([]reconcile.Result, error) {
				return e.Rollback(ctx, p, "")
			}, reconcile.Pass{Addresses: []string{app}})
			if w.Writes(); err == nil || !strings.Contains(err.Error(), want) {
				w.Errorf("got %v, want %s", err, want)
			}
		})
	}
}

// CloudFormation's rollback reads the old place, where the bad code is by then.
func TestCodePutBackAfterAFailedFirstPinIsDeployed(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		first := existing(w, false, artifacts)
		original := w.Stack("app").Template
		w.Apply().Want(app, converged, "none")
		w.Put("fn.zip", "bad")
		w.Put("app.yaml", original+"  Bad: {Type: AWS::SNS::Topic, DependsOn: Fn, Properties: {FakeFail: no}}\n")
		w.Apply().Want(app, failed, "update")
		w.Put("fn.zip", "code 1")
		w.Put("app.yaml", original)
		w.Apply().Want(app, converged, "update")
		wantCode(w, "Fn", first)
		if key := w.Stack("app").Resources["Fn"].Properties["Code.S3Key"]; key == "fn.zip" {
			w.Error("the code was not deployed again")
		}
		wantInPlace(w, "Child/Fn", "inner.zip")
	})
}

func TestAdoptionSeesAKeyThatSSMHasMoved(t *testing.T) {
	for key, action := range map[string]store.Action{"1.zip": "none", "0.zip": "update"} {
		passtest.Run(t, func(w *passtest.World) {
			configure(w, "s3://src/app.yaml", artifacts, `follow = ["code", "ssm"]`)
			w.Put("app.yaml", "Parameters:\n  Key: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /key}\n"+resources+function("{S3Bucket: src, S3Key: !Ref Key}"))
			code := map[string]awsfake.Object{"0.zip": w.Put("0.zip", "code 0"), "1.zip": w.Put("1.zip", "code 1")}
			w.AWS.PutParameter("/key", "1.zip", false)
			seed(w, awsfake.StackInput{TemplateURL: src + "app.yaml"})
			w.AWS.PutParameter("/key", key, false)
			w.Apply().Want(app, converged, action)
			wantCode(w, "Fn", code[key])
		})
	}
}

func TestLiveTemplateCannotNameALocalFile(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Write("private.txt", "private")
		w.Write("app.yaml", resources+topic("new"))
		configure(w, "app.yaml", artifacts)
		seed(w, awsfake.StackInput{Template: "Metadata: {'AWS::ServerlessRepo::Application': {ReadmeUrl: private.txt}}\n" + resources + topic("old")})
		w.Apply().Want(app, converged, "update")
		if zero := w.Records()[0].Revisions[0]; len(w.AWS.Keys("art")) > 0 || len(zero.Contents) != 2 || zero.Contents[1].Tracked {
			w.Errorf("revision zero has %+v", zero.Contents)
		}
	})
}
