package main

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type planCommand struct {
	Addresses        []string `arg:"" optional:"" name:"address" sep:"none" help:"Only these, such as stack.app or 'stack.app[0]'."`
	DetailedExitcode bool     `help:"Exit with 2 if there are changes."`
}

func (c *planCommand) Run(ctx context.Context, a *app) error {
	s, err := a.configSession(ctx, readOnly)
	if err != nil {
		return err
	}
	s.pass.Addresses = c.Addresses
	results, err := reconcile.New(s.state, 0).Plan(ctx, s.pass)
	s.progress.Close()
	if err != nil {
		return err
	}
	if err := a.print(results, report.Style{Tree: true}); err != nil {
		return err
	}
	if c.DetailedExitcode && slices.ContainsFunc(results, func(r reconcile.Result) bool { return r.Action != store.None }) {
		return exitChanges
	}
	return nil
}
