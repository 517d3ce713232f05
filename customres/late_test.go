package customres_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// databases is a provider that makes up ids, and ignores a RequestId that it has seen and an Update that changes nothing.
type databases struct {
	w    *world
	ids  map[string]string // by RequestId
	live map[string]string // each one's size
}

// provide installs it. A request takes 7 minutes, and so times out, if isSlow says so.
func provide(w *world, isSlow func(cfn.Event) bool, functions ...string) *databases {
	d := &databases{w, map[string]string{}, map[string]string{}}
	for _, arn := range functions {
		w.AWS.SetFunction(arn, lambda.NewHandler(cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
			if isSlow(e) {
				time.Sleep(7 * time.Minute)
			}
			return d.handle(e), nil, nil
		})).Invoke)
	}
	return d
}

func (d *databases) handle(e cfn.Event) string {
	d.w.mu.Lock()
	defer d.w.mu.Unlock()
	id, size := e.PhysicalResourceID, e.ResourceProperties["Size"].(string)
	switch {
	case d.ids[e.RequestID] != "":
		return d.ids[e.RequestID]
	case e.RequestType == cfn.RequestDelete:
		delete(d.live, id)
	case e.RequestType == cfn.RequestCreate:
		id = fmt.Sprint("db-", len(d.ids)+1)
		fallthrough
	case e.OldResourceProperties["Size"] != size:
		d.live[id] = size
	}
	d.ids[e.RequestID] = id
	return id
}

func (d *databases) want(live map[string]string) {
	d.w.Helper()
	d.w.mu.Lock()
	defer d.w.mu.Unlock()
	if diff := cmp.Diff(live, d.live); diff != "" {
		d.w.Fatalf("databases (-want +got):\n%s", diff)
	}
}

func is(what cfn.RequestType) func(cfn.Event) bool {
	return func(e cfn.Event) bool { return e.RequestType == what }
}

var justTheFirst = map[string]string{"db-1": "1"}

func TestDestroyWaitsForAnUnansweredCreate(t *testing.T) {
	run(t, "direct", func(w *world) {
		d := provide(w, is(cfn.RequestCreate), function)
		w.declare(function, "a", "1")
		w.Apply().Want(address, reconcile.Failed, store.Create, "no answer")
		w.Destroy().Want(address, reconcile.Failed, store.Delete, "may yet answer", "state forget")
		time.Sleep(10 * time.Minute)
		d.want(justTheFirst)
		w.Destroy().Want(address, reconcile.Converged, store.Delete)
		d.want(map[string]string{})
	})
}

func TestLateCreateOfARevertedProviderIsDeleted(t *testing.T) {
	run(t, "direct", func(w *world) {
		d := provide(w, func(e cfn.Event) bool {
			return e.ResourceProperties["ServiceToken"] != function && e.RequestType == cfn.RequestCreate
		}, function, function+"2")
		w.declare(function, "a", "1")
		w.Apply().Want(address, reconcile.Converged, store.Create)
		w.declare(function+"2", "a", "1")
		w.Apply().Want(address, reconcile.Failed, store.Update, "no answer")
		w.declare(function, "a", "1")
		w.Apply().Want(address, reconcile.Converged, store.None)
		time.Sleep(10 * time.Minute)
		w.Apply().Want(address, reconcile.Converged, store.Update, "after the timeout")
		d.want(justTheFirst)
	})
}

func TestRevertWinsOverAnUpdateThatEndsLater(t *testing.T) {
	run(t, "direct", func(w *world) {
		d := provide(w, func(e cfn.Event) bool { return e.ResourceProperties["Size"] == "2" }, function)
		w.declare(function, "a", "1")
		w.Apply()
		w.declare(function, "a", "2")
		w.Apply().Want(address, reconcile.Failed, store.Update, "no answer")
		w.declare(function, "a", "1")
		w.Apply().Want(address, reconcile.Converged, store.Update)
		time.Sleep(10 * time.Minute)
		d.want(map[string]string{"db-1": "2"})
		w.Apply().Want(address, reconcile.Converged, store.Update, "after the timeout")
		d.want(justTheFirst)
		w.Apply().Want(address, reconcile.Converged, store.None)
	})
}

func TestLateDeleteLeavesNothingConverged(t *testing.T) {
	run(t, "direct", func(w *world) {
		provide(w, is(cfn.RequestDelete), function)
		w.declare(function, "a", "1")
		w.Apply()
		w.Destroy().Want(address, reconcile.Failed, store.Delete, "no answer")
		time.Sleep(10 * time.Minute)
		w.Apply().Want(address, reconcile.Held, store.Create, "it has been destroyed")
		w.Destroy().Want(address, reconcile.Converged, store.Delete)
	})
}

// refuseResend crashes a pass once its request has been delivered, and has the next two refused.
func refuseResend(w *world) {
	w.Helper()
	w.declare(function, "a", "1")
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	on := func(do func() error) awsfake.Hook {
		return func(c awsfake.Call) error {
			if c.Action != "Invoke" {
				return nil
			}
			return do()
		}
	}
	w.AWS.SetHooks(nil, on(func() error { cancel(); return ctx.Err() }))
	_, _ = w.Try(ctx, (*reconcile.Engine).Apply, reconcile.Pass{})
	w.AWS.SetHooks(on(func() error { return &awsfake.APIError{Status: 403, Code: "AccessDeniedException"} }), nil)
	for range 2 {
		w.Apply().Want(address, reconcile.Failed, store.Create, "could not be sent")
	}
	w.AWS.SetHooks(nil, nil)
}

