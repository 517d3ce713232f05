package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/store"
)

// Rollback deploys an earlier revision of what opts.Addresses names, even if
// it is paused, and keeps it there until the inputs that it left have changed.
// to is the start of a digest, or empty for the revision before the live one.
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
		if err := e.state.Steer(ctx, plan.task.key, func(c *store.Control) { c.Address, c.Rollback = plan.task.Address, plan.control }); err != nil {
			return nil, err
		}
	}
	if p, err = e.begin(ctx, opts, rollingBack); err != nil {
		return nil, err
	}
	for _, plan := range plans {
		p.tasks[plan.task.index].target = &plan.target
	}
	return p.apply(ctx)
}

type rollbackPlan struct {
	task   *task
	target store.Revision
	// control is zero if the config names the target itself.
	control store.Rollback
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
		} else if failure := f.record.Failure; failure != nil && to == "" {
			return plan, fmt.Errorf("the operation that was under way has failed: %s\nSee restack history, then name a revision with --to", failure.Message)
		}
	}
	plan.task = t
	if plan.target, err = earlier(f.record, to); err != nil {
		return plan, err
	}
	view, up := p.view(t, f, false), t.offers(false)
	// What is left is what the config names now, which a later pass would otherwise deploy.
	left := f.record.Applied.Inputs
	if now, err := t.observe(ctx, up, view); err == nil && !now.Partial {
		left = now.Revision.Inputs
	}
	view.Replay = &plan.target
	replayed, err := t.observe(ctx, up, view)
	if err == nil && replayed.Wait == nil {
		err = replayed.Obstacle
	}
	if names := differingInputs(left, plan.target.Inputs); err == nil && names != nil {
		list, _ := json.Marshal(names) // strings always encode
		plan.control = store.Rollback{To: plan.target.Digest, Inputs: string(list)}
		plan.control.Left = digestOfLeft(plan.control, left)
	}
	return plan, err
}

// currentRevision returns the digest under which the live revision is among those to go back to.
func currentRevision(rec *store.Record) string {
	for _, r := range slices.Backward(rec.Revisions) {
		if !r.Undone {
			return r.Digest
		}
	}
	return ""
}

// differingInputs names the inputs that differ, other than secrets, which a rollback leaves as they are.
func differingInputs(a, b []store.Input) (names []string) {
	for _, in := range slices.Concat(a, b) {
		if !in.Secret && hasInput(a, in) != hasInput(b, in) && !slices.Contains(names, in.Name) {
			names = append(names, in.Name)
		}
	}
	return names
}

// endRollback ends one whose inputs have changed, even if they come back.
func (w writer) endRollback(ctx context.Context, f finding) (finding, error) {
	over := f.control.Rollback
	f.control.Rollback = store.Rollback{}
	return f, w.state.Steer(ctx, w.task.key, func(c *store.Control) {
		if c.Rollback == over {
			c.Rollback = store.Rollback{}
		}
	})
}

// earlier finds the revision to go back to. The live one is the newest that is not undone.
func earlier(rec *store.Record, to string) (store.Revision, error) {
	if rec.Applied == nil {
		return store.Revision{}, errors.New("it has never been deployed")
	}
	var known []string
	var found []store.Revision
	standing := 0
	for _, r := range slices.Backward(rec.Revisions) {
		known = append(known, "sha256:"+shortDigest(r.Digest))
		if !r.Undone {
			standing++
		}
		previous := !r.Undone && standing == 2
		if to == "" && previous || to != "" && strings.HasPrefix(r.Digest, "sha256:"+strings.TrimPrefix(to, "sha256:")) {
			found = append(found, r)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case to == "":
		return store.Revision{}, errors.New("it has no earlier revision")
	}
	return store.Revision{}, fmt.Errorf("%q does not name one of its revisions\nThey are, newest first: %s", to, strings.Join(known, ", "))
}

func leftNames(r store.Rollback) (names []string) {
	_ = json.Unmarshal([]byte(r.Inputs), &names) // written by planRollback, and sealed since
	return names
}

// rolledBackNote says what ends a rollback.
func rolledBackNote(r store.Rollback) string {
	return "it is rolled back, and other edits wait, until one of these changes: " + strings.Join(leftNames(r), ", ") +
		"\nrestack rollback --to with the newest revision ends that now"
}

func digestOfLeft(r store.Rollback, inputs []store.Input) string {
	names := leftNames(r)
	return digest(slices.DeleteFunc(slices.Clone(inputs), func(in store.Input) bool { return !slices.Contains(names, in.Name) }))
}

// replay returns the revision to observe instead, if a rollback is still in
// force given what the config names now. That is nil if it could not be read.
func replay(rec *store.Record, r store.Rollback, now *Observation) *store.Revision {
	if r.To == "" || now != nil && !now.Partial && digestOfLeft(r, now.Revision.Inputs) != r.Left {
		return nil
	}
	if i := slices.IndexFunc(rec.Revisions, func(known store.Revision) bool { return known.Digest == r.To }); i >= 0 {
		return &rec.Revisions[i]
	}
	return rec.Applied
}

// remember adds a revision that has converged to those that can be gone back to.
func remember(rec *store.Record, revision store.Revision, replays string) {
	rec.Applied, rec.Revisions = &revision, slices.Clone(rec.Revisions)
	if i := slices.IndexFunc(rec.Revisions, func(r store.Revision) bool { return r.Digest == replays }); i >= 0 {
		for j := i; j < len(rec.Revisions); j++ {
			rec.Revisions[j].Undone = j > i
		}
		return
	}
	rec.Revisions = append(slices.DeleteFunc(rec.Revisions, func(r store.Revision) bool { return r.Digest == revision.Digest }), revision)
	if len(rec.Revisions) > historyLength {
		// If rollbacks have undone all the others, the oldest is still the one to go back to.
		drop := 0
		if !slices.ContainsFunc(rec.Revisions[1:historyLength], func(r store.Revision) bool { return !r.Undone }) {
			drop = 1
		}
		rec.Revisions = slices.Delete(rec.Revisions, drop, drop+1)
	}
}
