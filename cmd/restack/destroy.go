package main

import (
	"context"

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
	var doomed []reconcile.Result
	var keys []store.Key
	for _, rec := range records {
		doomed, keys = append(doomed, reconcile.Result{Address: rec.Address, Key: rec.Key}), append(keys, rec.Key)
	}
	if err := a.confirmDeletion(ctx, doomed, c.Yes); err != nil {
		return err
	}
	results, err := reconcile.New(s.state, c.Concurrency).Destroy(ctx, s.pass, keys)
	s.progress.Close()
	if err != nil {
		return err
	}
	return a.print(results, report.Style{})
}
