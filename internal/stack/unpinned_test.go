package stack_test

import (
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
)

const undeployable = "CloudFormation redeploys Fn only if its location changes"

func TestCodeLeftByAFailedUpdateCannotChangeInPlace(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("v1.zip", "one")
		configure(w, "disable_rollback = true")
		w.Put("app.yaml", function("v1.zip", ""))
		w.Apply().Want(app, converged, "create")
		w.Put("v2.zip", "buggy")
		w.Put("app.yaml", function("v2.zip", "boom"))
		w.Apply().Want(app, failed, "update", "UPDATE_FAILED")
		w.Put("v2.zip", "fixed")
		w.Put("app.yaml", function("v2.zip", ""))
		w.Apply().Want(app, failed, "update", undeployable)
		w.Writes()
	})
}

func TestCodeThatBecomesTracked(t *testing.T) {
	for _, overwritten := range []bool{false, true} {
		passtest.Run(t, func(w *passtest.World) {
			// As when the stack itself writes it, the code is newer than the start of the operation.
			w.AWS.SetHooks(nil, func(c awsfake.Call) error {
				if c.Action == "CreateStack" {
					time.Sleep(5 * time.Second)
					w.Put("v1.zip", "one")
				}
				return nil
			})
			configure(w, `follow = ["nested"]`)
			w.Put("app.yaml", function("v1.zip", ""))
			w.Apply().Want(app, converged, "create")
			time.Sleep(time.Hour)
			if configure(w); !overwritten {
				w.Apply().Want(app, converged, "update", "no_effect")
				return
			}
			w.Put("v1.zip", "two")
			w.Apply().Want(app, failed, "update", undeployable)
		})
	}
}
