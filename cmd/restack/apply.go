package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

type applyCommand struct {
	Addresses   []string `arg:"" optional:"" name:"address" sep:"none" help:"Only these, such as stack.app or 'stack.app[0]'."`
	Changed     []string `sep:"none" placeholder:"LOCATION" help:"Only what uses this object or prefix, and its dependants. Waits until they have converged. Repeatable."`
	Force       bool     `help:"Update even what has not changed, or has failed."`
	Prune       bool     `help:"Delete what has left the config."`
	Yes         bool     `short:"y" help:"Do not ask before deleting."`
	reason      `embed:""`
	concurrency `embed:""`
}

func (c *applyCommand) Run(ctx context.Context, a *app) error {
	changed, err := matcher(c.Changed)
	if err != nil {
		return err
	}
	s, err := a.configSession(ctx, readWrite)
	if err != nil {
		return err
	}
	s.pass.Addresses, s.pass.Force, s.pass.Changed, s.pass.Wait = c.Addresses, c.Force, changed.function(), len(changed) > 0
	if c.Prune {
		s.pass.Prune = func(doomed []reconcile.Result) error { return a.confirmDeletion(ctx, doomed, c.Yes) }
	}
	results, err := s.apply(ctx, c.Concurrency)
	defer s.notify(ctx, results)
	if errors.Is(err, reconcile.ErrNoMatch) {
		return fmt.Errorf("nothing in %s uses %s\nrestack plan --json lists each resource's inputs", cmp.Or(strings.Join(c.Addresses, " or "), "the config"), changed)
	}
	if err != nil {
		return err
	}
	if err := a.print(results, report.Style{}); err != nil {
		return err
	}
	others := withoutWaiting(results)
	if s.pass.Wait && !allConverged(others) {
		return errors.New("not all that uses the changed content has converged")
	}
	if err := c.leftUndone(report.Resources(others), a.Quiet); err != nil || !c.waits(results, others) {
		return err
	}
	return exitWaiting
}

// locations are the objects and prefixes that a hook names.
type locations []trigger.Location

func matcher(raw []string) (locations, error) {
	var all locations
	for _, text := range raw {
		loc, err := trigger.Parse(text, ".")
		if err != nil {
			return nil, fmt.Errorf("--changed: %w", err)
		}
		all = append(all, loc)
	}
	return all, nil
}

func (all locations) function() func(string) bool {
	if len(all) == 0 {
		return nil
	}
	return func(location string) bool { return config.Concerns(all, location) }
}

func (all locations) String() string {
	texts := make([]string, len(all))
	for i, l := range all {
		texts[i] = l.String()
	}
	return strings.Join(texts, " or ")
}
