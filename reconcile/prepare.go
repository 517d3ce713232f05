package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// ErrLookAgain may be wrapped by [Observation.Prepare] and [Reading.Stage]
// when content has moved since it was observed.
var ErrLookAgain = errors.New("look again")

// prepare previews the write, stages its content and makes its request, unless the journal has it already.
func (w writer) prepare(ctx context.Context, f finding) (_ finding, op store.Operation, err error) {
	l := f.look
	switch f.done.writes++; {
	case l.obs.Partial:
		return f, op, errors.New("a value is still unknown although its dependencies have ended")
	case f.done.writes > maxWrites:
		return f, op, fmt.Errorf("it changed again during each of %d operations in a row\nRun again once its inputs stand still", maxWrites)
	case f.unsent != nil:
		return f, *f.record.Pending, nil
	}
	if f, err = w.check(ctx, f); err == nil {
		f, err = w.review(ctx, f)
	}
	if err != nil {
		return f, op, err
	}
	op = store.Operation{
		Token: newToken(l.digest()), Action: l.Action, Revision: l.obs.Revision, Reasons: l.reasons,
		Secrets: l.obs.Secrets, Replays: l.replays, Stamp: l.stamp, Settings: l.obs.Settings,
	}
	op.Echoes, _ = f.changesInARow(f.judged)
	if op.Request, err = l.request(ctx); err != nil && !errors.Is(err, ErrLookAgain) {
		f, err = w.noteError(ctx, f, secret.Error(err, l.obs.Secrets))
	}
	return f, op, err
}

// review gives the verdict with a preview, if it needs one.
func (w writer) review(ctx context.Context, f finding) (finding, error) {
	if !f.needsPreview {
		return f, nil
	}
	preview := &verdict.Preview{}
	rules := slices.DeleteFunc(slices.Clone(w.task.Hold), func(r Rule) bool { return r == HoldOutside || r == HoldAll })
	if len(rules) > 0 && !f.look.AdjustOnly {
		effects, err := f.look.preview(ctx, rules)
		if err != nil {
			return f, fmt.Errorf("preview: %w", err)
		}
		for _, e := range effects {
			preview.Effects = append(preview.Effects, verdict.Effect{Text: e.String(), Holds: names(e.Rules), Failed: e.Failed})
		}
	}
	facts := w.facts(ctx, w.task, f)
	facts.Write.Preview = preview
	if f = f.judgedOn(facts); !f.verdict.Go() {
		return f, errStopped
	}
	return f, nil
}

func (l look) preview(ctx context.Context, rules []Rule) ([]Effect, error) {
	if l.obs.Preview == nil {
		unknown := Effect{Action: "unknown", Detail: "this kind of resource has no preview", Rules: []Rule{HoldIAM}}
		if l.obs.Exists { // a create replaces and removes nothing
			unknown.Rules = []Rule{HoldStateful, HoldDestructive, HoldIAM}
		}
		return []Effect{unknown}, nil
	}
	// The preview may name a source's copy.
	if err := l.stage(ctx); err != nil {
		return nil, err
	}
	effects, err := l.obs.Preview(ctx, rules)
	for i := range effects {
		effects[i].Detail = secret.Mask(effects[i].Detail, l.obs.Secrets)
	}
	if errors.Is(err, ErrLookAgain) {
		return nil, ErrLookAgain
	}
	return effects, secret.Error(err, l.obs.Secrets)
}

func (l look) stage(ctx context.Context) error {
	for _, stage := range l.stages {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l look) request(ctx context.Context) (json.RawMessage, error) {
	if err := l.stage(ctx); err != nil {
		return nil, err
	}
	if err := l.keep(ctx); err != nil {
		return nil, err
	}
	return l.obs.Prepare(ctx, l.Change)
}

// keep stores the templates of the revision, and of what it replaces.
func (l look) keep(ctx context.Context) error {
	if err := l.preserve(ctx); err != nil || l.obs.Keep == nil {
		return err
	}
	return l.obs.Keep(ctx)
}

// noteError records why no request could be made, and returns that.
func (w writer) noteError(ctx context.Context, f finding, cause error) (finding, error) {
	if ctx.Err() != nil {
		return f, cause
	}
	failed := f
	failed.look, failed.verdict = failedLook(cause), verdict.Verdict{}
	failed, err := w.note(ctx, failed)
	f.record = failed.record
	return f, errors.Join(cause, err)
}
