package main

import (
	"slices"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
)

// print shows the results, and returns the exit code that they call for.
func (a *app) print(results []reconcile.Result, style report.Style) error {
	results, style.Quiet = report.Resources(results), a.Quiet
	if !a.JSON {
		report.Results(a.out, a.errs, results, style)
	} else if err := a.printJSON(results); err != nil {
		return err
	}
	if slices.ContainsFunc(results, func(r reconcile.Result) bool { return r.Err != nil }) {
		return exitFailure
	}
	if anyIs(results, reconcile.Held) {
		return exitHeld
	}
	return nil
}

func (a *app) printJSON(results []reconcile.Result) error {
	for _, r := range results {
		if r.Err != nil {
			a.errs.Error(report.Clean(r.Address), r.Err)
		}
	}
	return report.ResultsJSON(a.out, results)
}

func allConverged(results []reconcile.Result) bool {
	return !slices.ContainsFunc(results, func(r reconcile.Result) bool { return r.Status != reconcile.Converged })
}

func anyIs(results []reconcile.Result, statuses ...reconcile.Status) bool {
	return slices.ContainsFunc(results, func(r reconcile.Result) bool { return slices.Contains(statuses, r.Status) })
}

// sayEmpty names the state, since a mistyped path or another directory gives an empty one.
func (a *app) sayEmpty() error {
	path, err := a.statePath()
	if err == nil {
		a.out.Line("The state", report.Clean(path), "holds no resources.")
	}
	return err
}
