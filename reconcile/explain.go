package reconcile

import (
	"context"
	"slices"
	"strings"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// explain adds to the plan of a resource that is to be written, or says why it cannot.
func (p *pass) explain(ctx context.Context, t *task) finding {
	f := t.finding()
	switch {
	case t.isSource() || t.role < consulted || f.ended != nil:
		return f
	case f.record.Pending != nil:
		return p.unexplained(f, "an operation on it has not ended")
	case f.look.obs == nil && f.verdict.Reason == verdict.Dependency:
		return p.unexplained(f, "the values that it depends on cannot be relied on")
	case f.look.obs == nil || f.look.Action == store.None: // its error says why, or there is nothing to show
		return f
	}
	b := p.basisOf(ctx, t, f)
	if b.obs == nil {
		return p.unexplained(f, firstLine(b.err))
	}
	if b.assumed != "" {
		f = f.noting(p.asked() + " made with today's outputs of " + b.assumed + ", which may change")
	}
	var err error
	if p.Diff {
		f, err = b.addDiffs(ctx, f)
	}
	if p.Preview && err == nil {
		f, err = b.addEffects(ctx, f)
	}
	if err != nil {
		f.ended = &ending{status: Failed, err: secret.Error(err, b.obs.Secrets)}
	}
	return f
}

func (p *pass) asked() string {
	switch {
	case !p.Preview:
		return "diff"
	case !p.Diff:
		return "preview"
	}
	return "diff and preview"
}

func (p *pass) unexplained(f finding, why string) finding {
	return f.noting("no " + strings.Replace(p.asked(), "and", "or", 1) + ": " + why)
}

// basis is the look that a diff and a preview are made from.
type basis struct {
	look
	// assumed names the changing dependencies whose values it takes as they are today.
	assumed string
	// lacking says why it is still partial.
	lacking string
}

func (p *pass) basisOf(ctx context.Context, t *task, f finding) basis {
	b := basis{lacking: "a value that it uses is known only after apply"}
	if f.look.obs.Partial {
		var now present
		up, err := now.upstream(ctx, t, f.early)
		l := failedLook(err)
		if err == nil {
			l = p.look(ctx, t, f, up, false)
		}
		switch {
		case l.obs == nil:
			b.lacking = "it cannot be worked out with today's outputs: " + firstLine(l.err)
		case !l.obs.Partial:
			return basis{look: l, assumed: strings.Join(now.changing, ", ")}
		case len(now.absent) > 0:
			b.lacking = "it uses outputs of " + strings.Join(now.absent, ", ") + ", which do not exist yet"
		}
	}
	b.look = p.look(ctx, t, f, t.offers(f.early), false)
	return b
}

func (b basis) addDiffs(ctx context.Context, f finding) (_ finding, err error) {
	switch {
	case b.obs.Diff == nil && b.obs.Partial:
		return f.noting("no diff: " + b.lacking), nil
	case b.obs.Diff == nil:
		return f.noting("no diff: this kind of resource has no template"), nil
	}
	f.diffs, err = b.obs.Diff(ctx)
	for i, d := range f.diffs {
		f.diffs[i] = Diff{secret.Mask(d.Name, b.obs.Secrets), secret.Mask(d.Old, b.obs.Secrets), secret.Mask(d.New, b.obs.Secrets)}
	}
	return f, err
}

func (b basis) addEffects(ctx context.Context, f finding) (_ finding, err error) {
	if why := b.whyNoPreview(); why != "" {
		return f.noting("no preview: " + why), nil
	}
	if b.Action != store.None {
		f.effects, err = b.preview(ctx, nil)
	}
	switch {
	case err != nil && b.assumed != "" && ctx.Err() == nil: // it may need what its dependencies have yet to make
		return f.noting("no preview: " + firstLine(secret.Error(err, b.obs.Secrets))), nil
	case err == nil && len(f.effects) == 0:
		f = f.noting("the preview shows no change to any resource")
	}
	return f, err
}

func (b basis) whyNoPreview() string {
	switch {
	case b.obs.Partial:
		return b.lacking
	case b.busy():
		return "someone else's operation on it has not ended"
	case b.Action != store.None && b.obs.Obstacle != nil:
		return "it cannot be deployed: " + firstLine(b.obs.Obstacle)
	case b.AdjustOnly:
		return "its template, parameters and tags stay as they are"
	}
	return ""
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func (f finding) noting(note string) finding {
	f.remarks = append(slices.Clip(f.remarks), note)
	return f
}
