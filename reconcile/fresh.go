package reconcile

import (
	"context"
	"fmt"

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

// newGate says what has happened to a dependency since this pass dealt with it
// that stops the write: a person or another process may have been at work.
func (p *pass) newGate(ctx context.Context, t *task, l look) string {
	if !l.writes() || p.rollingBack {
		return ""
	}
	for _, dep := range t.before {
		if dep.isSource() || dep.key == (store.Key{}) {
			continue
		}
		c, err := p.state.Control(ctx, dep.key)
		switch {
		case err != nil:
			return dep.Address + " could not be read"
		case c.Paused:
			return dep.Address + " is paused"
		case c.Rollback.To != "":
			return dep.Address + " is rolled back"
		}
	}
	return ""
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
			if s := Recorded(rec).Status; rec.Version() != dep.record.Version() && (s == Held || s == Failed) && !p.rollingBack {
				return nil, blockedError(dep.Address + " is " + string(s))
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
