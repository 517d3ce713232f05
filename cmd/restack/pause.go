package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type pauseCommand struct {
	Address string `arg:"" help:"Such as stack.app or 'stack.app[0]'."`
}

func (c *pauseCommand) Run(ctx context.Context, a *app) error {
	return a.steer(ctx, c.Address, "Paused", func(control *store.Control) { control.Paused = true })
}

type resumeCommand pauseCommand

func (c *resumeCommand) Run(ctx context.Context, a *app) error {
	return a.steer(ctx, c.Address, "Resumed", func(control *store.Control) { control.Paused, control.Destroyed = false, false })
}

func (a *app) steer(ctx context.Context, address, done string, change func(*store.Control)) error {
	records, err := a.steerable(ctx, address)
	if err != nil {
		return err
	}
	state, err := a.findState(ctx, readWrite)
	if err != nil {
		return err
	}
	for _, rec := range records {
		if err := state.Steer(ctx, rec.Key, func(c *store.Control) { c.Address = rec.Address; change(c) }); err != nil {
			return err
		}
	}
	return a.reportSteered(ctx, state, records, done)
}

func (a *app) reportSteered(ctx context.Context, state *store.Store, records []*store.Record, done string) error {
	snapshot, err := state.Snapshot(ctx)
	if err != nil {
		return err
	}
	var results []reconcile.Result
	for _, rec := range records {
		r := reconcile.Standing(snapshot, rec)
		if results = append(results, r); !a.JSON && !a.Quiet {
			a.out.Line(done, report.Name(r))
		}
	}
	if a.JSON {
		return report.ResultsJSON(a.out, results)
	}
	return nil
}

// steerable also finds what has no record yet. Only that needs the config and the network.
func (a *app) steerable(ctx context.Context, address string) ([]*store.Record, error) {
	snapshot, err := a.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	for key, c := range snapshot.Controls {
		if snapshot.Records[key] == nil && (c.Paused || c.Destroyed) {
			snapshot.Records[key] = &store.Record{Key: key, Address: c.Address}
		}
	}
	known := map[string]bool{}
	for rec := range maps.Values(snapshot.Records) {
		known[rec.Address] = !rec.Orphaned || known[rec.Address]
	}
	if cfg, err := config.Load(a.configOptions()); err == nil && !strings.Contains(address, "/") {
		nodes := slices.DeleteFunc(cfg.Nodes(config.Env{Pool: a.aws()}), func(n reconcile.Node) bool {
			return n.Locate == nil || known[n.Address] || !addr.Matches(address, n.Address)
		})
		for _, n := range nodes {
			key, err := n.Locate(ctx)
			if err != nil {
				return nil, err
			}
			snapshot.Records[key] = &store.Record{Key: key, Address: n.Address}
		}
	}
	return reconcile.Find(snapshot, []string{address})
}
