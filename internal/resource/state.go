package resource

import (
	"encoding/json"
	"fmt"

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
