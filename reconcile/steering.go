package reconcile

import (
	"slices"
	"strings"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/store"
)

// steeringNotes gives the command that ends a rollback, and the reasons that people gave.
func steeringNotes(rec *store.Record, c store.Control) (notes []string) {
	if c.Rollback.To != "" {
		notes = append(notes, howToEnd(rec, c.Rollback))
	}
	if c.RollbackReason != "" {
		notes = append(notes, "the reason for the rollback: "+c.RollbackReason)
	}
	if c.PauseReason != "" {
		notes = append(notes, "the reason for the pause: "+c.PauseReason)
	}
	return notes
}

// howToEnd names the revision that the rollback left, since going to any other is a rollback too.
func howToEnd(rec *store.Record, r store.Rollback) string {
	for _, left := range slices.Backward(rec.Revisions) {
		if left.Digest != r.To && digestOfLeft(r, left.Inputs) == r.Left {
			address := rec.Address
			if address != addr.Block(address) {
				address = "'" + strings.ReplaceAll(address, "'", `'\''`) + "'"
			}
			return "to end the rollback now: restack rollback " + address + " --to sha256:" + shortDigest(left.Digest)
		}
	}
	return "what it left is not among its revisions, so only such a change ends the rollback"
}
