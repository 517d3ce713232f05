package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type cancelCommand struct {
	Address string `arg:"" help:"Such as stack.app or 'stack.app[0]'."`
	reason  `embed:""`
}

func (c *cancelCommand) Run(ctx context.Context, a *app) error {
	records, err := a.records(ctx, c.Address)
	if err != nil {
		return err
	}
	state, err := a.findState(ctx, readWrite)
	if err != nil {
		return err
	}
	s, err := a.newSession(ctx, state, nil)
	if err != nil {
		return err
	}
	errs := reconcile.New(state, 0).Cancel(ctx, s.pass, records)
	s.progress.Close()
	// Of a block, only some instances need be running.
	idle := func(err error) bool { return errors.Is(err, reconcile.ErrNothingToCancel) }
	if !slices.ContainsFunc(errs, func(err error) bool { return !idle(err) }) {
		if len(records) > 1 {
			return fmt.Errorf("%s: %w: no operation is running on any of its %d instances", c.Address, reconcile.ErrNothingToCancel, len(records))
		}
		return fmt.Errorf("%s: %w", records[0].Address, errs[0])
	}
	var cancelled []*store.Record
	var failure error
	for i, rec := range records {
		if errs[i] == nil {
			cancelled = append(cancelled, rec)
		} else if !idle(errs[i]) {
			a.errs.Error(report.Clean(rec.Address), errs[i])
			failure = exitFailure
		}
	}
	results, err := standing(context.WithoutCancel(ctx), state, cancelled)
	if err != nil {
		return err
	}
	if a.JSON {
		return errors.Join(report.ResultsJSON(a.out, results), failure)
	}
	for i := 0; i < len(results) && !a.Quiet; i++ {
		a.out.Line("Cancelled", report.Name(results[i]))
		a.out.Obstacles(results[i])
	}
	return failure
}
