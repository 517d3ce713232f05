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

// edition is a template or an include on the newer side of a diff.
type edition struct {
	name, label, sum string
	text             func() ([]byte, error)
}

// Diff returns the templates and includes that differ from those of the applied revision, which may be nil.
func (b *Bundle) Diff(ctx context.Context, blobs *store.Store, applied *store.Revision) ([]reconcile.Diff, error) {
	var now []edition
	for it := range b.root.all() {
		if it.tracked && it.isTemplate() {
			now = append(now, edition{it.name, it.source.Location.String(), it.content.SHA256, func() ([]byte, error) { return b.text(ctx, it) }})
		}
	}
	return diffTexts(ctx, blobs, textsOf(applied), now)
}

// DiffStored returns the templates and includes that differ between two revisions, from the state alone.
func DiffStored(ctx context.Context, blobs *store.Store, from, to *store.Revision) ([]reconcile.Diff, error) {
	var now []edition
	for _, c := range textsOf(to) {
		now = append(now, edition{c.Name, c.Location, c.SHA256, func() ([]byte, error) { return blobs.Blob(ctx, c.SHA256) }})
	}
	return diffTexts(ctx, blobs, textsOf(from), now)
}

func diffTexts(ctx context.Context, blobs *store.Store, before []store.Content, now []edition) ([]reconcile.Diff, error) {
	left := byName(before)
	for _, was := range before {
		if !slices.ContainsFunc(now, func(e edition) bool { return e.name == was.Name }) {
			now = append(now, edition{name: was.Name, label: was.Location, text: func() ([]byte, error) { return nil, nil }})
		}
	}
	var diffs []reconcile.Diff
	for _, e := range now {
		if left[e.name].SHA256 == e.sum {
			continue
		}
		d, err := diffOf(ctx, blobs, left[e.name], e)
		if err != nil {
			return nil, err
		}
		// One template may be nested many times.
		if !slices.Contains(diffs, d) {
			diffs = append(diffs, d)
		}
	}
	return diffs, nil
}

func diffOf(ctx context.Context, blobs *store.Store, was store.Content, now edition) (reconcile.Diff, error) {
	body, err := now.text()
	if errors.Is(err, store.ErrNoBlob) {
		return reconcile.Diff{Name: now.label + " (the new text is not stored)"}, nil
	}
	d := reconcile.Diff{Name: now.label, New: plainText(body)}
	if was.SHA256 == "" || err != nil {
		return d, err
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
