package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/restack/restack/store"
)

// Rollback deploys an earlier revision of what opts.Addresses names, even if
// it is paused, and keeps it there until the inputs that it left have changed.
// to is the start of a digest, or empty for the last good one: that before the
// live one, or the live one itself after an update that has failed.
func (e *Engine) Rollback(ctx context.Context, opts Pass, to string) ([]Result, error) {
	if len(opts.Addresses) == 0 {
		return nil, errors.New("a rollback needs an address")
	}
	opts.Wait, opts.Prune = true, nil
	p, err := e.begin(ctx, opts, rollingBack)
	if err == nil {
		_, err = p.surveyAll(ctx)
	}
	if err != nil {
		return nil, err
	}
	// All are checked before any is steered, so that a block goes back whole or not at all.
	var plans []rollbackPlan
	for _, t := range p.tasks {
		if t.role == named {
			plan, err := p.planRollback(ctx, t, to)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", t.Address, err)
			}
			plans = append(plans, plan)
		}
	}
	for _, plan := range plans {
		if err := p.steerBack(ctx, plan); err != nil {
			return nil, err
		}
	}
	if p, err = e.begin(ctx, opts, rollingBack); err != nil {
		return nil, err
	}
	for _, plan := range plans {
		t := p.tasks[plan.task.index]
		t.target, t.unsteered = &plan.target, plan.control == store.Rollback{}
	}
	return p.apply(ctx)
}

type rollbackPlan struct {
	task   *task
	target store.Revision
	// control is zero if the config names the target itself.
	control store.Rollback
	failure *store.Failure
}

// steerBack puts a rollback in force. A revision that had failed is undone by it too.
func (p *pass) steerBack(ctx context.Context, plan rollbackPlan) error {
	if plan.failure != nil {
		if _, err := p.locked(ctx, plan.task, plan.task.finding(), p.writers, writer.undoFailure); err != nil {
			return fmt.Errorf("%s: %w", plan.task.Address, err)
		}
	}
	err := p.state.Steer(ctx, plan.task.key, func(c *store.Control) { c.Address, c.Rollback = plan.task.Address, plan.control })
	if err == nil {
		p.state.Log(ctx, plan.task.key, plan.task.Address, store.EventRollback, plan.target.Digest)
	}
	return err
}

func (w writer) undoFailure(ctx context.Context, f finding) (finding, error) {
	rec := *f.record
	if rec.Failure == nil || slices.ContainsFunc(rec.Revisions, func(r store.Revision) bool { return sameInputs(r, rec.Failure.Revision) }) {
		return f, nil
	}
	failed := rec.Failure.Revision
	failed.Undone = true
	rec.Revisions = trimmed(append(slices.Clip(rec.Revisions), failed))
	return w.save(ctx, f, &rec)
}

func (p *pass) planRollback(ctx context.Context, t *task, to string) (plan rollbackPlan, err error) {
	if t.isSource() || t.lost != nil {
		return plan, errors.Join(t.lost, errors.New("it has no record to go back in"))
	}
	// Which revision is live is known only once the journal is empty.
	f := t.finding()
	if op := f.record.Pending; op != nil {
		if f, err = p.locked(ctx, t, f, p.writers, writer.empty); err != nil {
			return plan, err
		}
		if abandoned(f.record, op.Token) >= 0 && op.Replays == "" && f.record.Applied != nil {
			to = cmp.Or(to, currentRevision(f.record)) // what was to be undone never went out
		}
	}
	plan.task, plan.failure = t, f.record.Failure
	view, up := p.view(t, f, false), t.offers(false)
	if plan.target, err = t.goal(f.record, cmp.Or(to, afterFailure(f.stored)), up); err != nil {
		return plan, err
	}
	// What is left is what the config names now, which a later pass would otherwise deploy.
	left := lastWanted(f.stored, plan.target).Inputs
	if now, err := t.observe(ctx, up, view); err == nil && !now.Partial {
		left = now.Revision.Inputs
	}
	view.Replay = &plan.target
	replayed, err := t.observe(ctx, up, view)
	if err == nil && replayed.Wait == nil {
		err = replayed.Obstacle
	}
	if names := t.ownInputs(differingInputs(left, plan.target.Inputs)); err == nil && names != nil {
		list, _ := json.Marshal(names) // strings always encode
		plan.control = store.Rollback{To: plan.target.Digest, Inputs: string(list)}
		plan.control.Left = digestOfLeft(plan.control, left)
	}
	return plan, err
}

// goal finds the revision to go back to. It passes over those that the live one has only followed a dependency's rollback from.
func (t *task) goal(rec *store.Record, to string, up upstream) (store.Revision, error) {
	if to == "" && rec.Applied != nil {
		for _, r := range slices.Backward(rec.Revisions) {
			isOwn := func(name string) bool { return !t.hasRolledBackSupplier(name, up) }
			if len(up.rolledBack) > 0 && !r.Undone && r.Digest != currentRevision(rec) && slices.ContainsFunc(differingInputs(r.Inputs, rec.Applied.Inputs), isOwn) {
				return r, nil
			}
		}
	}
	return earlier(rec, to)
}
