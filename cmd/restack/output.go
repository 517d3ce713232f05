package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/store"
)

type outputCommand struct {
	Address     string `arg:"" optional:"" help:"Only this resource."`
	Key         string `arg:"" optional:"" help:"Only this value, printed bare."`
	ShowSecrets bool   `help:"Print secret values in the clear."`
}

func (c *outputCommand) Run(ctx context.Context, a *app) error {
	var addresses []string
	if c.Address != "" {
		addresses = []string{c.Address}
	}
	records, err := a.records(ctx, addresses...)
	if err != nil {
		return err
	}
	if records = slices.DeleteFunc(records, isPlaceholder); len(records) == 0 && c.Address != "" {
		return fmt.Errorf("%s has never been deployed, so it has no outputs\nrestack status says why", c.Address)
	}
	if c.Key != "" {
		return c.printOne(a, records)
	}
	if len(records) == 1 && (records[0].Address == c.Address || records[0].Key.String() == c.Address) {
		return c.printResource(a, records[0])
	}
	return c.printAll(a, records)
}

func (c *outputCommand) printResource(a *app, rec *store.Record) error {
	if !a.JSON {
		a.out.Values("", report.Offered(rec.Key, rec.Values), c.ShowSecrets)
		return nil
	}
	object, err := report.OfferedJSON(rec.Key, rec.Values, c.ShowSecrets)
	if err != nil {
		return err
	}
	return report.JSON(a.out, object)
}

func (c *outputCommand) printAll(a *app, records []*store.Record) (err error) {
	all, labels := map[string]json.RawMessage{}, map[string]int{}
	for _, rec := range records {
		labels[rec.Address]++
	}
	for _, rec := range records {
		// One address labels several records after a deploy to two regions, or a change of name.
		label, values := rec.Address, report.Offered(rec.Key, rec.Values)
		if labels[label] > 1 {
			label = rec.Key.String()
		}
		if all[label], err = report.OfferedJSON(rec.Key, rec.Values, c.ShowSecrets); err != nil {
			return err
		}
		if !a.JSON {
			a.out.Values(label+".", values, c.ShowSecrets)
		}
	}
	if a.JSON {
		return report.JSON(a.out, all)
	}
	return nil
}

func (c *outputCommand) printOne(a *app, records []*store.Record) error {
	rec, err := only(c.Address, records)
	if err != nil {
		return err
	}
	values := report.Offered(rec.Key, rec.Values)
	v, ok := values[c.Key]
	if !ok {
		v, ok = rec.Values.Outputs[c.Key] // a key of Data needs no prefix
	}
	if !ok {
		return fmt.Errorf("%s has no %s\nIt has: %s", rec.Address, c.Key, cmp.Or(strings.Join(slices.Sorted(maps.Keys(values)), ", "), "nothing"))
	}
	if v.Secret && !c.ShowSecrets {
		a.errs.Line(report.Clean(c.Key), "is secret; --show-secrets prints it")
	}
	if v = report.Masked(v, c.ShowSecrets); a.JSON {
		return report.JSON(a.out, v.JSON)
	}
	a.out.Line(v.Text())
	return nil
}

// only returns the one record that an address names.
func only(address string, records []*store.Record) (*store.Record, error) {
	if len(records) == 1 {
		return records[0], nil
	}
	var names []string
	for _, rec := range records[:min(len(records), 5)] {
		if rec.Address == address {
			names = append(names, rec.Key.String())
		} else {
			names = append(names, rec.Address)
		}
	}
	return nil, fmt.Errorf("%s names %d resources\nName one, such as: %s", address, len(records), strings.Join(names, ", "))
}
