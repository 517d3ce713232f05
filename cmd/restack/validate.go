package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/trigger"
)

type validateCommand struct{}

func (validateCommand) Run(ctx context.Context, a *app) error {
	cfg, err := config.Load(a.configOptions())
	if err != nil {
		return err
	}
	errs := []error{cfg.Validate()}
	loader := bundle.Loader{Reader: trigger.NewReader(trigger.Options{})}
	for _, s := range cfg.Stacks() {
		err := checkLocal(ctx, &loader, s.Spec)
		// The instances of a block share their faults.
		if err != nil && !slices.ContainsFunc(errs, func(e error) bool { return e != nil && e.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if a.JSON {
		return report.JSON(a.out, struct {
			FormatVersion int  `json:"format_version"`
			Valid         bool `json:"valid"`
		}{1, true})
	}
	if !a.Quiet {
		a.out.Line("The config is valid.")
	}
	return nil
}

func checkLocal(ctx context.Context, loader *bundle.Loader, spec stack.Spec) error {
	if spec.Content.Template.Scheme != trigger.File {
		return nil
	}
	b, err := loader.Open(ctx, spec.Content, &awsclient.Session{}, false)
	if err != nil {
		return fmt.Errorf("%s: %w", spec.Origin, err)
	}
	return spec.Check(b.Summary)
}
