package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/importer"
	"github.com/restack/restack/internal/report"
)

type importCommand struct {
	Globs          []string `arg:"" name:"glob" sep:"none" help:"Names of stacks and stack sets, in which * stands for any text, such as 'orders-*'."`
	ArtifactBucket string   `placeholder:"BUCKET" help:"Set artifact_bucket in each block."`
}

func (c *importCommand) Run(ctx context.Context, a *app) error {
	if strings.ContainsAny(c.ArtifactBucket, ":/ ") {
		return errors.New("--artifact-bucket must be a bucket's name\nLeave out s3:// and any key")
	}
	session, err := a.aws().Session(ctx, awsclient.Identity{})
	if err != nil {
		return err
	}
	result, err := importer.Import(ctx, session, importer.Options{Globs: c.Globs, Dir: ".", Config: cmp.Or(a.Config, "restack.hcl"), ArtifactBucket: c.ArtifactBucket})
	for _, warning := range result.Warnings {
		a.errs.Error("warning", errors.New(warning))
	}
	if !a.Quiet || err != nil {
		for _, line := range result.SkippedByReason() {
			a.errs.Line(report.Clean(line))
		}
	}
	if result.Config == "" {
		return err
	}
	if !a.Quiet {
		a.errs.Line(fmt.Sprintf("%d imported from %s/%s. Save the config in this directory, then run restack plan.", len(result.Imported), session.Account, session.Region))
	}
	return errors.Join(err, a.printImported(result))
}

func (a *app) printImported(result importer.Result) error {
	if a.JSON {
		return report.JSON(a.out, struct {
			FormatVersion int `json:"format_version"`
			importer.Result
		}{1, result})
	}
	_, err := io.WriteString(a.out, result.Config)
	return err
}
