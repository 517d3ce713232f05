package reconcile

import (
	"bytes"
	"slices"

	"github.com/restack/restack/store"
)

// label names the record after its node, unless the node only borrows a config's record.
// Until it has converged, what is deployed may still use its old dependencies.
func (p *pass) label(t *task, rec *store.Record, c store.Control, converged bool) bool {
	if t.borrows(rec) {
		return false
	}
	keys := t.dependencyKeys()
	if !converged {
		keys = sortedKeys(append(keys, rec.DependsOn...))
	}
	same := rec.Address == t.Address && rec.Standalone == t.Standalone && !rec.Orphaned && slices.Equal(rec.DependsOn, keys) && bytes.Equal(rec.Recipe, t.Recipe)
	// A new author alone is not worth a write.
	rec.Recipe, rec.Author = t.Recipe, succeed(authorOf(rec, c), p.author)
	rec.Address, rec.Standalone, rec.Orphaned, rec.DependsOn = t.Address, t.Standalone, false, keys
	return !same
}

func (t *task) borrows(rec *store.Record) bool {
	return t.Standalone && !rec.Standalone && rec.Version() != ""
}
