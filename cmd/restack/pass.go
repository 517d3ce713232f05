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
	Concurrency int `default:"100" env:"RESTACK_CONCURRENCY" placeholder:"N" help:"The most operations to run at once. The default is ${default}."`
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
	progress *report.Progress
	pass     reconcile.Pass
	targets  []notify.Target
	declared config.Declaration
	// asked holds what a person has been asked to approve.
	asked map[store.Key]store.Approval
}

func (a *app) newSession(ctx context.Context, state *store.Store, declared config.Declaration) (*session, error) {
	cache, err := state.Cache(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{app: a, state: state, cache: cache, progress: report.NewProgress(a.errs), declared: declared, asked: map[store.Key]store.Approval{}}
	s.renew()
	return s, nil
}

// renew readies a pass that has read nothing yet.
func (s *session) renew() {
	sources := trigger.Options{Cache: s.cache}
	if !s.Quiet {
		sources.Progress, s.pass.OnEvent = s.progress.Transfer, s.progress.Event
	}
	s.pass = config.Wire(s.pass, s.declared, s.aws(), sources)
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
	s, err := a.newSession(ctx, state, cfg)
	if err != nil {
		return nil, err
	}
	s.targets = cfg.Notifications
	return s, nil
}

func (s *session) apply(ctx context.Context, concurrency int) ([]reconcile.Result, error) {
	return s.run(ctx, reconcile.New(s.state, concurrency).Apply)
}

// run runs a pass, and another each time that a person approves what was held.
func (s *session) run(ctx context.Context, step func(context.Context, reconcile.Pass) ([]reconcile.Result, error)) ([]reconcile.Result, error) {
	results, err := step(ctx, s.pass)
	for s.progress.Close(); err == nil; s.progress.Close() {
		var approved bool
		if approved, err = s.askToApprove(ctx, results); !approved {
			break
		}
		// What --force asked for has been sent or is held, and the stacks have moved on since they were read.
		s.pass.Force = false
		s.renew()
		var again []reconcile.Result
		again, err = step(ctx, s.pass)
		results = merged(results, again)
	}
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

// merged is the results of a second pass, with what the first one did.
func merged(first, second []reconcile.Result) []reconcile.Result {
	for _, r := range first {
		i := slices.IndexFunc(second, func(again reconcile.Result) bool { return again.Address == r.Address && again.Key == r.Key })
		switch {
		case i < 0:
			second = append(second, r)
		case r.Status == reconcile.Converged && second[i].Action == store.None && second[i].Err == nil:
			second[i] = r
		}
	}
	return second
}
