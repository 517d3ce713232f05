package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/addr"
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
	if s.pass.Wait && !allConverged(results) {
		return errors.New("not all that uses the changed content has converged")
	}
	return c.leftUndone(report.Resources(results), a.Quiet)
}

// leftUndone is the error for what was asked for and still waits, although no result has an error of its own.
func (c *applyCommand) leftUndone(results []reconcile.Result, quiet bool) error {
	byAddress := map[string]reconcile.Result{}
	for _, r := range slices.Backward(results) { // an orphan comes last, and may share an address
		byAddress[r.Address] = r
	}
	for _, r := range results {
		named := slices.ContainsFunc(c.Addresses, func(pattern string) bool { return addr.Matches(pattern, r.Address) })
		switch {
		case len(c.Addresses) == 0 && r.Status == reconcile.Pending && r.Why != nil:
			return errors.New("not all of the config could be applied")
		case !named, r.Status != reconcile.Pending && r.Status != reconcile.Blocked, excused(r, byAddress):
		case quiet && r.Why != nil: // the results may not have been printed
			return fmt.Errorf("not all that was named could be applied\n%s is %s: %s", r.Address, r.Status, r.Why.Text)
		default:
			return errors.New("not all that was named could be applied")
		}
	}
	return nil
}

// excused reports whether r waits, at any distance, on a pause or on another process.
func excused(r reconcile.Result, byAddress map[string]reconcile.Result) bool {
	for range len(byAddress) { // an exporter and its importer may wait on each other
		if r.Status != reconcile.Blocked || r.Why == nil {
			break
		}
		r = byAddress[r.Why.On]
	}
	return r.Status == reconcile.Paused || r.Status == reconcile.InProgress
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
