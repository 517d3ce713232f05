package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/notify"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

type concurrency struct {
	Concurrency int `default:"50" env:"RESTACK_CONCURRENCY" placeholder:"N" help:"The most operations to run at once. The default is ${default}."`
}

// Validate is called by kong.
func (c concurrency) Validate() error {
	if c.Concurrency < 1 {
		return errors.New("--concurrency must be at least 1")
	}
	return nil
}

// session is the wiring for one pass.
type session struct {
	*app
	state    *store.Store
	cache    *store.Cache
	env      config.Env
	progress *report.Progress
	pass     reconcile.Pass
	targets  []notify.Target
}

func (a *app) newSession(ctx context.Context, state *store.Store) (*session, error) {
	cache, err := state.Cache(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{app: a, state: state, cache: cache, progress: report.NewProgress(a.errs)}
	sources := trigger.Options{Cache: cache}
	if !a.Quiet {
		sources.Progress, s.pass.OnEvent = s.progress.Transfer, s.progress.Event
	}
	s.env = config.NewEnv(a.aws(), sources)
	s.pass.Kinds = s.env.Kinds()
	return s, nil
}

// configSession is a session on the config's nodes.
func (a *app) configSession(ctx context.Context, mode access) (*session, error) {
	cfg, err := config.Load(a.configOptions())
	if err != nil {
		return nil, err
	}
	state, err := a.openState(ctx, cfg.State, mode)
	if err != nil {
		return nil, err
	}
	s, err := a.newSession(ctx, state)
	if err != nil {
		return nil, err
	}
	s.pass.Nodes, s.targets = cfg.Nodes(s.env), cfg.Notifications
	return s, nil
}

func (s *session) apply(ctx context.Context, concurrency int) ([]reconcile.Result, error) {
	results, err := reconcile.New(s.state, concurrency).Apply(ctx, s.pass)
	s.progress.Close()
	if ctx.Err() != nil && report.IsTerminal(os.Stderr) {
		s.errs.Line() // to end the line on which the terminal echoed ^C
	}
	// The cache only saves time, so losing it must not fail a pass that has deployed.
	if err := s.cache.Save(ctx); err != nil && ctx.Err() == nil {
		s.errs.Error("warning", err)
	}
	return results, err
}

const notifyTimeout = 4500 * time.Millisecond

// notify goes on after an interrupt, since no later pass would tell of an update that this one recorded.
func (s *session) notify(ctx context.Context, results []reconcile.Result) {
	var mu sync.Mutex
	n := notify.New(notify.Options{State: s.state, Pool: s.aws(), Warn: func(err error) {
		mu.Lock()
		defer mu.Unlock()
		s.errs.Error("warning", err)
	}})
	for _, r := range results {
		n.Add(s.targets, r)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), notifyTimeout)
	defer cancel()
	n.Close(ctx)
}

// print shows the results, and returns the exit code that they call for.
func (a *app) print(results []reconcile.Result, style report.Style) error {
	results, style.Quiet = report.Resources(results), a.Quiet
	if !a.JSON {
		report.Results(a.out, a.errs, results, style)
	} else if err := a.printJSON(results); err != nil {
		return err
	}
	if slices.ContainsFunc(results, func(r reconcile.Result) bool { return r.Err != nil }) {
		return exitFailure
	}
	return nil
}

func (a *app) printJSON(results []reconcile.Result) error {
	for _, r := range results {
		if r.Err != nil {
			a.errs.Error(report.Clean(r.Address), r.Err)
		}
	}
	return report.ResultsJSON(a.out, results)
}

func allConverged(results []reconcile.Result) bool {
	return !slices.ContainsFunc(results, func(r reconcile.Result) bool { return r.Status != reconcile.Converged })
}
