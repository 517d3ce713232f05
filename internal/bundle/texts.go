package bundle

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

func isText(kind string) bool {
	return kind == kindRoot || kind == template.KindNested || kind == template.KindInclude
}

// text returns a template or an include as its author wrote it.
func (b *Bundle) text(ctx context.Context, it *item) ([]byte, error) {
	if it.body != nil {
		return it.body, nil
	}
	return b.loader.Reader.Bytes(ctx, it.source, it.content)
}

// Text returns the template or include with that hash, or nil if the bundle has none.
func (b *Bundle) Text(ctx context.Context, sum string) ([]byte, error) {
	for it := range b.root.all() {
		if it.tracked && it.isTemplate() && it.content.SHA256 == sum {
			return b.text(ctx, it)
		}
	}
	return nil, nil
}

// textsOf lists the templates and includes of a revision, which may be nil.
func textsOf(r *store.Revision) []store.Content {
	if r == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Contents), func(c store.Content) bool { return !c.Tracked || !isText(c.Kind) })
}

// Keep stores each template and include that the applied revision, which may be nil, does not have.
func (b *Bundle) Keep(ctx context.Context, blobs *store.Store, applied *store.Revision) error {
	stored := map[string]bool{}
	for _, c := range textsOf(applied) {
		stored[c.SHA256] = true
	}
	for it := range b.root.all() {
		if !it.tracked || !it.isTemplate() || stored[it.content.SHA256] {
			continue
		}
		body, err := b.text(ctx, it)
		if err != nil {
			return err
		}
		if err := blobs.PutBlob(ctx, body); err != nil {
			return err
		}
		stored[it.content.SHA256] = true
	}
	return nil
}

// Diff returns the templates and includes that differ from those of the applied revision, which may be nil.
func (b *Bundle) Diff(ctx context.Context, blobs *store.Store, applied *store.Revision) ([]reconcile.Diff, error) {
	var diffs []reconcile.Diff
	add := func(name string, was store.Content, body []byte) error {
		d, err := diffOf(ctx, blobs, name, was, body)
		// One template may be nested many times.
		if !slices.Contains(diffs, d) {
			diffs = append(diffs, d)
		}
		return err
	}
	before := textsOf(applied)
	left := byName(before)
	for it := range b.root.all() {
		if !it.tracked || !it.isTemplate() {
			continue
		}
		was := left[it.name]
		if delete(left, it.name); was.SHA256 == it.content.SHA256 {
			continue
		}
		body, err := b.text(ctx, it)
		if err == nil {
			err = add(it.source.Location.String(), was, body)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, was := range before {
		if _, removed := left[was.Name]; removed {
			if err := add(was.Location, was, nil); err != nil {
				return nil, err
			}
		}
	}
	return diffs, nil
}

func diffOf(ctx context.Context, blobs *store.Store, name string, was store.Content, body []byte) (reconcile.Diff, error) {
	d := reconcile.Diff{Name: name, New: plainText(body)}
	if was.SHA256 == "" {
		return d, nil
	}
	old, err := blobs.Blob(ctx, was.SHA256)
	switch d.Old = plainText(old); {
	case errors.Is(err, store.ErrNoBlob):
		d.Name += " (the old text is not stored)"
	case err != nil:
		return d, err
	case d.Old == d.New:
		d.Name += " (only line endings or a byte-order mark differ)"
	}
	return d, nil
}

func plainText(body []byte) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(body), "\ufeff"), "\r\n", "\n")
}
