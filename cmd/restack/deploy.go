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
}

func (c *deployCommand) Run(ctx context.Context, a *app) error {
	deploy := config.Deploy{
		Name: c.Name, Template: c.Template, Parameters: c.Parameter, Tags: c.Tag, Triggers: c.Trigger, ParametersFile: c.ParametersFile,
		Capabilities: c.Capabilities, ArtifactBucket: c.ArtifactBucket, RoleARN: c.RoleARN, AssumeRole: c.AssumeRole, Hold: c.Hold,
	}
	s, err := a.deploySession(ctx, deploy)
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

func (a *app) deploySession(ctx context.Context, deploy config.Deploy) (_ *session, err error) {
	if deploy.State, err = a.statePath(); err != nil {
		return nil, err
	}
	// This comes first, so that a mistyped command leaves no new state behind.
	if _, err := deploy.Node(config.Env{}); err != nil {
		return nil, err
	}
	state, err := a.openState(ctx, deploy.State, readWrite)
	if err != nil {
		return nil, err
	}
	return a.newSession(ctx, state, deploy)
}
