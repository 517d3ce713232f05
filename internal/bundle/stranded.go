package bundle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/restack/restack/internal/template"
)

// Deployed is a stack as it runs.
type Deployed struct {
	// Since is when its last operation began, or if that was on record, ended.
	Since time.Time
	// Parameters are its own, and Template returns its template.
	Parameters map[string]template.Value
	Template   func(context.Context) (*template.Template, error)
	// Force takes a person's word that a child of which there is no memory names new locations.
	Force bool
}

// Stranded finds unpinned code of which there is no memory, that was written after
// a stack's last operation at a location which the stack already uses. An update
// would pass for having deployed it.
func (b *Bundle) Stranded(ctx context.Context, d Deployed) (obstacle, err error) {
	b.deployed = &d
	since := d.Since.Truncate(time.Second) // as S3 keeps it
	var was *template.Scan
	for it := range b.root.all() {
		if it.way != loose || !it.readOnce() || it.content.Modified.Before(since) || b.use.Memory.Loose[it.looseKey()] != "" {
			continue
		}
		top, moved, unsure := it, false, false
		for ; top.parent != b.root; top = top.parent {
			if !top.parent.content.Modified.Before(since) {
				known, changed := b.use.Memory.recall(top.parent)
				moved, unsure = moved || changed, unsure || !known
			}
		}
		if moved || unsure && d.Force {
			continue
		}
		if was == nil {
			if was, err = b.scanDeployed(ctx, d); err != nil {
				return nil, err
			}
		}
		if slices.ContainsFunc(was.References, func(ref template.Reference) bool {
			return ref.ID == top.ref.ID && (ref.Active == nil || *ref.Active) && ref.Location == top.ref.Location && maps.Equal(ref.Parameters, top.ref.Parameters)
		}) {
			if obstacle = b.undeployable(it); unsure {
				obstacle = fmt.Errorf("%w\nThe nested template is newer than the stack too. If it now names this location for the first time, use --force", obstacle)
			}
			return obstacle, nil
		}
	}
	return nil, nil
}

func (b *Bundle) scanDeployed(ctx context.Context, d Deployed) (*template.Scan, error) {
	t, err := d.Template(ctx)
	if t == nil {
		return &template.Scan{}, err
	}
	c := b.root.context
	c.Parameters = d.Parameters
	scan, err := t.Scan(c)
	return &scan, err
}
