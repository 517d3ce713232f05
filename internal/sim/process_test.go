package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

var _ = register(func(w *world) feature {
	startOne := func() { w.start(w.randomLaunch()) }
	startThree := func() {
		for range 3 {
			startOne()
		}
	}
	return feature{moves: []move{{10, startOne}, {1, startThree}}}
})

// launch says how a process runs. The zero value is a bare apply that does not crash.
type launch struct {
	// hook makes it apply --changed for this stack's template.
	hook *testStack
	aim  aim
	// only lists its addresses.
	only []string
	// These are flags of apply, and commands in its place.
	force, prune, rollback, destroy bool
	// watching, unless zero, makes it a daemon.
	watching watching
	// crashAt counts calls from 1. With crashAfterEffect set, that call has its effect.
	crashAt          int
	crashAfterEffect bool
}

func (w *world) randomLaunch() (how launch) {
	if w.oneIn(3) {
		how.hook = pick(w, w.stacks...)
	} else if w.oneIn(3) {
		how.watching = w.randomWatching()
	}
	if w.oneIn(2) {
		how.crashAt, how.crashAfterEffect = 1+w.random.IntN(pick(w, 15, 40)), w.oneIn(2)
	}
	return how
}

// process is one run of restack. It shares only the files and AWS with others.
type process struct {
	launch
	w       *world
	name    string
	began   time.Time
	cancel  context.CancelFunc
	calls   atomic.Int64
	crashed atomic.Bool
	done    chan struct{}

	mu    sync.Mutex
	ended time.Time
	// stopped is when a daemon was told to stop.
	stopped time.Time
	// last is the pass that ended last.
	last *pass
}

func (w *world) start(how launch) *process {
	w.processes++
	ctx, cancel := context.WithTimeout(w.t.Context(), 3*time.Hour)
	p := &process{launch: how, w: w, name: fmt.Sprint("p", w.processes), began: time.Now(), cancel: cancel, done: make(chan struct{})}
	opts := config.Options{Path: filepath.Join(w.dir, cmp.Or(how.aim.config, "restack.hcl"))}
	if how.aim.state != "" {
		opts.State = filepath.Join(w.dir, how.aim.state, "state.db")
	}
	for name, value := range w.vars {
		opts.Vars = append(opts.Vars, name+"="+value)
	}
	run := p.runCommand
	switch {
	case how.hook != nil:
		w.logf("%s starts as a hook for %s", p.name, how.hook.name)
	case how.watching != watching{}:
		w.logf("%s starts as a daemon that checks every %s", p.name, how.watching.interval)
		run = p.runDaemon
	default:
		w.logf("%s starts", p.name)
	}
	w.running.Go(func() {
		defer close(p.done)
		defer cancel()
		run(ctx, opts)
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			w.failf("%s never ended", p.name)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ended = time.Now()
	})
	return p
}

// run starts a process, and waits for all to end.
func (w *world) run(how launch) *process {
	p := w.start(how)
	w.running.Wait()
	return p
}

// connect gives the process its own network, and opens the state over it.
func (p *process) connect(ctx context.Context) (*awsclient.Pool, *http.Client, *store.Store, error) {
	base, client := p.w.aws.In(p.aim.account, "").Config(), p.w.aws.HTTPClient()
	client.Transport, base.HTTPClient = p, client
	state, err := p.w.state.open(ctx, p.w, base)
	return awsclient.NewPool(awsclient.Options{Base: &base}), client, state, err
}

func (p *process) runCommand(ctx context.Context, opts config.Options) {
	ctx, only := p.beginPass(ctx, p.name)
	only.end(p.command(ctx, opts, only.event))
}

func (p *process) command(ctx context.Context, opts config.Options, onEvent func(reconcile.Event)) ([]reconcile.Result, error) {
	cfg, err := config.Load(opts)
	if err != nil {
		return nil, err
	}
	pool, client, state, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	cache, err := state.Cache(ctx)
	if err != nil {
		return nil, err
	}
	pass := config.Wire(reconcile.Pass{OnEvent: onEvent, Addresses: p.only, Force: p.force}, cfg, pool, trigger.Options{Cache: cache, HTTPClient: client})
	if p.prune {
		pass.Prune = func([]reconcile.Result) error { return nil }
	}
	if p.hook != nil {
		pass.Wait, pass.Changed = true, func(location string) bool { return location == p.hook.location }
	}
	results, err := p.drive(ctx, state, pass)
	// In S3 the faults reach the cache too, and its loss is only a warning.
	if err := cache.Save(ctx); ctx.Err() == nil && state.Local() {
		p.w.failOn(err)
	}
	return results, err
}

func (p *process) drive(ctx context.Context, state *store.Store, pass reconcile.Pass) ([]reconcile.Result, error) {
	engine := reconcile.New(state, 0)
	if p.rollback {
		return engine.Rollback(ctx, pass, "")
	}
	if !p.destroy {
		return engine.Apply(ctx, pass)
	}
	snapshot, err := state.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	records, err := reconcile.Find(snapshot, p.only)
	if err != nil {
		return nil, err
	}
	var keys []store.Key
	for _, rec := range records {
		keys = append(keys, rec.Key)
	}
	return engine.Destroy(ctx, pass, keys)
}

func (p *process) ranAt(at time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.began.After(at) && (p.ended.IsZero() || !p.ended.Before(at))
}

func (p *process) gone() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.crashed.Load() || !p.ended.IsZero()
}

// RoundTrip is the process's network, on which nothing passes after a crash or an exit.
func (p *process) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.gone() {
		return nil, context.Canceled
	}
	fatal := int(p.calls.Add(1)) == p.crashAt
	if fatal && !p.crashAfterEffect {
		p.crash()
		return nil, context.Canceled
	}
	r, err := noteChangeSet(r)
	if err != nil {
		return nil, err
	}
	response, err := p.w.aws.RoundTrip(r)
	if fatal {
		p.crash()
	}
	if err == nil && p.gone() {
		return nil, errors.Join(context.Canceled, response.Body.Close())
	}
	return response, err
}

// crash also stops writes to the state, which refuses them once the context has ended.
func (p *process) crash() {
	p.cancel()
	p.crashed.Store(true)
	p.w.logf("%s crashes at call %d (after its effect: %t)", p.name, p.crashAt, p.crashAfterEffect)
}

func (p *process) converged() bool { return p.last.converged() }
