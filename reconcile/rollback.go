package reconcile

import (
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
	p := &pass{Engine: e, Pass: opts, rollingBack: true}
	if err := p.survey(ctx); err != nil {
		return nil, err
	}
	// All are checked before any is steered, so that a block goes back whole or not at all.
	wanted := map[*task]store.Rollback{}
	for _, t := range p.tasks {
		if t.asked {
			var err error
			if wanted[t], err = p.planRollback(ctx, t, to); err != nil {
				return nil, fmt.Errorf("%s: %w", t.Address, err)
			}
		}
	}
	back := &pass{Engine: e, Pass: opts, rollingBack: true, steered: map[string]bool{}}
	for t, rollback := range wanted {
		back.steered[t.Address] = rollback.To != ""
		if err := e.state.Steer(ctx, t.key, func(c *store.Control) { c.Address, c.Rollback = t.Address, rollback }); err != nil {
			return nil, err
		}
	}
	return back.apply(ctx)
}

func (p *pass) planRollback(ctx context.Context, t *task, to string) (r store.Rollback, err error) {
	if t.isSource() || t.lost != nil {
		return r, errors.Join(t.lost, errors.New("it has no record to go back in"))
	}
	// Which revision is live is known only once the journal is empty.
	if t.record.Pending != nil {
		if err := p.locked(ctx, t, p.finish); err != nil {
			return r, err
		}
		if f := t.record.Failure; f != nil && to == "" {
			return r, fmt.Errorf("the operation that was under way has failed: %s\nSee restack history, then name a revision with --to", f.Message)
		}
	}
	target, err := earlier(t.record, to)
	if err != nil {
		return r, err
	}
	view := p.view(t, false)
	// What is left is what the config names now, which a later pass would otherwise deploy.
	left := t.record.Applied.Inputs
	if now, err := t.observe(ctx, t.upstream(), view); err == nil && !now.Partial {
		left = now.Revision.Inputs
	}
	view.Replay = &target
	replayed, err := t.observe(ctx, t.upstream(), view)
	if err == nil && replayed.Wait == nil {
		err = replayed.Obstacle
	}
	if err != nil {
		return r, err
	}
	var names []string
	for _, in := range slices.Concat(left, target.Inputs) {
		if !in.Secret && hasInput(left, in) != hasInput(target.Inputs, in) && !slices.Contains(names, in.Name) {
			names = append(names, in.Name)
		}
	}
	if names == nil {
		return r, nil // the config names that revision itself
	}
	list, _ := json.Marshal(names) // strings always encode
	r = store.Rollback{To: target.Digest, Inputs: string(list)}
	r.Left = digestOfLeft(r, left)
	return r, nil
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
func (t *task) replay(now *Observation) *store.Revision {
	r := t.control.Rollback
	if r.To == "" || now != nil && !now.Partial && digestOfLeft(r, now.Revision.Inputs) != r.Left {
		return nil
	}
	if i := slices.IndexFunc(t.record.Revisions, func(known store.Revision) bool { return known.Digest == r.To }); i >= 0 {
		return &t.record.Revisions[i]
	}
	return t.record.Applied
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
