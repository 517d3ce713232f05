package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"github.com/restack/restack/internal/report"
)

// version is set by the linker in a release.
var version string

type globals struct {
	Config  string   `short:"c" env:"RESTACK_CONFIG" placeholder:"PATH" help:"Config file, or a directory of *.hcl files. The default is restack.hcl."`
	State   string   `env:"RESTACK_STATE" placeholder:"PATH" help:"State file, or s3://bucket/prefix. The default is the config's, or .restack/state.db."`
	Var     []string `env:"RESTACK_VAR" sep:"none" placeholder:"K=V" help:"Set a variable. Repeatable."`
	VarFile []string `env:"RESTACK_VAR_FILE" sep:"none" placeholder:"FILE" help:"Read variables from a file. Repeatable."`
	Region  string   `env:"RESTACK_REGION" help:"AWS region for whatever names none."`
	Profile string   `env:"RESTACK_PROFILE" help:"AWS profile for whatever names none."`
	JSON    bool     `env:"RESTACK_JSON" help:"Print results as JSON."`
	Quiet   bool     `short:"q" env:"RESTACK_QUIET" help:"Print no progress, and nothing at all if there is no news."`
}

type grammar struct {
	globals `embed:""`
	Version kong.VersionFlag `help:"Print the version."`

	Deploy deployCommand `cmd:"" group:"Change" help:"Create or update one stack, with no config file."`
	Apply  applyCommand  `cmd:"" group:"Change" help:"Bring everything in the config in step with its content."`
	Watch  watchCommand  `cmd:"" group:"Change" help:"Keep applying, as a service."`

	Plan     planCommand     `cmd:"" group:"Look" help:"Show what apply would do, and why."`
	Status   statusCommand   `cmd:"" group:"Look" help:"Show how each resource stood after the last pass."`
	History  historyCommand  `cmd:"" group:"Look" help:"Show what happened to a resource, and why."`
	Log      logCommand      `cmd:"" group:"Look" help:"List operations, approvals, pauses and rollbacks, with who asked and why."`
	Diff     diffCommand     `cmd:"" group:"Look" help:"Compare two stored revisions of a resource."`
	Output   outputCommand   `cmd:"" group:"Look" help:"Print stored outputs."`
	Validate validateCommand `cmd:"" group:"Look" help:"Check the config and its local templates, offline."`
	Inspect  inspectCommand  `cmd:"" group:"Look" help:"Show what a template takes, pulls in and relates, without deploying it."`
	Graph    graphCommand    `cmd:"" group:"Look" help:"Show which instance depends on which, and why, offline."`

	Approve  approveCommand  `cmd:"" group:"Steer" help:"Release a held update."`
	Rollback rollbackCommand `cmd:"" group:"Steer" help:"Deploy an earlier revision, and stay on it until the content changes."`
	Cancel   cancelCommand   `cmd:"" group:"Steer" help:"Cancel a running update, and wait for its rollback."`
	Pause    pauseCommand    `cmd:"" group:"Steer" help:"Start no operation on a resource until it is resumed."`
	Resume   resumeCommand   `cmd:"" group:"Steer" help:"Undo pause."`

	Destroy destroyCommand `cmd:"" group:"Tidy" help:"Delete resources from AWS."`
	Stored  stateCommand   `cmd:"" group:"Tidy" name:"state" help:"Work on the state itself."`

	Import     importCommand     `cmd:"" group:"Set up" help:"Print a config for stacks that exist already, and save their templates."`
	Completion completionCommand `cmd:"" group:"Set up" help:"Print a completion script for bash, zsh or fish."`
}

// exitCode is an error that has been reported already.
type exitCode int

const (
	exitFailure exitCode = 1
	exitChanges exitCode = 2
	exitHeld    exitCode = 3
	exitWaiting exitCode = 4
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func run(ctx context.Context, args []string) int {
	var cli grammar
	a := &app{globals: &cli.globals, out: report.NewStream(os.Stdout), errs: report.NewStream(os.Stderr)}
	err := dispatch(ctx, &cli, a, args)
	if err == nil {
		err = a.out.Err()
	}
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(code)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	a.errs.Error("restack", err)
	return int(exitFailure)
}

func dispatch(ctx context.Context, cli *grammar, a *app, args []string) error {
	parser, err := kong.New(cli,
		kong.Name("restack"),
		kong.Description("Keep CloudFormation stacks in step with content that changes behind a fixed address."),
		kong.Vars{"version": "restack " + programVersion()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	if err != nil {
		return err
	}
	offerCompletions(parser, args)
	if err := dropEmptyVariables(parser); err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if err != nil {
		return misuse(parser, args, err)
	}
	if err := cmp.Or(strayPair(command), emptyFlag(command), cli.checkRegion()); err != nil {
		return err
	}
	return command.Run(a)
}

func programVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
