package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/store"
)

// app is what every command is given.
type app struct {
	*globals
	out, errs *report.Stream
	pool      *awsclient.Pool
	// warn, if set, replaces a warning on stderr.
	warn func(error)
}

func (a *app) configOptions() config.Options {
	return config.Options{Path: a.Config, Vars: a.Var, VarFiles: a.VarFile, Environ: os.Environ(), State: a.State}
}

func (a *app) aws() *awsclient.Pool {
	if a.pool == nil {
		a.pool = awsclient.NewPool(awsclient.Options{Region: a.Region, Profile: a.Profile, Version: programVersion()})
	}
	return a.pool
}

// statePath works without a config, and with one that is broken elsewhere.
func (a *app) statePath() (string, error) {
	path, err := config.StatePath(a.configOptions())
	if errors.Is(err, config.ErrNotFound) && a.Config == "" {
		return filepath.Join(".restack", "state.db"), nil
	}
	return path, err
}

type access bool

const (
	readOnly  access = true
	readWrite access = false
)

func (a *app) openState(ctx context.Context, path string, mode access) (*store.Store, error) {
	return store.Open(ctx, a.stateOptions(path, mode))
}

func (a *app) stateOptions(path string, mode access) store.Options {
	opts := store.Options{
		Path: path, Key: os.Getenv("RESTACK_KEY"), ReadOnly: bool(mode), AWS: a.defaultAWS, Warn: a.warn,
		Caller: func(key store.Key) string { return a.aws().Caller(key.Account, key.Region) },
	}
	if opts.Warn == nil {
		// A stream of its own, since progress is printed meanwhile.
		opts.Warn = func(err error) { report.NewStream(os.Stderr).Error("warning", err) }
	}
	return opts
}

func (a *app) defaultAWS(ctx context.Context) (aws.Config, error) {
	return a.aws().Config(ctx, awsclient.Identity{})
}

// snapshot reads the state for a command that needs nothing else of the config.
func (a *app) snapshot(ctx context.Context) (*store.Snapshot, error) {
	state, err := a.findState(ctx, readOnly)
	if err != nil {
		return nil, err
	}
	return state.Snapshot(ctx)
}

func (a *app) findState(ctx context.Context, mode access) (*store.Store, error) {
	path, err := a.statePath()
	if err != nil {
		return nil, err
	}
	return a.openState(ctx, path, mode)
}
