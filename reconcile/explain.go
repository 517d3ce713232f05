package reconcile

import (
	"context"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/store"
)

// explain adds to the plan of a resource that is to be written.
func (p *pass) explain(ctx context.Context, t *task) {
	if !t.selected || t.isSource() || t.lost != nil || t.result.Action == store.None || t.record.Pending != nil {
		return
	}
	l := p.look(ctx, t, t.upstream(), false)
	if l.obs == nil {
		return
	}
	var err error
	if p.Diff && l.obs.Diff != nil {
		t.result.Diffs, err = l.obs.Diff(ctx)
		for i, d := range t.result.Diffs {
			t.result.Diffs[i] = Diff{secret.Mask(d.Name, l.obs.Secrets), secret.Mask(d.Old, l.obs.Secrets), secret.Mask(d.New, l.obs.Secrets)}
		}
	}
	if p.Preview && err == nil && l.obs.Obstacle == nil && !l.obs.Partial && !l.busy() && !l.AdjustOnly {
		if _, err = p.freshUpstream(ctx, t, &l.stages); err == nil {
			if t.result.Effects, err = l.preview(ctx, nil); err == nil && len(t.result.Effects) == 0 {
				t.result.Notes = append(t.result.Notes, "the preview shows no change to any resource")
			}
		}
	}
	if err != nil {
		t.fail(secret.Error(err, l.obs.Secrets))
	}
}
