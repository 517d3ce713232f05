package daemon

import (
	"errors"
	"log/slog"
	"syscall"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

func TestErrorsBackOffForOneResource(t *testing.T) {
	for _, action := range []string{"HeadObject", "UpdateStack"} {
		t.Run(action, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				deployed(w, oneStack)
				w.Put("app.yaml", version(1))
				w.AWS.SetHooks(func(c awsfake.Call) error {
					if c.Action == action || action == "HeadObject" && c.Service == "s3" {
						return &awsfake.APIError{Status: 403, Code: "AccessDenied", Message: "denied"}
					}
					return nil
				}, nil)
				s := launch(w, Options{Interval: time.Minute})
				elapse(30 * time.Minute)
				busy := 0
				for range 60 {
					w.AWS.ResetCalls()
					if elapse(time.Minute); len(w.AWS.Calls()) > 0 {
						busy++
					}
				}
				if busy < 3 || busy > 4 {
					t.Errorf("it tried in %d minutes of an hour, want 3 or 4", busy)
				}
				s.logged("status=failed", 1)
				w.AWS.SetHooks(nil, nil)
				s.hangup <- syscall.SIGHUP
				elapse(time.Second)
				s.updates("app", 1)
			})
		})
	}
}

func TestFixOfFailedRevisionIsSeenAtOnce(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, oneStack)
		w.Put("app.yaml", failing(1, "no"))
		s := launch(w, Options{Interval: time.Minute})
		elapse(100 * time.Minute)
		w.Put("app.yaml", version(2))
		elapse(2 * time.Minute)
		s.runs("app", 2)
	})
}

func TestEventsWakeAndEndBackoff(t *testing.T) {
	b := newTracker(slog.New(slog.DiscardHandler), time.Hour)
	b.setNodes([]reconcile.Node{{Address: "stack.app", Locations: []string{"s3://src/app.yaml"}}})
	contentChanged := func(key string) bool {
		l, err := trigger.Parse("s3://src/"+key, ".")
		if err != nil {
			t.Fatal(err)
		}
		return b.contentChanged([]trigger.Location{l})
	}
	r := reconcile.Result{Address: "stack.app", Status: reconcile.Converged, Contents: []store.Content{{Location: "s3://src/child.yaml"}}}
	if b.observe(r, false); contentChanged("junk") || !contentChanged("app.yaml") || !contentChanged("child.yaml") {
		t.Error("only content in use must wake")
	}
	r.Status, r.Err = reconcile.Failed, errors.New("s3://src/new.yaml does not exist")
	for key, waits := range map[string]bool{"junk": true, "child.yaml": false, "new.yaml": false} {
		b.observe(r, false)
		b.observe(r, false)
		if contentChanged(key); (b.errorDuringBackoff(r.Address) != nil) != waits {
			t.Errorf("after an event for %s, its backoff is not %v", key, waits)
		}
	}
}
