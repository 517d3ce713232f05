package main

import (
	"context"
	"errors"

	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
)

type deployCommand struct {
	Name           string   `arg:"" help:"The stack's name."`
	Template       string   `arg:"" help:"A path, an https:// URL or an S3 URL."`
	Parameter      []string `short:"p" sep:"none" placeholder:"K=V" help:"Set a parameter. Repeatable."`
	ParametersFile string   `placeholder:"FILE" help:"Read parameters from a JSON, YAML or Key=Value file."`
	Tag            []string `sep:"none" placeholder:"K=V" help:"Set a tag. Repeatable."`
	Capabilities   []string `placeholder:"C" help:"Capabilities to grant, such as CAPABILITY_IAM."`
	Trigger        []string `sep:"none" placeholder:"K=V" help:"A value whose change issues an update. Repeatable."`
	ArtifactBucket string   `placeholder:"BUCKET" help:"Where to keep copies of content, named by hash."`
	RoleARN        string   `name:"role-arn" placeholder:"ARN" help:"The role that CloudFormation acts as."`
	AssumeRole     string   `placeholder:"ARN" help:"The role that restack acts as."`
	Hold           []string `sep:"none" placeholder:"RULES" help:"What needs approval: stateful (the default), outside, destructive, iam, all, or none."`
	Force          bool     `help:"Update even if nothing has changed, or the revision has failed."`
	DryRun         bool     `help:"Show what it would do, and why, as plan does."`
	Diff           bool     `help:"With --dry-run, show what changed in each template."`
	Preview        bool     `help:"With --dry-run, show what CloudFormation would do, from a change set that is then deleted."`
	reason         `embed:""`
}

// Validate is called by kong.
func (c *deployCommand) Validate() error {
	if (c.Diff || c.Preview) && !c.DryRun {
		return errors.New("--diff and --preview need --dry-run")
	}
	return nil
}

func (c *deployCommand) Run(ctx context.Context, a *app) error {
	deploy := config.Deploy{
		Name: c.Name, Template: c.Template, Parameters: c.Parameter, Tags: c.Tag, Triggers: c.Trigger, ParametersFile: c.ParametersFile,
		Capabilities: c.Capabilities, ArtifactBucket: c.ArtifactBucket, RoleARN: c.RoleARN, AssumeRole: c.AssumeRole, Hold: c.Hold,
	}
	if c.DryRun {
		return c.plan(ctx, a, deploy)
	}
	s, err := a.deploySession(ctx, deploy, readWrite)
	if err != nil {
		return err
	}
	s.pass.Force, s.pass.Wait = c.Force, true
	results, err := s.apply(ctx, 0)
	if err != nil {
		return err
	}
	// A pause is a person's own doing, and so no failure.
	if err := a.print(results, report.Style{Outputs: true}); err != nil || allConverged(results) || results[0].Status == reconcile.Paused {
		return err
	}
	return errors.New("the stack has not converged")
}

func (c *deployCommand) plan(ctx context.Context, a *app, deploy config.Deploy) error {
	s, err := a.deploySession(ctx, deploy, readOnly)
	if err != nil {
		return err
	}
	s.pass.Force, s.pass.Diff, s.pass.Preview = c.Force, c.Diff, c.Preview
	results, err := reconcile.New(s.state, 0).Plan(ctx, s.pass)
	s.progress.Close()
	if err != nil {
		return err
	}
	// A dry run holds nothing itself, so to it a held update is one more change.
	if err := a.print(results, report.Style{Tree: true}); !errors.Is(err, exitHeld) {
		return err
	}
	return nil
}

func (a *app) deploySession(ctx context.Context, deploy config.Deploy, mode access) (_ *session, err error) {
	if deploy.State, err = a.statePath(); err != nil {
		return nil, err
	}
	// This comes first, so that a mistyped command leaves no new state behind.
	if _, err := deploy.Node(config.Env{}); err != nil {
		return nil, err
	}
	state, err := a.openState(ctx, deploy.State, mode)
	if err != nil {
		return nil, err
	}
	return a.newSession(ctx, state, deploy)
}
