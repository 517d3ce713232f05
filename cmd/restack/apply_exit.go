package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/reconcile"
)

// withoutWaiting leaves out what waits for a gate, and what is blocked by that at any distance.
func withoutWaiting(results []reconcile.Result) []reconcile.Result {
	all := byAddress(results)
	return slices.DeleteFunc(slices.Clone(results), func(r reconcile.Result) bool { return rootCause(r, all) == reconcile.Waiting })
}

// waits reports whether something that was asked for by name, or by its content, is not among the others.
func (c *applyCommand) waits(results, others []reconcile.Result) bool {
	rest := byAddress(others)
	return slices.ContainsFunc(results, func(r reconcile.Result) bool {
		_, isOther := rest[r.Address]
		return !isOther && (len(c.Changed) > 0 || c.names(r))
	})
}

func (c *applyCommand) names(r reconcile.Result) bool {
	return slices.ContainsFunc(c.Addresses, func(pattern string) bool { return addr.Matches(pattern, r.Address) })
}

func byAddress(results []reconcile.Result) map[string]reconcile.Result {
	all := map[string]reconcile.Result{}
	for _, r := range slices.Backward(results) { // an orphan comes last, and may share an address
		all[r.Address] = r
	}
	return all
}

// leftUndone is the error for what was asked for and still waits, although no result has an error of its own.
func (c *applyCommand) leftUndone(results []reconcile.Result, quiet bool) error {
	all := byAddress(results)
	for _, r := range results {
		cause := rootCause(r, all)
		switch {
		case len(c.Addresses) == 0 && r.Status == reconcile.Pending && r.Why != nil:
			return errors.New("not all of the config could be applied")
		case !c.names(r), r.Status != reconcile.Pending && r.Status != reconcile.Blocked:
		case cause == reconcile.Paused, cause == reconcile.InProgress: // a person's doing, or another process's
		case quiet && r.Why != nil: // the results may not have been printed
			return fmt.Errorf("not all that was named could be applied\n%s is %s: %s", r.Address, r.Status, r.Why.Text)
		default:
			return errors.New("not all that was named could be applied")
		}
	}
	return nil
}

// rootCause returns the status of what blocks r at any distance, or else its own.
func rootCause(r reconcile.Result, byAddress map[string]reconcile.Result) reconcile.Status {
	for range len(byAddress) { // an exporter and its importer may wait on each other
		if r.Status != reconcile.Blocked || r.Why == nil {
			break
		}
		r = byAddress[r.Why.On]
	}
	return r.Status
}
