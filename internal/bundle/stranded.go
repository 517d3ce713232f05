package bundle

import (
	"context"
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
		top, moved := it, false
		for ; top.parent != b.root; top = top.parent {
			moved = moved || !top.parent.content.Modified.Before(since) && b.use.Memory.showsChange(top.parent)
		}
		if was == nil {
			if was, err = b.scanDeployed(ctx, d); err != nil {
				return nil, err
			}
		}
		if !moved && slices.ContainsFunc(was.References, func(ref template.Reference) bool {
			return ref.ID == top.ref.ID && (ref.Active == nil || *ref.Active) && ref.Location == top.ref.Location && maps.Equal(ref.Parameters, top.ref.Parameters)
		}) {
			return b.undeployable(it), nil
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
