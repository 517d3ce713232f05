package stack_test

import (
	"testing"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
)

// overwriteAtCreate has an upload land between the hashing and CloudFormation's own read.
func overwriteAtCreate(w *passtest.World, after func()) {
	done := false
	w.AWS.SetHooks(func(c awsfake.Call) error {
		if c.Action == "CreateStack" && !done {
			w.Put("app.yaml", large(2))
		}
		return nil
	}, func(c awsfake.Call) error {
		if c.Action == "CreateStack" && !done {
			done = true
			after()
		}
		return nil
	})
}

func TestPinnedTemplateIsWhatWasHashed(t *testing.T) {
	for argument, bucket := range map[string]awsfake.Bucket{`artifact_bucket = "art"`: {}, "": {Versioned: true, Region: "eu-west-1"}} {
		passtest.Run(t, func(w *passtest.World) {
			w.AWS.CreateBucket("src", bucket)
			w.AWS.CreateBucket("art", awsfake.Bucket{DenyList: true})
			configure(w, argument)
			w.Put("app.yaml", large(1))
			overwriteAtCreate(w, func() {})
			w.Apply().Want(app, converged, "create")
			if ops := w.AWS.Operations("app"); len(ops) != 2 || ops[0].Template != large(1) || ops[1].Template != large(2) {
				w.Fatalf("%d operations, or not the hashed bytes", len(ops))
			}
			w.Put("app.yaml", large(1))
			w.Apply().Want(app, converged, "update")
			wantProperty(w, "Delay", "1")
		})
	}
}

func TestUnpinnedTemplateThatChangesAndChangesBack(t *testing.T) {
	for _, bucket := range []awsfake.Bucket{{}, {Versioned: true, DenyVersions: true}} {
		passtest.Run(t, func(w *passtest.World) {
			w.AWS.CreateBucket("src", bucket)
			configure(w)
			w.Put("app.yaml", large(1))
			overwriteAtCreate(w, func() { w.Put("app.yaml", large(1)) })
			w.Apply().Want(app, converged, "create")
			wantProperty(w, "Delay", "1")
			wantIdle(w)
		})
	}
}

func TestTamperedCopyIsRefused(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, `artifact_bucket = "art"`)
		w.AWS.PutObject("art", "restack/sha256/"+w.Put("app.yaml", large(1)).SHA256, []byte(large(6)))
		w.Apply().Want(app, failed, "create", "does not hold the bytes")
		w.Writes()
	})
}

func TestLargeLocalTemplateNeedsABucket(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Write("app.yaml", large(1))
		w.Config(`stack "app" { template = "app.yaml" }`)
		w.Plan().Want(app, failed, "create", "Set artifact_bucket")
	})
}
