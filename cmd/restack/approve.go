package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type approveCommand struct {
	Address string `arg:"" help:"Such as stack.app or 'stack.app[0]'."`
	Digest  string `placeholder:"D" help:"Approve only if the held revision's digest starts so."`
	reason  `embed:""`
}

func (c *approveCommand) Run(ctx context.Context, a *app) error {
	records, err := a.records(ctx, c.Address)
	if err != nil {
		return err
	}
	if records, err = c.choose(records); err != nil {
		return err
	}
	state, err := a.findState(ctx, readWrite)
	if err != nil {
		return err
	}
	for _, rec := range records {
		r := reconcile.Recorded(rec)
		if !a.Quiet {
			a.errs.Held(r)
		}
		a.errs.WarnUnpinned(r)
		if err := approve(ctx, state, r); err != nil {
			return err
		}
	}
	if err = a.reportSteered(ctx, state, records, "Approved"); err == nil && !a.Quiet {
		a.errs.Line("The next apply or deploy goes ahead; a running daemon does so now.")
	}
	return err
}

func (c *approveCommand) choose(records []*store.Record) ([]*store.Record, error) {
	records = slices.DeleteFunc(records, func(rec *store.Record) bool { return reconcile.Recorded(rec).Status != reconcile.Held })
	if len(records) == 0 {
		return nil, fmt.Errorf("%s is not held\nOnly what apply, deploy or watch has held can be approved; see restack status", c.Address)
	}
	if records = slices.DeleteFunc(records, func(rec *store.Record) bool { return rec.Hold.Check != nil }); len(records) == 0 {
		return nil, fmt.Errorf("%s is held by its check, which no approval passes\nMend the release or the check, then run restack apply --force", c.Address)
	}
	held := records[0].Hold.Revision.Digest
	prefix := "sha256:" + strings.TrimPrefix(c.Digest, "sha256:")
	if records = slices.DeleteFunc(records, func(rec *store.Record) bool { return !strings.HasPrefix(rec.Hold.Revision.Digest, prefix) }); len(records) == 0 {
		return nil, fmt.Errorf("%s is held at %s, not at %s\nIf that was the digest of its revision, the content has changed since: look again with restack status, or plan --diff", c.Address, report.Short(held), report.Short(prefix))
	}
	return records, nil
}

func approve(ctx context.Context, state *store.Store, r reconcile.Result) error {
	err := state.Steer(ctx, r.Key, func(c *store.Control) { c.Address, c.Approval = r.Address, r.Approval })
	if err == nil {
		state.Log(ctx, r.Key, r.Address, store.EventApprove, r.Approval.Digest)
	}
	return err
}
