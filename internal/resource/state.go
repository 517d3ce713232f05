package resource

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/restack/restack/store"
)

// StateOf decodes a kind's own part of a record, which is zero in a new one.
func StateOf[S any](rec *store.Record) (s S, err error) {
	if len(rec.State) > 0 {
		if err = json.Unmarshal(rec.State, &s); err != nil {
			err = fmt.Errorf("read the record of %s: %w", rec.Key, err)
		}
	}
	return s, err
}

// Owned reports whether what the record describes is restack's to delete: it has run a revision or been
// written to, and has not only been looked at. own is its id as of then, since another may have taken its name.
func Owned(rec *store.Record, own string) bool {
	return rec.ID != "" && rec.ID == own && (rec.Applied != nil || slices.ContainsFunc(rec.History, func(e store.Entry) bool { return e.Token != "" }))
}

// LastDeployed returns when restack's last successful operation ended, unless anyone's began later.
// A time in the future is from a clock that is ahead, and would hide all that is written until then.
func LastDeployed(rec *store.Record, began time.Time) time.Time {
	for _, e := range slices.Backward(rec.History) {
		if e.Result != store.Succeeded {
			continue
		}
		if e.Time.After(began) && !e.Time.After(time.Now()) {
			return e.Time
		}
		break
	}
	return began
}
