package main

import (
	"cmp"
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
	Address string `arg:"" optional:"" help:"Such as stack.app or 'stack.app[0]'."`
	All     bool   `help:"Everything in the state, and whatever is added to it."`
	reason  `embed:""`
}

func (c *pauseCommand) Run(ctx context.Context, a *app) error {
	if c.All || c.Address == "" {
		return c.switchAll(ctx, a, true)
	}
	state, records, err := a.toSteer(ctx, c.Address)
	if err != nil {
		return err
	}
	for _, rec := range records {
		err := state.Steer(ctx, rec.Key, func(control *store.Control) {
			control.Address, control.Paused, control.PauseReason = rec.Address, true, c.Reason
		})
		if err != nil {
			return err
		}
		state.Log(ctx, rec.Key, rec.Address, store.EventPause, "")
	}
	return a.reportSteered(ctx, state, records, "Paused")
}

type resumeCommand pauseCommand

func (c *resumeCommand) Run(ctx context.Context, a *app) error {
	if c.All || c.Address == "" {
		return (*pauseCommand)(c).switchAll(ctx, a, false)
	}
	state, records, err := a.toSteer(ctx, c.Address)
	if err != nil {
		return err
	}
	resumed := make([]bool, len(records))
	for i, rec := range records {
		err := state.Steer(ctx, rec.Key, func(control *store.Control) {
			if resumed[i] = control.Paused || control.Destroyed; resumed[i] {
				control.Address, control.Paused, control.Destroyed = rec.Address, false, false
			}
		})
		if err != nil {
			return err
		}
		if resumed[i] {
			state.Log(ctx, rec.Key, rec.Address, store.EventResume, "")
		}
	}
	results, err := standing(ctx, state, records)
	if err != nil {
		return err
	}
	return a.reportResumed(results, resumed)
}

// reportResumed also says what still stops each, since a pause is only one thing that can.
func (a *app) reportResumed(results []reconcile.Result, resumed []bool) error {
	for i, r := range results {
		stopped := r.RolledBack || r.Why != nil || r.Err != nil || r.Status == reconcile.Orphaned
		switch name := report.Name(r); {
		case a.JSON && !resumed[i]:
			results[i].Notes = append([]string{"it was not paused"}, r.Notes...)
		case a.JSON, a.Quiet && !stopped:
			continue
		case resumed[i] && stopped:
			a.out.Line("Resumed", name+", but it is still", obstacle(r))
		case resumed[i]:
			a.out.Line("Resumed", name)
		case stopped:
			a.out.Line(name, "is not paused, but", obstacle(r))
		default:
			a.out.Line(name, "is not paused")
		}
		if !a.JSON {
			a.out.Obstacles(r)
		}
	}
	if a.JSON {
		return report.ResultsJSON(a.out, results)
	}
	return nil
}

func obstacle(r reconcile.Result) string {
	if r.RolledBack {
		return "rolled back"
	}
	return string(r.Status)
}

func (a *app) reportSteered(ctx context.Context, state *store.Store, records []*store.Record, done string) error {
	results, err := standing(ctx, state, records)
	if err != nil {
		return err
	}
	if a.JSON {
		return report.ResultsJSON(a.out, results)
	}
	for i := 0; i < len(results) && !a.Quiet; i++ {
		a.out.Line(done, report.Name(results[i]))
	}
	return nil
}

// standing says how the records stand now.
func standing(ctx context.Context, state *store.Store, records []*store.Record) ([]reconcile.Result, error) {
	snapshot, err := state.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var results []reconcile.Result
	for _, rec := range records {
		results = append(results, reconcile.Standing(snapshot, cmp.Or(snapshot.Records[rec.Key], rec)))
	}
	return results, nil
}

// toSteer opens the state for writing only once the address is known to be good.
func (a *app) toSteer(ctx context.Context, address string) (*store.Store, []*store.Record, error) {
	records, err := a.steerable(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	state, err := a.findState(ctx, readWrite)
	return state, records, err
}

// steerable also finds what has no record yet. Only that needs the config and the network.
func (a *app) steerable(ctx context.Context, address string) ([]*store.Record, error) {
	snapshot, err := a.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	for key, c := range snapshot.Controls {
		if snapshot.Records[key] == nil && key != store.Everything() && (c.Paused || c.Destroyed) {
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
