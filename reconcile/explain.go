package reconcile

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/store"
)

// explain adds to the plan of a resource that is to be written.
func (p *pass) explain(ctx context.Context, t *task) finding {
	f := t.finding()
	if f.look.obs == nil || f.look.Action == store.None {
		return f
	}
	l := p.look(ctx, t, f, t.offers(f.early), false)
	if l.obs == nil {
		return f
	}
	var err error
	if p.Diff && l.obs.Diff != nil {
		f.diffs, err = l.obs.Diff(ctx)
		for i, d := range f.diffs {
			f.diffs[i] = Diff{secret.Mask(d.Name, l.obs.Secrets), secret.Mask(d.Old, l.obs.Secrets), secret.Mask(d.New, l.obs.Secrets)}
		}
	}
	if p.Preview && err == nil && l.obs.Obstacle == nil && !l.obs.Partial && !l.busy() && !l.AdjustOnly {
		if f.effects, err = l.preview(ctx, nil); err == nil && len(f.effects) == 0 {
			obs := *f.look.obs
			obs.Notes, f.look.obs = append(slices.Clip(obs.Notes), "the preview shows no change to any resource"), &obs
		}
	}
	if err != nil {
		f.ended = &ending{status: Failed, err: secret.Error(err, l.obs.Secrets)}
	}
	return f
}
