package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type rollbackCommand struct {
	Address        string `arg:"" help:"Such as stack.app or 'stack.app[0]'."`
	To             string `placeholder:"REVISION" help:"The start of a digest from restack history. The default is the one before the live one, or after a failed update the live one."`
	ArtifactBucket string `placeholder:"BUCKET" help:"Where the copies of its content are. The default is the config's, or the record's."`
	reason         `embed:""`
}

func (c *rollbackCommand) Run(ctx context.Context, a *app) error {
	s, err := c.session(ctx, a)
	if err != nil {
		return err
	}
	results, err := s.run(ctx, func(ctx context.Context, pass reconcile.Pass) ([]reconcile.Result, error) {
		return reconcile.New(s.state, 0).Rollback(ctx, pass, c.To)
	})
	defer s.notify(ctx, results)
	if err != nil {
		return err
	}
	// A source that cannot be read is no concern of a rollback's.
	if err := a.print(results, report.Style{}); err != nil || allConverged(report.Resources(results)) {
		return err
	}
	return errors.New("the rollback has not converged")
}

func (c *rollbackCommand) session(ctx context.Context, a *app) (*session, error) {
	// This only reads, so that a mistyped command leaves no new state behind.
	snapshot, err := a.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	records, err := reconcile.Find(snapshot, []string{c.Address})
	if err != nil {
		return nil, err
	}
	cfg := a.configOf(records)
	back, err := config.NewRollback(ctx, a.aws(), cfg, snapshot, records)
	if err != nil {
		return nil, err
	}
	for _, rec := range back.Records() {
		if why, err := config.AimedAway(ctx, a.aws(), cfg, rec, a.Profile != ""); why != "" && err == nil && c.Address != rec.Key.String() {
			return nil, fmt.Errorf("%s: %s\nTo roll it back all the same: restack rollback %s", report.Clean(rec.Address), why, rec.Key)
		}
	}
	back.ArtifactBucket, back.Profile = c.ArtifactBucket, a.Profile
	if back.State, err = a.statePath(); err != nil {
		return nil, err
	}
	state, err := a.openState(ctx, back.State, readWrite)
	if err != nil {
		return nil, err
	}
	s, err := a.newSession(ctx, state, back)
	if err != nil {
		return nil, err
	}
	if s.pass.Addresses = back.Addresses(); cfg != nil {
		s.targets = cfg.Notifications
	}
	return s, nil
}

// configOf returns the config, or nil if there is none to be had or deploy made the records.
func (a *app) configOf(records []*store.Record) *config.Config {
	if !slices.ContainsFunc(records, func(rec *store.Record) bool { return !rec.Standalone }) {
		return nil
	}
	cfg, err := config.Load(a.configOptions())
	if err != nil && !errors.Is(err, config.ErrNotFound) {
		a.errs.Error("warning", fmt.Errorf("going by the state alone, since the config cannot be loaded:\n%w", err))
	}
	return cfg
}
