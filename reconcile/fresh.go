package reconcile

import (
	"context"
	"fmt"
	"slices"

	"github.com/restack/restack/store"
)

// lookAgain reads the dependencies too, or a slow process would deploy old values over new.
func (p *pass) lookAgain(ctx context.Context, t *task) (look, error) {
	var stages []func(context.Context) error
	up, err := p.freshUpstream(ctx, t, &stages)
	if err != nil {
		return look{}, err
	}
	l := p.look(ctx, t, up, true)
	if l.stages = stages; l.obs != nil && l.replays == "" && t.control.Rollback.To != "" {
		// What was left has changed, so the rollback is over even if that comes back.
		over := t.control.Rollback
		err = p.state.Steer(ctx, t.key, func(c *store.Control) {
			if c.Rollback == over {
				c.Rollback = store.Rollback{}
			}
		})
	}
	if err == nil {
		err = ctx.Err()
	}
	return l, err
}

// newGate says what has happened since the survey that stops the write: a
// person or another process may have been at work, or content may have moved.
func (p *pass) newGate(ctx context.Context, t *task, l look) string {
	switch {
	case !l.writes():
		return ""
	case p.steered[t.Address] && l.replays == "":
		return "what it was to leave has changed meanwhile; run again"
	case p.rollingBack:
		return ""
	}
	for _, dep := range t.before {
		if dep.isSource() || dep.key == (store.Key{}) {
			continue
		}
		gate, err := p.gateOf(ctx, dep, t.movedUnder(dep, l.obs.Revision))
		if err != nil {
			return dep.Address + " could not be read"
		}
		if gate != "" {
			return gate
		}
	}
	return ""
}

// gateOf reads a dependency anew. It must run the values in moved, so that a second upload does not skip a canary.
func (p *pass) gateOf(ctx context.Context, dep *task, moved []string) (string, error) {
	c, err := p.state.Control(ctx, dep.key)
	if gate := controlGate(dep.Address, c); err != nil || gate != "" || dep.needed && moved == nil {
		return gate, err
	}
	rec, err := p.state.Get(ctx, dep.key)
	if err != nil {
		return "", err
	}
	if !dep.needed { // it provides an import, and only its record tells how it stands
		return recordGate(dep.Address, rec), nil
	}
	if rec.Applied != nil && slices.ContainsFunc(moved, func(value string) bool { return !hasValue(rec.Applied.Inputs, value) }) {
		return "its content changed again after " + dep.Address + " had its turn; the next pass goes on", nil
	}
	return "", nil
}

// movedUnder lists the new values of the inputs that t shared with dep when they were surveyed.
func (t *task) movedUnder(dep *task, now store.Revision) (values []string) {
	for _, was := range t.surveyed {
		i := slices.IndexFunc(now.Inputs, func(in store.Input) bool { return in.Name == was.Name })
		if i >= 0 && now.Inputs[i].Value != was.Value && was.Value != unknownValue && hasValue(dep.surveyed, was.Value) {
			values = append(values, now.Inputs[i].Value)
		}
	}
	return values
}

func hasValue(inputs []store.Input, value string) bool {
	return slices.ContainsFunc(inputs, func(in store.Input) bool { return in.Value == value })
}

func (p *pass) freshUpstream(ctx context.Context, t *task, stages *[]func(context.Context) error) (Upstream, error) {
	up := make(Upstream, len(t.deps))
	for _, dep := range t.deps {
		if !dep.isSource() {
			rec, err := p.state.Get(ctx, dep.key)
			if err != nil {
				return nil, err
			}
			if rec.Pending != nil && !p.rollingBack {
				return nil, busyError{dep}
			}
			if gate := recordGate(dep.Address, rec); gate != "" && rec.Version() != dep.record.Version() && !p.rollingBack {
				return nil, blockedError(gate)
			}
			up[dep.Address] = Offer{Values: rec.Values, Unknown: rec.Applied == nil}
			continue
		}
		above, err := p.freshUpstream(ctx, dep, stages)
		if err != nil {
			return nil, err
		}
		reading, err := dep.Read(ctx, above, true)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dep.Address, err)
		}
		if up[dep.Address] = reading.Offer; reading.Stage != nil {
			*stages = append(*stages, reading.Stage)
		}
	}
	return up, nil
}
