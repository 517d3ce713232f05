package proof

import (
	"context"
	"slices"
	"time"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// The model's window is open for the first half of each hour.
func opening(now time.Time) time.Time {
	if now.Minute() < 30 {
		return now
	}
	return now.Truncate(time.Hour).Add(time.Hour)
}

func (p *process) addGates(r *resource, n *reconcile.Node) {
	if r.windowed {
		n.Window = func(_ context.Context, now time.Time, _ bool) *reconcile.Closed {
			if opens := opening(now); opens.After(now) {
				return &reconcile.Closed{Name: "the window", Until: opens}
			}
			return nil
		}
	}
	if r.checked {
		n.Check = &reconcile.Check{Name: "policy", Run: func(_ context.Context, proposed reconcile.Proposal) (refusal []string, err error) {
			err = p.call(verbPreview, r.address+" by its check", func() error {
				if slices.ContainsFunc(proposed.New, func(c store.Content) bool { return p.refuses(c.SHA256) }) {
					refusal = []string{"it replaces data"}
				}
				return nil
			})
			return refusal, err
		}}
	}
}

func (w *world) refuses(hash string) bool {
	for c := content(1); c <= w.origin.newest; c++ {
		if c.hash() == hash {
			return w.origin.traits[c].replaces
		}
	}
	return false
}

func (w *world) failsACheck(c content) bool {
	return w.refuses(c.hash()) && slices.ContainsFunc(w.resources, func(r *resource) bool { return r.checked })
}

// inOpeningHours allows for a window that closes during the last check, or between two tries of one send.
func inOpeningHours(_ *world, a *attempt) string {
	if a.resource.windowed && !a.goesBack() && opening(a.checkedAt).After(time.Now()) {
		return "its window was closed"
	}
	return ""
}

func passedItsCheck(w *world, a *attempt) string {
	for loc, c := range a.revision.content {
		if a.resource.checked && !a.goesBack() && a.resource.reads(location(loc)) && w.refuses(c.hash()) {
			return "its check refuses " + c.String()
		}
	}
	return ""
}
