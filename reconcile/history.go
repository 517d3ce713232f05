package reconcile

import (
	"slices"
	"time"

	"github.com/restack/restack/store"
)

// historyLength is how many entries a record keeps.
const historyLength = 20

func addHistory(rec *store.Record, e store.Entry) {
	e.Time = time.Now().UTC()
	rec.History = append(slices.Clip(rec.History), e)
	if len(rec.History) <= historyLength {
		return
	}
	// However many failures follow, the live revision and the one before it stay.
	drop, deployed := 0, 0
	for i, e := range slices.Backward(rec.History) {
		if e.Digest != "" && e.Result != store.Failed {
			if deployed++; deployed <= 2 {
				continue
			}
		}
		drop = i
	}
	rec.History = slices.Delete(rec.History, drop, drop+1)
}

func lastEntry(rec *store.Record) store.Entry {
	if len(rec.History) == 0 {
		return store.Entry{}
	}
	return rec.History[len(rec.History)-1]
}
