package main

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type destroyCommand struct {
	Addresses   []string `arg:"" optional:"" name:"address" sep:"none" help:"Only these. The default is all that the state holds."`
	Yes         bool     `short:"y" help:"Do not ask."`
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
	s, err := a.newSession(ctx, state, nil)
	if err != nil {
		return err
	}
	results, err := c.destroy(ctx, s, slices.DeleteFunc(slices.Clone(records), isPlaceholder))
	if err != nil {
		return err
	}
	for _, rec := range records {
		if isPlaceholder(rec) {
			results = append(results, dropPlaceholder(ctx, state, rec))
		}
	}
	return a.print(results, report.Style{})
}

func (c *destroyCommand) destroy(ctx context.Context, s *session, records []*store.Record) ([]reconcile.Result, error) {
	if len(records) == 0 {
		return nil, nil
	}
	var doomed []reconcile.Result
	var keys []store.Key
	for _, rec := range records {
		doomed, keys = append(doomed, reconcile.Result{Address: rec.Address, Key: rec.Key}), append(keys, rec.Key)
	}
	if err := s.confirmDeletion(ctx, doomed, c.Yes); err != nil {
		return nil, err
	}
	defer s.progress.Close()
	return reconcile.New(s.state, c.Concurrency).Destroy(ctx, s.pass, keys)
}
