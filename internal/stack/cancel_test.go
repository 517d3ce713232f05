package stack_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const givenUp = "not tried again: change it, or use --force"

// slowUpdate leaves an update to be sent that runs for 30 minutes, and cleans up for 10. A rollback takes 20.
func slowUpdate(t *testing.T, test func(*passtest.World), arguments ...string) {
	t.Helper()
	passtest.Run(t, func(w *passtest.World) {
		created(w, arguments...)
		w.AWS.SetOperationTime(40 * time.Minute)
		w.Put("app.yaml", queue(2, ""))
		test(w)
	})
}

func wantNoRetry(w *passtest.World) {
	w.Helper()
	if rec := w.Records()[0]; rec.Pending != nil || w.Stack("app").Status != "UPDATE_ROLLBACK_COMPLETE" {
		w.Fatalf("the stack is in %s, and the journal holds %v", w.Stack("app").Status, rec.Pending)
	}
	time.Sleep(time.Hour)
	w.Apply().Want(app, failed, "update", givenUp)
	w.Writes()
	wantProperty(w, "Delay", "1")
	w.AWS.SetOperationTime(time.Second)
	w.Force().Want(app, converged, "update")
	wantProperty(w, "Delay", "2")
}

func wantRefusal(w *passtest.World, text string, nothing bool) {
	w.Helper()
	w.AWS.ResetCalls()
	if err := w.Cancel(app); err == nil || !strings.Contains(err.Error(), text) || errors.Is(err, reconcile.ErrNothingToCancel) != nothing {
		w.Fatalf("got %v, want %q", err, text)
	}
	w.Writes()
}

func TestCancelInTheConsoleIsNotRetried(t *testing.T) {
	for _, token := range []string{"Console-CancelUpdateStack-1", ""} {
		slowUpdate(t, func(w *passtest.World) {
			w.ApplyWhile(time.Minute, func() { w.Must(w.AWS.CancelUpdate("app", token)) }).Want(app, failed, "update", "update was cancelled", givenUp)
			wantNoRetry(w)
		})
	}
}

func TestCancelWhileAnotherProcessFollows(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.ApplyWhile(time.Minute, func() {
			w.Must(w.Cancel(app))
			if rec := w.Records()[0]; rec.Pending != nil || rec.Failure == nil {
				w.Errorf("cancel returned before the outcome was recorded: %+v", rec)
			}
		}).Want(app, failed, "update", givenUp)
		w.Writes("UpdateStack", "CancelUpdateStack")
		wantNoRetry(w)
	})
}

func TestCancelDoesNotWaitForTheFixThatFollows(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.ApplyWhile(time.Minute, func() {
			w.Put("app.yaml", queue(3, ""))
			began := time.Now()
			if w.Must(w.Cancel(app)); time.Since(began) > 21*time.Minute {
				w.Errorf("cancel took %s", time.Since(began))
			}
		}).Want(app, converged, "update")
		wantProperty(w, "Delay", "3")
	})
}

func TestCancelAfterTheProcessHasDied(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.ApplyFor(time.Minute)
		w.Must(w.State().Steer(w.Context(), w.Records()[0].Key, func(c *store.Control) { c.Paused = true }))
		w.AWS.FailRollback("app", 1)
		w.Must(w.Cancel(app))
		w.Writes("UpdateStack", "CancelUpdateStack", "ContinueUpdateRollback")
		w.Must(w.State().Steer(w.Context(), w.Records()[0].Key, func(c *store.Control) { c.Paused = false }))
		wantNoRetry(w)
	}, `timeouts = { update = "25m" }`)
}

func TestCancelReportsARollbackThatFails(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.ApplyFor(time.Minute)
		w.AWS.FailRollback("app", 2)
		if err := w.Cancel(app); err == nil || !strings.Contains(err.Error(), "UPDATE_ROLLBACK_FAILED") || w.Records()[0].Pending != nil {
			w.Fatalf("got %v", err)
		}
	})
}

func TestCancelEndsTheRetriesOfWhatIsFailingAlready(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.Put("app.yaml", queue(2, "boom"))
		w.ApplyWhile(31*time.Minute, func() { w.Must(w.Cancel(app)) })
		time.Sleep(time.Hour)
		w.Apply().Want(app, failed, "update", "boom", givenUp)
		w.Writes()
	})
}

func TestCancelBeforeTheUpdateItselfClaimsNothing(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.Must(w.AWS.ForceStatus("app", "UPDATE_ROLLBACK_FAILED"))
		w.ApplyFor(time.Minute)
		if err := w.Cancel(app); err == nil || !strings.Contains(err.Error(), "has yet to be sent") {
			w.Fatalf("got %v", err)
		}
	})
}

