package passtest

import (
	"context"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

// Cancel cancels what runs on one resource, as another process would, with no config.
func (w *World) Cancel(address string) error {
	w.Helper()
	base := w.AWS.Config()
	pass := config.Wire(reconcile.Pass{}, nil, awsclient.NewPool(awsclient.Options{Base: &base}), trigger.Options{})
	return reconcile.New(w.State(), 0).Cancel(w.Context(), pass, w.Records(address))[0]
}

// ApplyWhile runs a bare apply, and calls do once it has run for a while.
func (w *World) ApplyWhile(after time.Duration, do func()) Results {
	w.Helper()
	done := make(chan struct{})
	var results []reconcile.Result
	var err error
	go func() {
		defer close(done)
		results, err = w.Try(w.Context(), (*reconcile.Engine).Apply, reconcile.Pass{})
	}()
	time.Sleep(after)
	do()
	<-done
	w.Must(err)
	return Results{w, results}
}

// ApplyFor runs a bare apply that is cut short, and leaves its operation in the journal.
func (w *World) ApplyFor(d time.Duration) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), d)
	defer cancel()
	_, _ = w.Try(ctx, (*reconcile.Engine).Apply, reconcile.Pass{}) // it was cut short
	if w.Records()[0].Pending == nil {
		w.Fatalf("nothing is under way after %s", d)
	}
}
