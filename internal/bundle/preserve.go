package bundle

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/template"
)

// wantsCopy reports whether it is code that stays in place, for which a rollback could use a copy.
func (b *Bundle) wantsCopy(it *item) bool {
	return it.stays && it.ref.Kind == template.KindCode && b.bucket.Name != ""
}

// CopyCode copies the code that stays in place to the artifact bucket, so that a rollback has it after it is overwritten.
// It returns trigger.ErrMoved if that is no longer what was hashed.
func (b *Bundle) CopyCode(ctx context.Context) error {
	s := &stager{b, map[string]bool{}}
	for it := range b.root.all() {
		if b.wantsCopy(it) {
			if _, err := s.copyCode(ctx, it); err != nil {
				return err
			}
		}
	}
	return nil
}

// NoteCopies reports whether CopyCode has work that m does not know to be done, and notes it there as done.
func (b *Bundle) NoteCopies(m *Memory) bool {
	bucket := keyOf(b.bucket.Name)
	if m.Copied == bucket || !slices.ContainsFunc(slices.Collect(b.root.all()), b.wantsCopy) {
		return false
	}
	m.Copied = bucket
	return true
}
