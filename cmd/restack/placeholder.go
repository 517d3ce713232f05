package main

import "github.com/restack/restack/store"

// isPlaceholder reports whether the record only says why its resource has yet to be created.
func isPlaceholder(rec *store.Record) bool {
	return rec.ID == "" && rec.Applied == nil && rec.Pending == nil && rec.Hold == nil && len(rec.State)+len(rec.History)+len(rec.Abandoned) == 0
}
