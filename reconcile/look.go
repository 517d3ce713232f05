package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// look is an observation and what it calls for. obs is nil if none was made, or if that failed.
type look struct {
	obs *Observation
	decision
	// err says why it could not be made, or why no write can. If borrowed, it is an earlier look's.
	err      error
	borrowed bool
	forced   bool
	stamp    string
	// under is the rollback that was in force, and replays the digest of the earlier revision that was observed for it.
	under   store.Rollback
	replays string
	// unreadable says why what the config names could not be read meanwhile.
	unreadable error
	// checked is nil until the node's check has run on it.
	checked *verdict.Checked
	// stages come before any write.
	stages []func(context.Context) error
}

func failedLook(err error) look {
	return look{decision: decision{Change: Change{Action: store.None}}, err: err}
}

func (l look) writes() bool {
	return l.obs != nil && l.Action != store.None && l.err == nil && !l.arrived()
}

func (l look) busy() bool { return l.obs != nil && l.obs.Wait != nil }

func (l look) arrived() bool { return l.obs != nil && l.obs.Arrived != "" }

// digest is empty unless the whole revision is known.
func (l look) digest() string {
	if l.obs == nil || l.obs.Partial {
		return ""
	}
	return l.obs.Revision.Digest
}

// summary lets go of what only a write needs, since a pass may hold thousands of looks.
func (l look) summary(rec *store.Record) look {
	if l.obs == nil {
		return l
	}
	obs := *l.obs
	obs.Preview, obs.Diff, obs.Prepare, l.obs, l.stages = nil, nil, nil, &obs, nil
	if obs.Wait != nil {
		obs.Wait = func(context.Context, func(Event)) error { return nil }
	}
	if rec.Applied != nil || l.Action != store.None {
		obs.Keep = nil
	}
	if sameLive(rec.Live, obs.Live) {
		obs.Live = rec.Live
	}
	if rec.Applied != nil && slices.Equal(rec.Applied.Inputs, obs.Revision.Inputs) {
		obs.Revision.Inputs = rec.Applied.Inputs
	}
	return l
}

func (p *pass) view(t *task, f finding, fresh bool) View {
	rec := f.record
	if f.unsent != nil {
		asBefore := *rec
		asBefore.Pending, rec = nil, &asBefore
	}
	return View{
		Record: rec, Fresh: fresh, Hash: p.state.Hash, Blobs: p.state,
		Force: p.Force && t.role == named && !f.done.forceSpent,
		Prune: p.Prune != nil && !t.spared,
	}
}

func (p *pass) look(ctx context.Context, t *task, f finding, up upstream, fresh bool) look {
	view := p.view(t, f, fresh)
	// What --force asked for is forced once a person has released it.
	if h := f.record.Hold; !view.Force && h != nil && h.Forced && f.control.Approval == approvalOf(h) {
		forced := view
		forced.Force = true
		if l := t.look(ctx, up, forced, f.control.Rollback); l.obs == nil || f.control.Approval == (store.Approval{Digest: l.digest(), Stamp: l.stamp}) {
			return l
		}
	}
	l := t.look(ctx, up, view, f.control.Rollback)
	// A rollback needs nothing of a broken release, but must not hide one.
	if l.unreadable != nil && p.mode != rollingBack && !l.writes() && !l.busy() && !l.arrived() && f.unsent == nil {
		return failedLook(l.unreadable)
	}
	f.look = l
	return p.followRollback(ctx, t, f, up, view)
}

func (t *task) look(ctx context.Context, up upstream, view View, under store.Rollback) look {
	rec := view.Record
	obs, unreadable := t.observe(ctx, up, view)
	l, err := look{forced: view.Force, under: under, stages: up.stages()}, unreadable
	back := t.replay(rec, under, obs, up)
	if view.Replay = cmp.Or(back, view.Replay); back != nil {
		if obs, err = t.observe(ctx, up, view); err == nil {
			l.replays, l.unreadable = back.Digest, unreadable
		}
		if err == nil && t.target != nil {
			obs.Notes = append(obs.Notes, keptSecrets(*t.target, applied(rec))...)
		}
		if err == nil && under.To != "" {
			obs.Notes = append(obs.Notes, rolledBackNote(under), howToEnd(rec, under))
		}
	}
	if err != nil {
		return failedLook(err)
	}
	if t.Standalone && t.target == nil && rec.Applied != nil && !rec.Standalone && !rec.Orphaned {
		obs.Notes = append(obs.Notes, "a config manages it too, as "+rec.Address+", and its next apply undoes what differs")
	}
	l.obs, l.decision, l.stamp = obs, decide(rec, obs, view.Force), stamp(rec, obs)
	if l.writes() && !obs.Partial && !l.busy() {
		if l.err = obs.Obstacle; l.err == nil && obs.Prepare == nil {
			l.err = errors.New("its observation has no Prepare\nSet Prepare, which makes the request for a write")
		}
	}
	l.mask()
	return l
}

func (t *task) resolve(ctx context.Context, up Upstream) (Spec, error) {
	if t.Resolve == nil {
		return nil, errors.New("its node has no Resolve\nSet Locate and Resolve for a resource, or Read for a source")
	}
	t.resolving.Lock()
	defer t.resolving.Unlock()
	spec, err := t.Resolve(ctx, up)
	if spec == nil && err == nil {
		err = errors.New("its Resolve returned no spec\nReturn a spec or an error")
	}
	return spec, err
}

func (t *task) observe(ctx context.Context, up upstream, view View) (*Observation, error) {
	spec, err := t.resolve(ctx, up.values)
	if err != nil {
		return nil, err
	}
	obs, err := spec.Observe(ctx, view)
	switch {
	case err != nil:
		return nil, err
	case obs == nil:
		return nil, errors.New("its Observe returned no observation\nReturn an observation or an error")
	case view.Replay == nil:
		up.describe(obs, view.Hash)
	case obs.Replayed:
		obs.Revision.Sources = slices.Clone(view.Replay.Sources)
	default:
		return nil, errors.New("this kind of resource cannot be rolled back\nPut its earlier arguments back in the config")
	}
	if abandoned(view.Record, obs.Arrived) < 0 {
		obs.Arrived = ""
	}
	obs.Revision.Digest, obs.Obstacle = digest(obs.Revision.Inputs), secret.Error(obs.Obstacle, obs.Secrets)
	return obs, nil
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
	for i := range l.obs.Revision.Sources {
		mask(&l.obs.Revision.Sources[i].Location)
	}
	for i := range l.obs.Notes {
		mask(&l.obs.Notes[i])
	}
}
