package reconcile

import (
	"bytes"
	"reflect"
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
	claimed := p.claim(t, rec)
	// A new author alone is not worth a write, and a new owner is no cause for a daemon to stand down.
	if !same || !claimed || !converged {
		rec.Author = succeed(authorOf(rec, c), p.author)
	}
	rec.Address, rec.Standalone, rec.Orphaned, rec.DependsOn, rec.Recipe = t.Address, t.Standalone, false, keys, t.Recipe
	return !same || claimed
}

// claim makes the record the pass's config's own, and reports whether that changed it.
func (p *pass) claim(t *task, rec *store.Record) (changed bool) {
	if p.identity.Is == (store.Owner{}) || t.Standalone {
		return false
	}
	changed = rec.Owner != p.identity.Is || !reflect.DeepEqual(rec.Aim, t.Aim)
	rec.Owner, rec.Aim = p.identity.Is, t.Aim
	return changed
}

func (t *task) borrows(rec *store.Record) bool {
	return t.Standalone && !rec.Standalone && rec.Version() != ""
}