func TestRefusedResendKeepsItsRequestId(t *testing.T) {
	run(t, "direct", func(w *world) {
		d := provide(w, is(cfn.RequestCreate), function)
		refuseResend(w)
		time.Sleep(10 * time.Minute)
		w.Apply().Want(address, reconcile.Converged, store.Update)
		d.want(justTheFirst)
	})
	run(t, "invoke", func(w *world) {
		var ids []string
		w.AWS.SetFunction(function, func(ctx context.Context, payload []byte) ([]byte, error) {
			var e cfn.Event
			w.Must(json.Unmarshal(payload, &e))
			ids = append(ids, e.RequestID)
			return echo(ctx, payload)
		})
		refuseResend(w)
		if w.Apply().Want(address, reconcile.Converged, store.Create); len(ids) != 2 || ids[0] != ids[1] {
			w.Errorf("the requests were %q", ids)
		}
	})
}

func TestRefusedFirstSendLeavesNoRecord(t *testing.T) {
	run(t, "direct", func(w *world) {
		w.declare(function+"-misspelt", "a", "1")
		if w.Apply().Want(address, reconcile.Failed, store.Create, "could not be sent"); len(w.Records()) > 0 {
			w.Error("a record is left")
		}
	})
}

func TestLateCreateOfTheSameIDIsCorrected(t *testing.T) {
	run(t, "direct", func(w *world) {
		var size atomic.Value
		w.AWS.SetFunction(function, lambda.NewHandler(cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
			if e.ResourceProperties["Size"] == "1" {
				time.Sleep(7 * time.Minute)
			}
			size.Store(e.ResourceProperties["Size"])
			return "a", nil, nil
		})).Invoke)
		w.declare(function, "a", "1")
		w.Apply().Want(address, reconcile.Failed, store.Create, "no answer")
		w.declare(function, "a", "2")
		w.Apply().Want(address, reconcile.Converged, store.Create)
		time.Sleep(10 * time.Minute)
		if r := w.Apply().All[0]; size.Load() != "2" {
			w.Errorf("%s %s, but the size is %v", r.Status, r.Action, size.Load())
		}
	})
}

func TestCorrectionThatFailsIsNotForgotten(t *testing.T) {
	for _, how := range []string{"refused", "failed"} {
		t.Run(how, func(t *testing.T) {
			run(t, "direct", func(w *world) {
				var fail atomic.Bool
				d := &databases{w, map[string]string{}, map[string]string{}}
				w.AWS.SetFunction(function, lambda.NewHandler(cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
					if e.ResourceProperties["Size"] == "2" {
						time.Sleep(7 * time.Minute)
					}
					if fail.Swap(false) {
						return e.PhysicalResourceID, nil, errors.New("busy")
					}
					return d.handle(e), nil, nil
				})).Invoke)
				w.declare(function, "a", "1")
				w.Apply()
				w.declare(function, "a", "2")
				w.Apply().Want(address, reconcile.Failed, store.Update, "no answer")
				w.declare(function, "a", "1")
				w.Apply().Want(address, reconcile.Converged, store.Update)
				time.Sleep(10 * time.Minute)
				if fail.Store(how == "failed"); how == "refused" {
					w.AWS.SetHooks(func(c awsfake.Call) error {
						if c.Action == "Invoke" {
							return &awsfake.APIError{Status: 403, Code: "AccessDeniedException"}
						}
						return nil
					}, nil)
				}
				w.Apply().Want(address, reconcile.Failed, store.Update)
				w.AWS.SetHooks(nil, nil)
				if how == "failed" {
					w.Apply().Want(address, reconcile.Failed, store.Update)
					w.Force().Want(address, reconcile.Converged, store.Update)
				} else {
					w.Apply().Want(address, reconcile.Converged, store.Update)
				}
				d.want(justTheFirst)
			})
		})
	}
}

func TestFailedRevertKeepsTheDoubt(t *testing.T) {
	run(t, "direct", func(w *world) {
		var busy atomic.Bool
		d := &databases{w, map[string]string{}, map[string]string{}}
		w.AWS.SetFunction(function, lambda.NewHandler(cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
			if busy.Swap(false) {
				return e.PhysicalResourceID, nil, errors.New("still modifying")
			}
			id := d.handle(e)
			if e.ResourceProperties["Size"] == "2" {
				time.Sleep(3 * time.Hour) // it did the work, and never answers in time
			}
			return id, nil, nil
		})).Invoke)
		w.declare(function, "a", "1")
		w.Apply()
		w.declare(function, "a", "2")
		w.Apply().Want(address, reconcile.Failed, store.Update, "no answer")
		w.declare(function, "a", "1")
		busy.Store(true)
		w.Apply().Want(address, reconcile.Failed, store.Update, "still modifying")
		w.Force().Want(address, reconcile.Converged, store.Update)
		d.want(justTheFirst)
		time.Sleep(12 * time.Hour) // for the provider to end
		synctest.Wait()
	})
}
