package reconcile

import (
	"context"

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
		if t.surplus = l.obs.Surplus; t.surveyed == nil {
			t.surveyed = l.obs.Revision.Inputs
		}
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
	if !t.todo {
		t.proposeAmendment(l)
	}
}

// gateIfRolledBack keeps what a canary was rolled back from away from the rest.
func (t *task) gateIfRolledBack(l look) {
	if l.replays != "" {
		t.gate = t.Address + " is rolled back"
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

// gated reports whether t needs a write that a dependency does not allow.
func (t *task) gated() bool { return t.todo && t.gate != "" && t.record.Pending == nil }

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
