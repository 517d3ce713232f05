package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/store"
)

func (p *pass) examineAll(ctx context.Context) {
	p.graph.Walk(lookers, func(i int) {
		if t := p.tasks[i]; t.needed {
			p.examine(ctx, t)
		}
	})
}

// examine says, without a lock or a write, what t needs and what it offers.
func (p *pass) examine(ctx context.Context, t *task) {
	t.result, t.offer = Recorded(t.record), Offer{Values: t.record.Values}
	t.todo, t.amended, t.gate = false, nil, t.inheritedGate()
	if t.lost != nil {
		t.fail(t.lost)
		return
	}
	if note := p.pauseNote(t); note != "" && (t.record.Pending == nil || !t.selected) {
		defer t.pause(note) // the look still shows what is waiting
	}
	if !t.selected {
		if t.control.Rollback.To != "" {
			t.gate = t.Address + " is rolled back"
		}
		return
	}
	if p.rollingBack && t.asked {
		t.gate = ""
	}
	if t.record.Pending != nil {
		t.todo, t.offer = true, Offer{Unknown: true}
		return
	}
	if dep := t.brokenDependency(); dep != nil && !p.rollingBack {
		t.result.Action, t.result.Err = store.Unknown, nil
		t.block(dep.Address + " is " + string(dep.result.Status))
		return
	}
	if p.Resting != nil {
		if err := p.Resting(t.Address); err != nil {
			t.result.Digest = ""
			t.fail(err)
			return
		}
	}
	if t.isSource() {
		t.readSource(ctx)
		return
	}
	l := p.look(ctx, t, t.upstream(), false)
	t.show(t.record, l)
	if l.obs != nil {
		t.surplus = l.obs.Surplus
		// Thousands of revisions are worth keeping only if they relate to others.
		if r := l.obs.Revision; len(r.Provides)+len(r.Needs)+len(t.revision().Provides)+len(t.revision().Needs) > 0 {
			t.seen = &store.Revision{Provides: r.Provides, Needs: r.Needs}
		}
	}
	if l.writes() && t.veto != "" {
		t.block(t.veto)
		return
	}
	t.todo = l.writes() || l.busy() || l.obs != nil && l.replays == "" && t.control.Rollback.To != ""
	switch {
	case t.stillHeld(l):
		t.todo = false
		t.hold()
	case !t.todo:
		t.gateIfRolledBack(l)
	case l.writes() && !l.obs.Partial && !t.approved(l) && t.gate == "" && len(t.evidentHolds(l)) > 0:
		t.result.Status, t.result.Notes = Held, t.evidentHolds(l)
	}
	if rec := *t.record; !t.todo && t.amend(&rec, l) {
		if t.amended = &rec; t.record.Applied == nil && rec.Applied != nil {
			t.keep = l.obs.Keep
		}
	}
}

// gateIfRolledBack keeps what a canary was rolled back from away from the rest.
func (t *task) gateIfRolledBack(l look) {
	if l.replays != "" {
		t.gate = t.Address + " is rolled back"
	}
}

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

func (t *task) upstream() Upstream {
	up := make(Upstream, len(t.deps))
	for _, dep := range t.deps {
		up[dep.Address] = dep.offer
	}
	return up
}

// brokenDependency returns a dependency whose values cannot be relied on.
func (t *task) brokenDependency() *task {
	for _, dep := range t.before {
		if s := dep.result.Status; s == Failed || s == Blocked {
			return dep
		}
	}
	return nil
}

func (t *task) inheritedGate() string {
	for _, dep := range t.before {
		if dep.gate != "" {
			return dep.gate
		}
	}
	return ""
}

func (t *task) fail(err error) { t.result.Status, t.result.Err = Failed, err }

func (t *task) block(why string) {
	t.result.Status = Blocked
	t.result.Notes = append(t.result.Notes, why)
}

func (t *task) readSource(ctx context.Context) {
	reading, err := t.Read(ctx, t.upstream(), false)
	t.offer = reading.Offer
	t.result = Result{Action: store.None, Status: Converged, Contents: reading.Contents, Values: reading.Values}
	if err != nil {
		t.fail(err)
	} else if reading.Unknown {
		t.result.Action, t.result.Status = store.Unknown, Pending
	}
}

