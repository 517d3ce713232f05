package sim

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/restack/restack/reconcile"
)

// pass is what is seen of one pass. A command runs one, and a daemon several, which may overlap.
type pass struct {
	process *process
	name    string
	results []reconcile.Result
	err     error

	mu     sync.Mutex
	events []reconcile.Event
	// changeSets are those that it asked to have created.
	changeSets []changeSet
}

type passKey struct{}

// beginPass returns a context by which the pass's requests can be told from others.
func (p *process) beginPass(ctx context.Context, name string) (context.Context, *pass) {
	begun := &pass{process: p, name: name}
	return context.WithValue(ctx, passKey{}, begun), begun
}

func passOf(ctx context.Context) *pass { return ctx.Value(passKey{}).(*pass) }

func (p *pass) event(e reconcile.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.events = append(p.events, e); e.Resource == "" {
		p.process.w.logf("%s %s: %s %v %s", p.name, e.Address, e.Action, e.Reasons, e.Message)
	}
}

func (p *pass) end(results []reconcile.Result, err error) {
	p.results, p.err = results, err
	p.process.mu.Lock()
	p.process.last = p
	p.process.mu.Unlock()
	if p.process.crashed.Load() {
		return
	}
	w, text := p.process.w, ""
	for _, r := range results {
		text += fmt.Sprintf(" [%s %s %s %v]", r.Address, r.Action, r.Status, r.Err)
	}
	w.logf("%s ends:%s %v", p.name, text, err)
	for _, f := range w.features {
		if f.ended != nil {
			f.ended(p)
		}
	}
}

func (p *pass) converged() bool {
	return p.err == nil && len(p.results) > 0 &&
		!slices.ContainsFunc(p.results, func(r reconcile.Result) bool {
			return r.Status != reconcile.Converged && r.Status != reconcile.Orphaned
		})
}
