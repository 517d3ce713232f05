package customres_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// silent declares a resource whose provider never answers.
func silent(w *world) {
	w.AWS.SetFunction(function, func(context.Context, []byte) ([]byte, error) { return nil, nil })
	w.declare(function, "a", "1")
}

// postdate makes the record's requests look sent by a machine whose clock is a year ahead.
func postdate(w *world) {
	w.Helper()
	rec := w.Records(address)[0]
	stored := &rec.State
	if rec.Pending != nil {
		stored = &rec.Pending.Request
	}
	later := bytes.ReplaceAll(*stored, []byte(`"sent":"`+time.Now().Format("2006")), []byte(`"sent":"2001`))
	if bytes.Equal(later, *stored) {
		w.Fatalf("nothing has been sent: %s", later)
	}
	*stored = later
	lock, err := w.State().Lock(w.Context(), rec.Key)
	w.Must(err)
	defer lock.Release()
	w.Must(lock.Put(w.Context(), rec))
}

func applyFor(w *world, limit time.Duration) {
	ctx, cancel := context.WithTimeout(w.Context(), limit)
	defer cancel()
	_, _ = w.Try(ctx, (*reconcile.Engine).Apply, reconcile.Pass{})
}

func TestRequestFromTheFutureTimesOut(t *testing.T) {
	run(t, "direct", func(w *world) {
		silent(w)
		applyFor(w, time.Minute)
		postdate(w)
		// Neither process lives for the timeout of five minutes, but the two do.
		applyFor(w, 3*time.Minute)
		applyFor(w, 3*time.Minute)
		if rec := w.Records(address)[0]; rec.Pending != nil || rec.Failure == nil {
			w.Errorf("it has not timed out: %+v", rec)
		}
	})
}

func TestUnansweredRequestFromTheFutureExpires(t *testing.T) {
	for name, notice := range map[string]func(*world){
		"by destroy": func(w *world) {
			w.Destroy().Want(address, reconcile.Failed, store.Delete, "may yet answer", "after 2000-")
		},
		"by apply": func(w *world) { w.Apply() },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "direct", func(w *world) {
				silent(w)
				w.Apply().Want(address, reconcile.Failed, store.Create, "no answer")
				postdate(w)
				notice(w)
				time.Sleep(3 * time.Hour)
				w.Destroy().Want(address, reconcile.Converged, store.Delete)
			})
		})
	}
}
