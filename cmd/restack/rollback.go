package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type rollbackCommand struct {
	Address string `arg:"" help:"Such as stack.app or 'stack.app[0]'."`
	To      string `placeholder:"REVISION" help:"The start of a digest from restack history. The default is the revision before the live one."`
}

func (c *rollbackCommand) Run(ctx context.Context, a *app) error {
	records, err := a.records(ctx, c.Address)
	if err != nil {
		return err
	}
	var s *session
	if records[0].Standalone {
		s, err = a.recipeSession(ctx, c.Address, records)
	} else if s, err = a.configSession(ctx, readWrite); err == nil {
		s.pass.Addresses = []string{c.Address}
	}
	if err != nil {
		return err
	}
	results, err := s.run(ctx, func(ctx context.Context, pass reconcile.Pass) ([]reconcile.Result, error) {
		return reconcile.New(s.state, 0).Rollback(ctx, pass, c.To)
	})
	defer s.notify(ctx, results)
	if err != nil {
		return err
	}
	if err := a.print(results, report.Style{}); err != nil || allConverged(results) {
		return err
	}
	return errors.New("the rollback has not converged")
}

// recipeSession is for a stack made by deploy, with the arguments that it was last given.
func (a *app) recipeSession(ctx context.Context, address string, records []*store.Record) (*session, error) {
	rec, err := only(address, records)
	if err != nil {
		return nil, err
	}
	var deploy config.Deploy
	if err := json.Unmarshal(rec.Recipe, &deploy); err != nil {
		return nil, errors.New("the record does not say how it was deployed\nRun restack deploy once more")
	}
	if a.Region == "" {
		a.Region = rec.Key.Region
	}
	s, err := a.deploySession(ctx, deploy)
	if err == nil {
		s.pass.Addresses = []string{rec.Address}
	}
	return s, err
}
