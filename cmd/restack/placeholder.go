package main

import (
	"context"
	"errors"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// isPlaceholder reports whether the record only says why its resource has yet to be created.
func isPlaceholder(rec *store.Record) bool {
	return rec.ID == "" && rec.Applied == nil && rec.Pending == nil && rec.Hold == nil && len(rec.State)+len(rec.History)+len(rec.Abandoned) == 0
}

// dropPlaceholder never deletes from AWS: nobody was asked, and a pass may have created the resource since.
func dropPlaceholder(ctx context.Context, state *store.Store, rec *store.Record) reconcile.Result {
	r := reconcile.Result{Address: rec.Address, Key: rec.Key, Action: store.None, Status: reconcile.Failed}
	if r.Err = deleteIfPlaceholder(ctx, state, rec.Key); r.Err == nil {
		r.Status, r.Notes = reconcile.Converged, []string{"it was never deployed, so there is nothing to delete"}
	}
	return r
}

func deleteIfPlaceholder(ctx context.Context, state *store.Store, key store.Key) error {
	lock, err := state.Lock(ctx, key)
	if err != nil {
		return err
	}
	defer lock.Release()
	rec, err := state.Get(ctx, key)
	switch {
	case err != nil || rec.Version() == "":
		return err
	case !isPlaceholder(rec):
		return errors.New("a pass has worked on it meanwhile\nRun again")
	}
	return lock.Delete(ctx, rec)
}
