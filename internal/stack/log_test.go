package stack_test

import (
	"context"
	"testing"
	"time"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

func readLog(w *passtest.World) []store.LogEntry {
	w.Helper()
	snapshot, err := w.State().Snapshot(w.Context())
	w.Must(err)
	entries, err := w.State().ReadLog(w.Context(), snapshot)
	w.Must(err)
	return entries
}

func TestLogOutlivesHistoryAndDeletion(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w)
		for i := range 24 {
			w.Put("app.yaml", queue(i+2, ""))
			w.Apply().Want(app, converged, "update")
		}
		if log := readLog(w); len(log) != 25 || log[0].Event != "create" {
			w.Fatalf("got %d entries, from %+v", len(log), log[0])
		}
		w.Pass(func(e *reconcile.Engine, ctx context.Context, p reconcile.Pass) ([]reconcile.Result, error) {
			return e.Destroy(store.WithReason(ctx, "retired"), p, []store.Key{w.Records()[0].Key})
		}, reconcile.Pass{}).Want(app, converged, "delete")
		if log := readLog(w); len(log) != 26 || log[25].Event != "delete" || log[25].Result != store.Succeeded || log[25].By.Reason != "retired" {
			w.Fatalf("got %d entries, up to %+v", len(log), log[len(log)-1])
		}
	})
}

func TestLogNamesWhoBeganAnOperation(t *testing.T) {
	slowUpdate(t, func(w *passtest.World) {
		ctx, stop := context.WithTimeout(store.WithReason(w.Context(), "hotfix"), time.Minute)
		defer stop()
		_, _ = w.Try(ctx, (*reconcile.Engine).Apply, reconcile.Pass{}) // it was cut short
		for _, want := range []store.Result{store.Running, store.Succeeded} {
			if log := readLog(w); len(log) != 2 || log[1].Result != want || log[1].By.Reason != "hotfix" {
				w.Fatalf("want %s, got %+v", want, log)
			}
			w.Apply()
		}
	})
}
