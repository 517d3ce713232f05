package sim

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/daemon"
	"github.com/restack/restack/reconcile"
)

// watching says how a daemon runs, and when it is told to stop.
type watching struct {
	interval time.Duration
	// It is stopped when this pass ends, counting from 1, or after stopAfter if that is set and comes first.
	lastPass  int
	stopAfter time.Duration
}

func (w *world) randomWatching() watching {
	how := watching{interval: pick(w, 20*time.Second, time.Minute), lastPass: pick(w, 1, 1, 2, 3)}
	if w.oneIn(3) {
		how.stopAfter = 1 + time.Duration(w.random.Int64N(int64(pick(w, 10*time.Second, time.Minute))))
	}
	return how
}

// stopLimit is how long a daemon may take to exit.
const stopLimit = 5 * time.Second

// runDaemon is wired as the watch command is, but lets daemons share a local state.
func (p *process) runDaemon(ctx context.Context, opts config.Options) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if after := p.watching.stopAfter; after > 0 {
		defer time.AfterFunc(after, stop).Stop()
	}
	stoppedAt := make(chan time.Time, 1)
	context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stopped = time.Now()
		stoppedAt <- p.stopped
	})
	if err := p.watch(ctx, opts, stop); err != nil {
		p.w.logf("%s does not start: %v", p.name, err)
		p.w.noSecret(p.name+"'s error", err.Error())
		return
	}
	if took := time.Since(<-stoppedAt); took > stopLimit {
		p.w.failf("%s took %s to stop", p.name, took)
	}
	p.w.logf("%s has stopped", p.name)
}

// outlastedDiscard reports whether a stopped daemon has given its previews all their time to clean up.
func (p *process) outlastedDiscard() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.stopped.IsZero() && cmp.Or(p.ended, time.Now()).Sub(p.stopped) >= cfn.DiscardGrace
}

func (p *process) watch(ctx context.Context, opts config.Options, stop func()) error {
	source, err := daemon.Load(opts)
	if err != nil {
		return err
	}
	pool, client, state, err := p.connect(ctx)
	if err != nil {
		return err
	}
	var passes atomic.Int64
	apply := func(engine *reconcile.Engine, ctx context.Context, wired reconcile.Pass) ([]reconcile.Result, error) {
		n := int(passes.Add(1))
		ctx, seen := p.beginPass(ctx, fmt.Sprint(p.name, ".", n))
		onEvent := wired.OnEvent
		wired.OnEvent = func(e reconcile.Event) {
			seen.event(e)
			onEvent(e)
		}
		results, err := engine.Apply(ctx, wired)
		if seen.end(results, err); n == p.watching.lastPass {
			time.AfterFunc(time.Millisecond, stop) // once the daemon has taken the results in
		}
		return results, err
	}
	return daemon.Run(ctx, daemon.Options{
		Source: source, State: state, Pool: pool, HTTPClient: client, Apply: apply,
		Monitor: daemon.NewMonitor(), Log: slog.New(slog.NewTextHandler(daemonLog{p, state.Local()}, nil)),
		Interval: p.watching.interval, Settle: 5 * time.Second, Glance: 5 * time.Second,
	})
}

// daemonLog checks each line that a daemon logs.
type daemonLog struct {
	process    *process
	localState bool
}

func (l daemonLog) Write(data []byte) (int, error) {
	p, line := l.process, string(data)
	p.w.noSecret(p.name+"'s log", line)
	// In S3 the faults reach the cache too.
	if l.localState && strings.Contains(line, "cache not saved") || strings.Contains(line, "config not reloaded") {
		p.w.failf("%s logs %s", p.name, line)
	}
	return len(data), nil
}
