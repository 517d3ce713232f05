package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type statusCommand struct {
	Addresses []string `arg:"" optional:"" name:"address" sep:"none" help:"Only these."`
}

func (c *statusCommand) Run(ctx context.Context, a *app) error {
	snapshot, err := a.snapshot(ctx)
	if err != nil {
		return err
	}
	records, err := reconcile.Find(snapshot, c.Addresses)
	if err != nil {
		return err
	}
	var results []reconcile.Result
	for _, rec := range records {
		r := reconcile.Standing(snapshot, rec)
		for _, key := range rec.DependsOn {
			if dep, ok := snapshot.Records[key]; ok {
				r.DependsOn = append(r.DependsOn, dep.Address)
			}
		}
		results = append(results, r)
	}
	damaged := slices.SortedFunc(maps.Keys(snapshot.Damaged), func(a, b store.Key) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range damaged {
		results = append(results, reconcile.Result{Address: key.String(), Key: key, Action: store.None, Status: reconcile.Failed, Err: snapshot.Damaged[key]})
	}
	switch {
	case a.JSON:
		err = report.ResultsJSON(a.out, results)
	case len(results) == 0:
		err = a.sayEmpty()
	default:
		a.out.Status(results)
	}
	if err == nil && len(damaged) > 0 {
		return exitFailure
	}
	return err
}
