package stackset_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

// crash ends a pruning pass at its nth call, and reports whether it got that far.
func crash(w *passtest.World, n int32, after bool) bool {
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	var calls atomic.Int32
	hook := func(awsfake.Call) error {
		if calls.Add(1) < n {
			return nil
		}
		cancel()
		return errors.New("crash")
	}
	if w.AWS.SetHooks(hook, nil); after {
		w.AWS.SetHooks(nil, hook)
	}
	_, _ = w.Try(ctx, (*reconcile.Engine).Apply, reconcile.Pass{Prune: func([]reconcile.Result) error { return nil }})
	synctest.Wait()
	w.AWS.SetHooks(nil, nil)
	return calls.Load() >= n
}

func TestCrashAtEveryCall(t *testing.T) {
	for _, update := range []bool{false, true} {
		for _, after := range []bool{false, true} {
			t.Run(fmt.Sprintf("update=%t/after=%t", update, after), func(t *testing.T) {
				t.Parallel()
				for n, crashed := int32(1), true; crashed && !t.Failed(); n++ {
					passtest.Run(t, func(w *passtest.World) {
						w.AWS = awsfake.New(awsfake.Options{OperationTime: time.Second / 2, RejectResend: after})
						operations := 1
						if update {
							configure(w, list("accounts", a, c), list("regions", east))
							w.Put("app.yaml", topic(1))
							w.Apply()
							operations += 3 // update, add and remove
						}
						configure(w, twoAccounts)
						w.Put("app.yaml", topic(2))
						crashed = crash(w, n, after)
						w.Apply()
						prune(w, false)
						wantDeployed(w, 2, inEast(a, b)...)
						got := truth(w).Operations
						if after && !update && got[0].Action == "UPDATE" {
							got = got[1:] // a refused resend hides whose NoEcho value the set has, so it is sent again before any instance exists
						}
						if len(got) != operations || !crashed && n < 8 {
							w.Fatalf("after a crash at call %d the operations are %v", n, got)
						}
					})
				}
			})
		}
	}
}

func TestInterruptedPruneSparesAnAccountListedAgain(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		configure(w, list("accounts", a), list("regions", east))
		w.Put("app.yaml", topic(2))
		ctx, cancel := context.WithTimeout(w.Context(), 20*time.Second)
		defer cancel()
		_, _ = w.Try(ctx, (*reconcile.Engine).Apply, reconcile.Pass{Prune: func([]reconcile.Result) error { return nil }})
		w.Writes("UpdateStackSet")
		configure(w, twoAccounts)
		w.Apply().Want(app, converged, "update")
		w.Writes()
		wantDeployed(w, 2, inEast(a, b)...)
	})
}

func unavailable(w *passtest.World, action string) {
	w.AWS.SetHooks(func(c awsfake.Call) error {
		if c.Action == action {
			return &awsfake.APIError{Status: 400, Code: "Throttling"}
		}
		return nil
	}, nil)
}

func TestUnsentRemovalIsNotStartedLater(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		configure(w, list("accounts", a), list("regions", east))
		unavailable(w, "DeleteStackInstances")
		prune(w, false).Want(app, reconcile.Failed, "update", "Throttling")
		w.AWS.SetHooks(nil, nil)
		configure(w, twoAccounts)
		w.Apply().Want(app, converged, "none")
		w.Writes()
	})
}

func TestUnsentUpdateIsJudgedAnewAfterSomeoneElses(t *testing.T) {
	scenario(t, twoAccounts+"\n"+list("hold", "stateful", "destructive", "outside"), func(w *passtest.World) {
		w.Put("app.yaml", topic(2))
		unavailable(w, "UpdateStackSet")
		w.Apply().Want(app, reconcile.Failed, "update", "Throttling")
		w.AWS.SetHooks(nil, nil)
		_, err := outsider(w).UpdateStackSet(w.Context(), &cloudformation.UpdateStackSetInput{
			StackSetName: new("app"), TemplateBody: new(topic(1) + "  DB: {Type: AWS::DynamoDB::Table}\n")})
		w.Must(err)
		w.AWS.Wait()
		w.Apply().Want(app, reconcile.Held, "update", "remove DB")
		w.Writes()
	})
}
