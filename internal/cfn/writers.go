package cfn

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Write is an operation on a stack or a set. Token is empty if it was given none.
type Write struct {
	Token string
	Time  time.Time
}

// WritesSince lists a stack's operations, newest first, down to the first at which stop is true. A deleted stack
// has none. marked is false where no event bears a token or an operation id, as on emulators.
func (c Client) WritesSince(ctx context.Context, id string, stop func(Write) bool) (writes []Write, marked bool, err error) {
	read := 0
	err = c.back(ctx, id, func(e Event) bool {
		read++
		marked = marked || e.Token != "" || e.OperationID != ""
		w := Write{e.Token, e.Time}
		switch {
		case !e.OfStack:
		case e.Status == "DELETE_COMPLETE", stop(w):
			return false
		case slices.Contains([]string{"CREATE", "UPDATE", "IMPORT"}, strings.TrimSuffix(e.Status, "_IN_PROGRESS")):
			writes = append(writes, w)
		}
		return read < searchLimit
	})
	if isMissing(err) {
		return nil, marked, nil
	}
	return writes, marked, err
}