func TestCancelSomeoneElsesUpdate(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.Must(w.AWS.UpdateStack(awsfake.StackInput{Name: "app", Template: queue(5, "")}))
		w.Must(w.Cancel(app))
		if wantProperty(w, "Delay", "1"); w.Stack("app").Status != "UPDATE_ROLLBACK_COMPLETE" || w.Records()[0].Failure != nil {
			w.Fatalf("the stack is in %s, with %+v", w.Stack("app").Status, w.Records()[0].Failure)
		}
	})
}

func TestWhatCannotBeCancelled(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		wantRefusal(w, "the stack is in CREATE_COMPLETE", true)
		w.ApplyFor(31 * time.Minute)
		wantRefusal(w, "cannot cancel its clean-up", false)
		w.AWS.Wait()
		wantRefusal(w, "the stack is in UPDATE_COMPLETE", true)
		w.Apply().Want(app, converged, "update")
	})
	passtest.Run(t, func(w *passtest.World) {
		configure(w)
		w.Put("app.yaml", queue(1, ""))
		w.ApplyFor(time.Second)
		wantRefusal(w, "it is being created", false)
	})
}

var cancelAtTen = []string{`timeouts = { update = "10m" }`, "cancel_on_timeout = true"}

func wantCancelledAfter(w *passtest.World, want time.Duration) {
	w.Helper()
	calls := w.AWS.Calls()
	i := slices.IndexFunc(calls, func(c awsfake.Call) bool { return c.Action == "CancelUpdateStack" })
	if ops := w.AWS.Operations("app"); i < 0 || (calls[i].Time.Sub(ops[1].Started)-want-5*time.Second).Abs() > 6*time.Second {
		w.Fatalf("want a cancel %s after %s, got call %d of %v", want, ops[1].Started, i, calls)
	}
}

func TestTimeoutCancelsAndIsRetried(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.Apply().Want(app, failed, "update", "the timeout of 10m0s passed", "UPDATE_ROLLBACK_COMPLETE", "tried again after")
		wantCancelledAfter(w, 10*time.Minute)
		w.AWS.SetOperationTime(time.Minute)
		time.Sleep(5 * time.Minute)
		w.Apply().Want(app, converged, "update")
	}, cancelAtTen...)
}

func TestTimeoutCountsAcrossRestarts(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.ApplyFor(4 * time.Minute)
		time.Sleep(3 * time.Minute)
		w.ApplyFor(4 * time.Minute)
		wantCancelledAfter(w, 10*time.Minute)
		w.Apply().Want(app, failed, "update", "the timeout of 10m0s passed", "tried again after")
		w.Writes()
	}, cancelAtTen...)
}

func TestTimeoutDoesNotCountTheWaitToBeSent(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.AWS.SetHooks(func(c awsfake.Call) error {
			if c.Action == "UpdateStack" {
				return errors.New("unreachable")
			}
			return nil
		}, nil)
		w.ApplyFor(time.Second)
		w.AWS.SetHooks(nil, nil)
		time.Sleep(time.Hour)
		w.Apply().Want(app, failed, "update", "the timeout")
		wantCancelledAfter(w, 10*time.Minute)
	}, cancelAtTen...)
}

func TestPersonsCancelBeforeTheTimeoutIsFinal(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.ApplyWhile(9*time.Minute, func() { w.Must(w.AWS.CancelUpdate("app", "")) }).Want(app, failed, "update", "past being cancelled")
		w.Writes("UpdateStack")
		w.AWS.Wait()
		w.Apply().Want(app, failed, "update", givenUp)
	}, cancelAtTen...)
}

func TestRefusedCancelAtTheTimeoutSaysSo(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		w.AWS.SetHooks(func(c awsfake.Call) error {
			if c.Action == "CancelUpdateStack" {
				return &awsfake.APIError{Status: 403, Code: "AccessDenied", Message: "not authorized"}
			}
			return nil
		}, nil)
		w.Apply().Want(app, failed, "update", "cancel at the timeout of 10m0s", "The operation goes on")
		w.Must(w.AWS.CancelUpdate("app", ""))
		w.AWS.Wait()
		w.Apply().Want(app, failed, "update", givenUp)
	}, cancelAtTen...)
}

func TestCancelOnTimeoutIsADefaultAndMovesNoDigest(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		before := w.Plan().All[0].Digest
		w.Config("defaults {\n" + strings.Join(cancelAtTen, "\n") + "\n}\nstack \"app\" { template = \"s3://src/app.yaml\" }\n")
		if r := w.Apply().Want(app, failed, "update", "the timeout of 10m0s passed"); r.Digest != before {
			w.Errorf("the digest moved from %s to %s", before, r.Digest)
		}
	})
}
