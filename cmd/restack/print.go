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
	if slices.ContainsFunc(results, func(r reconcile.Result) bool { return r.Status == reconcile.Held }) {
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
