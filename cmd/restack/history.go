package main

import (
	"context"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type historyCommand struct {
	Address string `arg:"" help:"Such as stack.app or 'stack.app[0]'."`
}

func (c *historyCommand) Run(ctx context.Context, a *app) error {
	records, err := a.records(ctx, c.Address)
	if err != nil {
		return err
	}
	if a.JSON {
		return report.HistoryJSON(a.out, records)
	}
	for _, rec := range records {
		a.out.History(rec)
	}
	return nil
}

// records returns those that the addresses name, or all for no address.
func (a *app) records(ctx context.Context, addresses ...string) ([]*store.Record, error) {
	snapshot, err := a.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return reconcile.Find(snapshot, addresses)
}
