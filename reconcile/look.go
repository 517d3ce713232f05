package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/store"
)

// look is an observation and the decision on it. obs is nil if observing failed.
type look struct {
	obs *Observation
	decision
	forced bool
	// replays is the digest of the earlier revision that was observed, during a rollback.
	replays string
	// unreadable says why what the config names could not be read meanwhile.
	unreadable error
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
		Force: p.Force && t.asked && !t.forceSpent,
		Prune: p.Prune != nil && (t.pruning || !p.confirmed),
	}
}

func (p *pass) look(ctx context.Context, t *task, up Upstream, fresh bool) look {
	view := p.view(t, fresh)
	if !view.Force && t.forceApproved() {
		forced := view
		forced.Force = true
		if l := t.look(ctx, up, forced); l.obs == nil || t.approved(l) {
			return l
		}
	}
	l := t.look(ctx, up, view)
	// A rollback needs nothing of a broken release, but must not hide one.
	if l.unreadable != nil && !p.rollingBack && !l.writes() && !l.busy() {
		return failedLook(l.unreadable)
	}
	return l
}

func (t *task) look(ctx context.Context, up Upstream, view View) look {
	obs, unreadable := t.observe(ctx, up, view)
	l, err := look{forced: view.Force}, unreadable
	if view.Replay = t.replay(obs); view.Replay != nil {
		if obs, err = t.observe(ctx, up, view); err == nil {
			l.replays, l.unreadable, obs.Notes = view.Replay.Digest, unreadable, append(obs.Notes, rolledBackNote(t.control.Rollback))
		}
	}
	if err != nil {
		return failedLook(err)
	}
	if t.Standalone && t.record.Applied != nil && !t.record.Standalone && !t.record.Orphaned {
		obs.Notes = append(obs.Notes, "a config manages it too, as "+t.record.Address+", and its next apply undoes what differs")
	}
	l.obs, l.decision = obs, decide(t.record, obs, view.Force, time.Now())
	l.mask()
	return l
}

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
	r.Status, r.Err, r.Values, r.RolledBack = Converged, l.err, rec.Values, l.replays != ""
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
