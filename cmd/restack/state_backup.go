package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/restack/restack/customres"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// stateFormat is the format_version of what backup, restore and check print.
const stateFormat = 1

type backupCommand struct {
	File string `arg:"" help:"The file to write."`
}

func (c *backupCommand) Run(ctx context.Context, a *app) error {
	state, err := a.findState(ctx, readOnly)
	if err != nil {
		return err
	}
	warnings, err := state.Backup(ctx, c.File)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		a.errs.Line("Warning:", warning)
	}
	if a.JSON {
		return report.JSON(a.out, struct {
			FormatVersion int    `json:"format_version"`
			File          string `json:"file"`
		}{stateFormat, c.File})
	}
	if !a.Quiet {
		a.out.Line("Backed up to", c.File+". Restoring it needs the state's key, which it does not hold.")
	}
	return nil
}

type restoreCommand struct {
	File  string `arg:"" help:"A file that state backup wrote."`
	Force bool   `help:"Replace a state that is not empty, or is damaged."`
}

func (c *restoreCommand) Run(ctx context.Context, a *app) error {
	path, err := a.statePath()
	if err != nil {
		return err
	}
	done, err := store.Restore(ctx, a.stateOptions(path, readWrite), store.RestoreOptions{
		File: c.File, Force: c.Force, Pause: func(key store.Key) bool { return key.Kind == customres.KindName },
	})
	if done.MovedAside != "" {
		a.errs.Line("Moved the damaged state file to", done.MovedAside)
	}
	if err != nil {
		return err
	}
	return a.reportRestored(path, done)
}

func (a *app) reportRestored(path string, done store.Restored) error {
	if a.JSON {
		paused := []string{}
		for _, rec := range done.Paused {
			paused = append(paused, rec.Address)
		}
		return report.JSON(a.out, struct {
			FormatVersion int      `json:"format_version"`
			Records       int      `json:"records"`
			Paused        []string `json:"paused"`
		}{stateFormat, done.Records, paused})
	}
	if !a.Quiet {
		a.out.Line(fmt.Sprintf("Restored %s. Records: %d.", path, done.Records))
	}
	for _, rec := range done.Paused {
		a.out.Line("Paused", report.Name(reconcile.Recorded(rec)))
	}
	if len(done.Paused) > 0 {
		a.out.Line("A custom resource may have changed since the backup. Check each, then run: restack resume ADDRESS")
	}
	return nil
}

type checkCommand struct{}

func (checkCommand) Run(ctx context.Context, a *app) error {
	problems, err := a.damage(ctx)
	if err != nil {
		return err
	}
	switch {
	case a.JSON:
		err = report.JSON(a.out, struct {
			FormatVersion int      `json:"format_version"`
			Problems      []string `json:"problems"`
		}{stateFormat, append([]string{}, problems...)})
	case len(problems) > 0:
		for _, problem := range problems {
			a.out.Line(problem)
		}
		a.out.Line("Restore a backup with: restack state restore FILE --force")
	case !a.Quiet:
		a.out.Line("No damage found.")
	}
	if err == nil && len(problems) > 0 {
		return exitFailure
	}
	return err
}

func (a *app) damage(ctx context.Context) ([]string, error) {
	state, err := a.findState(ctx, readOnly)
	if errors.Is(err, store.ErrDamaged) {
		problem, _, _ := strings.Cut(err.Error(), "\n")
		return []string{problem}, nil
	}
	if err != nil {
		return nil, err
	}
	return state.Check(ctx)
}
