package stack_test

import (
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func TestStatusesThatNeedAPerson(t *testing.T) {
	for status, advice := range map[string]string{
		"ROLLBACK_COMPLETE": "delete-stack", "ROLLBACK_FAILED": "delete-stack", "CREATE_FAILED": "delete-stack",
		"DELETE_FAILED": "delete-stack", "UPDATE_FAILED": "rollback-stack",
		"IMPORT_ROLLBACK_FAILED": "describe-stack-events",
	} {
		passtest.Run(t, func(w *passtest.World) {
			w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: queue(0, "")}))
			w.Must(w.AWS.ForceStatus("app", status))
			configure(w)
			w.Put("app.yaml", queue(1, ""))
			w.Apply().Want(app, failed, "update", status, advice)
			w.Writes()
		})
	}
}

func TestStatusesThatCanBeUpdated(t *testing.T) {
	for _, status := range []string{"UPDATE_COMPLETE", "IMPORT_COMPLETE", "UPDATE_ROLLBACK_COMPLETE", "IMPORT_ROLLBACK_COMPLETE"} {
		passtest.Run(t, func(w *passtest.World) {
			created(w)
			w.Must(w.AWS.ForceStatus("app", status))
			w.Put("app.yaml", queue(2, ""))
			w.Apply().Want(app, converged, "update")
			wantProperty(w, "Delay", "2")
		})
	}
}

func TestBusyStackGetsTheNewestContent(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w)
		w.Must(w.AWS.UpdateStack(awsfake.StackInput{Name: "app", Tags: map[string]string{"team": "x"}}))
		w.Put("app.yaml", queue(2, ""))
		time.AfterFunc(20*time.Second, func() { w.Put("app.yaml", queue(3, "")) })
		w.Apply().Want(app, converged, "update")
		w.Writes("UpdateStack")
		wantProperty(w, "Delay", "3")
	})
}

func TestFailedFirstCreateIsRecreated(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "termination_protection = true")
		w.Put("app.yaml", queue(1, "no quota"))
		w.Apply().Want(app, failed, "create", "Q (AWS::SNS::Topic) CREATE_FAILED: no quota")
		w.LoseState()
		w.Put("app.yaml", queue(2, ""))
		w.Apply().Want(app, converged, "create")
		w.Writes("UpdateTerminationProtection", "DeleteStack", "CreateStack")
		wantIdle(w)
	})
}

func TestFailedRevisionRests(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w)
		w.Put("app.yaml", queue(2, "boom"))
		for _, step := range []struct {
			wait  time.Duration
			tries bool
		}{{0, true}, {4 * time.Minute, false}, {time.Minute, true}, {29 * time.Minute, false}, {time.Minute, true}, {100 * time.Hour, false}} {
			time.Sleep(step.wait)
			if w.Apply().Want(app, failed, "update", "boom", "--force"); step.tries {
				w.Writes("UpdateStack")
			} else {
				w.Writes()
			}
		}
		w.Force().Want(app, failed, "update")
		w.Writes("UpdateStack")
		w.Put("app.yaml", queue(1, ""))
		wantIdle(w)
	})
}

func TestFailedRollbackIsContinuedOnce(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w)
		w.AWS.FailRollback("app", 1)
		w.Put("app.yaml", queue(2, "boom"))
		w.Apply().Want(app, failed, "update", "boom", "continued to its end")
		w.Writes("UpdateStack", "ContinueUpdateRollback")

		w.AWS.FailRollback("app", 2)
		w.Put("app.yaml", queue(3, "boom"))
		w.Apply().Want(app, failed, "update", "continue-update-rollback")
		w.Put("app.yaml", queue(4, ""))
		w.Apply().Want(app, failed, "update", "continue-update-rollback")
		w.Writes()

		w.LoseState()
		w.Apply().Want(app, converged, "update")
		w.Writes("ContinueUpdateRollback", "UpdateStack")
	})
}

func TestDisableRollback(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, "disable_rollback = true")
		w.Put("app.yaml", queue(2, "boom"))
		w.Apply().Want(app, failed, "update", "UPDATE_FAILED")
		// The old content is the applied revision, yet the stack is not back there.
		w.Put("app.yaml", queue(1, ""))
		w.Apply().Want(app, converged, "update", "not rolled back")
		wantIdle(w)
	})
}

func TestFailureIsTracedThroughNestedStacks(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		nest := func(id, key string) string {
			return "Resources:\n  " + id + ":\n    Type: AWS::CloudFormation::Stack\n    Properties: {TemplateURL: 'https://src.s3.amazonaws.com/" + key + "'}\n"
		}
		configure(w)
		w.Put("app.yaml", nest("Child", "child.yaml"))
		w.Put("child.yaml", nest("Grandchild", "grandchild.yaml"))
		w.Put("grandchild.yaml", queue(1, "deep cause"))
		w.Apply().Want(app, failed, "create", "Child/Grandchild/Q (AWS::SNS::Topic) CREATE_FAILED: deep cause")
	})
}

func TestNewRoleIsWaitedFor(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		const role = "arn:aws:iam::123456789012:role/deploy"
		w.AWS.DelayRole(role, 2)
		created(w, `role_arn = "`+role+`"`)
		w.Writes("CreateStack", "CreateStack", "CreateStack")
	})
}

func TestTimeoutStopsOnlyTheWaiting(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, `timeouts = { update = "10s" }`)
		w.Put("app.yaml", queue(2, ""))
		w.Apply().Want(app, failed, "update", "timeout of 10s")
		w.Plan().Want(app, reconcile.InProgress, "update")
		w.AWS.Wait()
		w.Apply().Want(app, converged, "update")
		w.Writes()
	})
}

func TestDestroy(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, "termination_protection = true")
		w.Destroy().Want(app, failed, "delete", "termination_protection = false")
		configure(w, "termination_protection = false")
		w.Apply().Want(app, converged, "update", "termination_protection: true -> false")
		w.Writes("UpdateTerminationProtection")
		w.AWS.FailDelete("app", 1)
		w.Destroy().Want(app, failed, "delete", "DELETE_FAILED")
		w.Destroy().Want(app, converged, "delete")
		if _, exists := w.AWS.Stack("app"); exists || len(w.Records()) != 0 {
			w.Fatal("the stack or its record is left")
		}
	})
}

func TestCreateResentWhileEventsLagIsOneOperation(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, `timeouts = { create = "90s" }`)
		w.Put("app.yaml", queue(1, ""))
		hidden := &awsfake.APIError{Status: 400, Code: "ValidationError", Message: "Stack [app] does not exist"}
		until := time.Now().Add(100 * time.Second)
		w.AWS.SetHooks(func(c awsfake.Call) error {
			if c.Action == "DescribeStackEvents" && time.Now().Before(until) {
				return hidden
			}
			return nil
		}, nil)
		w.Apply().Want(app, failed, "create", "timeout")
		w.Apply().Want(app, converged, "create")
		if ops := w.AWS.Operations("app"); len(ops) != 1 {
			w.Fatalf("%d operations", len(ops))
		}
	})
}
