package main

import (
	"context"
	"errors"
	"slices"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type planCommand struct {
	Addresses        []string `arg:"" optional:"" name:"address" sep:"none" help:"Only these, such as stack.app or 'stack.app[0]'."`
	Diff             bool     `help:"Show what changed in each template."`
	Preview          bool     `help:"Show what CloudFormation would do, from a change set that is then deleted."`
	Prune            bool     `help:"Show what apply --prune would delete."`
	DetailedExitcode bool     `help:"Exit with 2 if there are changes."`
}

func (c *planCommand) Run(ctx context.Context, a *app) error {
	s, err := a.configSession(ctx, readOnly)
	if err != nil {
		return err
	}
	s.pass.Addresses, s.pass.Diff, s.pass.Preview = c.Addresses, c.Diff, c.Preview
	if c.Prune {
		s.pass.Prune = func([]reconcile.Result) error { return nil }
	}
	results, err := reconcile.New(s.state, 0).Plan(ctx, s.pass)
	s.progress.Close()
	if err != nil {
		return err
	}
	// A plan holds nothing itself, so to it a held update is one more change.
	if err := a.print(results, report.Style{Tree: true}); err != nil && !errors.Is(err, exitHeld) {
		return err
	}
	if c.DetailedExitcode && slices.ContainsFunc(results, func(r reconcile.Result) bool { return r.Action != store.None }) {
		return exitChanges
	}
	return nil
}
