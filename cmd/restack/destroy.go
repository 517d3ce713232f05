package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type destroyCommand struct {
	Addresses   []string `arg:"" optional:"" name:"address" sep:"none" help:"Only these. The default is all in the state that belongs to this config, account and region."`
	Yes         bool     `short:"y" help:"Do not ask."`
	reason      `embed:""`
	concurrency `embed:""`
}

func (c *destroyCommand) Run(ctx context.Context, a *app) error {
	records, err := a.records(ctx, c.Addresses...)
	if err != nil {
		return err
	}
	if len(records) == 0 && !a.JSON && !a.Quiet {
		return a.sayEmpty()
	}
	if len(records) == 0 {
		return a.print(nil, report.Style{})
	}
	state, err := a.findState(ctx, readWrite)
	if err != nil {
		return err
	}
	declared, err := config.Partly(a.configOptions())
	if err != nil {
		return err
	}
	s, err := a.newSession(ctx, state, declared)
	if err != nil {
		return err
	}
	results, err := c.destroy(ctx, s, records)
	if err != nil {
		return err
	}
	if err := a.print(results, report.Style{}); err != nil {
		return err
	}
	return c.spared(results)
}

func (c *destroyCommand) destroy(ctx context.Context, s *session, records []*store.Record) ([]reconcile.Result, error) {
	var keys []store.Key
	for _, rec := range records {
		keys = append(keys, rec.Key)
	}
	// A deletion by hand is no config's write, so no daemon stands down for it.
	s.pass.Addresses, s.pass.Config = c.Addresses, ""
	s.pass.Confirm = func(doomed []reconcile.Result) error { return s.confirmDeletion(ctx, doomed, c.Yes) }
	defer s.progress.Close()
	return reconcile.New(s.state, c.Concurrency).Destroy(ctx, s.pass, keys)
}

// spared is the error for an address of which nothing could be deleted. One that dev and prod share has done its job.
func (c *destroyCommand) spared(results []reconcile.Result) error {
	for _, address := range c.Addresses {
		done := func(r reconcile.Result) bool {
			return r.Status == reconcile.Converged && (addr.Matches(address, r.Address) || address == r.Key.String())
		}
		if !slices.ContainsFunc(results, done) {
			return fmt.Errorf("%s was not deleted", report.Clean(address))
		}
	}
	return nil
}
