package resource

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// KeepsData reports whether a template of the applied revision has a resource that keeps data. One that cannot be read may.
func KeepsData(ctx context.Context, rec *store.Record, blobs *store.Store) bool {
	return slices.ContainsFunc(rec.Applied.Contents, func(c store.Content) bool {
		if c.Depth > 0 && c.Kind != template.KindNested {
			return false
		}
		body, err := blobs.Blob(ctx, c.SHA256)
		if err != nil {
			return true
		}
		t, err := template.Parse(body)
		if err != nil {
			return true
		}
		summary := t.Summary()
		return summary.OpenTypes || slices.ContainsFunc(summary.Types, func(kind string) bool {
			return slices.Contains(RulesFor("remove", kind), reconcile.HoldStateful)
		})
	})
}