// look is an observation and the decision on it. obs is nil if observing failed.
type look struct {
	obs *Observation
	decision
	forced bool
	// replays is the digest of the earlier revision that was observed, during a rollback.
	replays string
	// stages come before any write.
	stages []func(context.Context) error
}

func (l look) stage(ctx context.Context) error {
	for _, stage := range l.stages {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l look) busy() bool { return l.obs != nil && l.obs.Wait != nil }

func (l look) notes() []string {
	if l.obs == nil {
		return nil
	}
	return l.obs.Notes
}

func failedLook(err error) look {
	return look{decision: decision{Change: Change{Action: store.None}, err: err}}
}

func (p *pass) view(t *task, fresh bool) View {
	return View{
		Record: t.record, Fresh: fresh, Hash: p.state.Hash, Blobs: p.state,
		// One operation is all that --force asks for.
		Force: p.Force && t.asked && !hasOperation(t.result.History),
		Prune: p.Prune != nil && (t.pruning || !p.confirmed),
	}
}

func (p *pass) look(ctx context.Context, t *task, up Upstream, fresh bool) look {
	view, replays := p.view(t, fresh), ""
	obs, err := t.observe(ctx, up, view)
	if view.Replay = t.replay(obs); view.Replay != nil {
		if obs, err = t.observe(ctx, up, view); err == nil {
			replays, obs.Notes = view.Replay.Digest, append(obs.Notes, rolledBackNote)
		}
	}
	if err != nil {
		return failedLook(err)
	}
	l := look{obs: obs, decision: decide(t.record, obs, view.Force, time.Now()), forced: view.Force, replays: replays}
	l.mask()
	return l
}

const rolledBackNote = "it is rolled back, until what it left changes"

func (t *task) observe(ctx context.Context, up Upstream, view View) (*Observation, error) {
	spec, err := t.Resolve(ctx, up)
	if err != nil {
		return nil, err
	}
	obs, err := spec.Observe(ctx, view)
	if err != nil {
		return nil, err
	}
	if view.Replay != nil && !obs.Replayed {
		return nil, errors.New("this kind of resource cannot be rolled back\nPut its earlier arguments back in the config")
	}
	obs.Revision.Digest, obs.Obstacle = digest(obs.Revision.Inputs), secret.Error(obs.Obstacle, obs.Secrets)
	return obs, nil
}

func hasOperation(history []store.Entry) bool {
	return slices.ContainsFunc(history, func(e store.Entry) bool { return e.Token != "" })
}

// mask takes the secrets out of all that may be shown, now or from the record.
func (l *look) mask() {
	mask := func(s *string) { *s = secret.Mask(*s, l.obs.Secrets) }
	for i := range l.reasons {
		mask(&l.reasons[i].Input)
		mask(&l.reasons[i].From)
		mask(&l.reasons[i].To)
	}
	for i := range l.obs.Revision.Inputs {
		mask(&l.obs.Revision.Inputs[i].Label)
	}
	for i := range l.obs.Revision.Contents {
		mask(&l.obs.Revision.Contents[i].Location)
		mask(&l.obs.Revision.Contents[i].Reason)
	}
	for i := range l.obs.Notes {
		mask(&l.obs.Notes[i])
	}
}

// show sets the result and the offer from a look. What the pass has already done stays in the result.
func (t *task) show(rec *store.Record, l look) {
	r := &t.result
	r.Status, r.Err, r.Values = Converged, l.err, rec.Values
	if !hasOperation(r.History) {
		r.Action, r.Reasons, r.Notes = l.Action, l.reasons, l.notes()
	}
	if r.Digest = ""; l.obs != nil {
		r.Digest, r.Contents, r.Values = l.obs.Revision.Digest, l.obs.Revision.Contents, l.obs.Live.Values
		if l.obs.Partial {
			r.Digest = ""
		}
	}
	t.offer = Offer{Values: r.Values}
	switch {
	case l.err != nil:
		r.Status = Failed
	case l.writes():
		r.Status = Pending
	case l.busy():
		r.Status = InProgress
	}
	if l.writes() && !l.AdjustOnly || l.busy() {
		t.offer = Offer{Unknown: true, Declared: l.obs.Declared}
	}
}
