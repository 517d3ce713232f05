package main

import (
	"context"
	"errors"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// switchAll leaves each resource's own pause as it is.
func (c *pauseCommand) switchAll(ctx context.Context, a *app, paused bool) error {
	if c.All == (c.Address != "") {
		return errors.New("give either an address or --all")
	}
	// This only reads, so that a mistyped path does not make a new state and pause that.
	snapshot, err := a.snapshot(ctx)
	if err != nil {
		return err
	}
	was := snapshot.Controls[store.Everything()].Paused
	records, _ := reconcile.Find(snapshot, nil) // no address can be wrong
	if len(records) == 0 && !was {
		path, err := a.statePath()
		return errors.Join(err, errors.New("the state "+report.Clean(path)+" holds no resources\nCheck --state, or the working directory"))
	}
	state, err := a.findState(ctx, readWrite)
	if err == nil && (paused || was) {
		err = c.steerAll(ctx, state, paused)
	}
	if err != nil {
		return err
	}
	results, err := standing(ctx, state, records)
	switch {
	case err != nil:
		return err
	case a.JSON:
		return report.ResultsJSON(a.out, results)
	case a.Quiet:
	case paused:
		a.out.Line("Paused everything; restack resume --all lets it go on")
	default:
		a.out.Line(map[bool]string{true: "Resumed everything", false: "pause --all is not in force"}[was])
		for _, r := range results {
			if r.Status == reconcile.Paused {
				a.out.Line(report.Name(r), "is still paused by itself")
			}
		}
	}
	return nil
}

func (c *pauseCommand) steerAll(ctx context.Context, state *store.Store, paused bool) error {
	const address = "--all"
	event := store.EventResume
	if paused {
		if err := state.UseGates(ctx); err != nil {
			return err
		}
		event = store.EventPause
	}
	err := state.Steer(ctx, store.Everything(), func(control *store.Control) {
		control.Address, control.Paused, control.PauseReason = address, paused, c.Reason
	})
	if err == nil {
		state.Log(ctx, store.Everything(), address, event, "")
	}
	return err
}
