package resource

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/store"
)

// Accounted returns a test of whether an operation is the record's own, or came before the record took the resource as it was.
func Accounted(rec *store.Record) func(cfn.Write) bool {
	var tokens []string
	var accepted time.Time
	taken := false
	for _, e := range rec.History {
		// A later pass that finds nothing to do has not taken the resource back.
		if !taken && (e.Result == store.Adopted || e.Result == store.NoEffect) {
			accepted = e.Time
		}
		taken = taken || e.Digest != "" && e.Result != store.Failed
		tokens = append(tokens, e.Token)
	}
	for _, op := range rec.Abandoned {
		tokens = append(tokens, op.Token)
	}
	if rec.Pending != nil {
		tokens = append(tokens, rec.Pending.Token)
	}
	return func(w cfn.Write) bool {
		// A step's token starts with its operation's. A time in the future would hide all that is written until then.
		return !w.Time.After(accepted) && !accepted.After(time.Now()) ||
			slices.ContainsFunc(tokens, func(token string) bool { return token != "" && strings.HasPrefix(w.Token, token) })
	}
}

// OtherWriter words the newest of the operations that restack made, which is another state's since the record does not account for it.
func OtherWriter(unaccounted []cfn.Write) string {
	for _, w := range unaccounted {
		if strings.HasPrefix(w.Token, TokenPrefix) {
			return fmt.Sprintf("another state has updated it since, at %s (%s)", w.Time.UTC().Format(time.RFC3339), w.Token)
		}
	}
	return ""
}
