package daemon

import (
	"context"
	"sync"

	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

// pass is one call of Apply.
type pass struct {
	*daemon
	config         *config.Config
	tenure         *reconcile.Tenure
	changesAtStart changeCount
	// sent holds the addresses that it has sent a request for.
	sent sync.Map
}

// startPass returns a channel that is closed when the pass has stopped surveying.
func (d *daemon) startPass(ctx context.Context) chan struct{} {
	p := &pass{daemon: d, config: d.Source.current, tenure: d.Source.tenure, changesAtStart: d.tracker.changesSoFar()}
	surveyed := make(chan struct{})
	d.running.Go(func() { p.run(ctx, surveyed) })
	return surveyed
}

func (p *pass) run(ctx context.Context, surveyed chan<- struct{}) {
	surveyEnded := false
	wired := config.Wire(reconcile.Pass{
		Settle: p.Settle, Unattended: true, Tenure: p.tenure,
		Resting: p.tracker.errorDuringBackoff, Retired: p.configReplaced, OnEvent: p.onEvent,
		OnResult: func(r reconcile.Result) { p.onResult(ctx, r) },
		OnSurveyed: func() {
			surveyEnded = true
			p.Monitor.Checked(nil)
			close(surveyed)
		},
	}, p.config, p.Pool, trigger.Options{Cache: p.cache, HTTPClient: p.HTTPClient})
	p.tracker.setNodes(wired.Nodes)
	results, err := p.Apply(p.engine, ctx, wired)
	if !surveyEnded {
		p.Monitor.Checked(err)
		close(surveyed)
	}
	if ctx.Err() != nil {
		return
	}
	p.tracker.passEnded(err)
	if err == nil && !p.configReplaced() {
		p.forgetRemoved(wired.Nodes, results)
	}
	// What this pass had to skip may have been freed since it looked.
	if p.tracker.changesSoFar() != p.changesAtStart && p.tracker.anyBlockedOrInProgress() {
		p.wake()
	}
	p.saveCache(ctx)
}

func (p *pass) configReplaced() bool {
	return p.tracker.changesSoFar().configs != p.changesAtStart.configs
}

// forgetRemoved spares a node with no result, which an earlier pass is still reading, and a result with no node, which is an orphan.
func (p *pass) forgetRemoved(nodes []reconcile.Node, results []reconcile.Result) {
	addresses := make(map[string]bool, len(nodes))
	for _, n := range nodes {
		addresses[n.Address] = true
	}
	for _, r := range results {
		addresses[r.Address] = true
	}
	p.tracker.forgetExcept(addresses)
	p.Monitor.ForgetExcept(addresses)
}

func (p *pass) onEvent(e reconcile.Event) {
	if e.Action == "" {
		return
	}
	p.sent.Store(e.Address, true)
	// A reason's values stay out of the log, since they may be outputs.
	inputs := make([]string, len(e.Reasons))
	for i, reason := range e.Reasons {
		inputs[i] = reason.Input
	}
	p.Log.Log(context.Background(), LevelNews, "operation started", withText(
		[]any{"address", e.Address, "action", e.Action, "changed", inputs}, "note", e.Message)...)
}

func (p *pass) onResult(ctx context.Context, r reconcile.Result) {
	p.tracker.logOperations(r)
	stale := ctx.Err() != nil || p.configReplaced()
	if stale && r.Status != reconcile.Failed {
		r.Err = nil // stopping is no failure
	}
	if !stale {
		_, sent := p.sent.Load(r.Address)
		p.tracker.observe(r, sent)
		if r.Why != nil && (r.Status == reconcile.Waiting || r.Status == reconcile.Held) {
			p.alarm.set(r.Why.Until, p.wake)
		}
	}
	if !stale || len(r.History) > 0 {
		p.Monitor.Observe(r)
		p.notifier.Add(p.config.Notifications, r)
	}
	// Other passes may have had to skip this record, and this one may go on for long.
	if (stale || len(r.History) > 0) && p.tracker.anyBlockedOrInProgress() {
		p.wake()
	}
}

func (d *daemon) onUpload(changed []trigger.Location) {
	if d.tracker.contentChanged(changed) {
		d.wake()
	}
}
