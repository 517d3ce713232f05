package config

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/customres"
	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/internal/stackset"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

// NewEnv returns the Env of a new pass, which has read nothing yet.
func NewEnv(pool *awsclient.Pool, sources trigger.Options) Env {
	reader := trigger.NewReader(sources)
	loader := &bundle.Loader{Reader: reader, Cache: sources.Cache}
	return Env{Pool: pool, Reader: reader, Stacks: &stack.Kind{Pool: pool, Bundles: loader}, StackSets: &stackset.Kind{Pool: pool, Bundles: loader}, calendars: &calendars{}}
}

// Kinds returns what runs the operations on each kind of record.
func (e Env) Kinds() map[string]reconcile.Kind {
	return map[string]reconcile.Kind{stack.KindName: e.Stacks, stackset.KindName: e.StackSets, customres.KindName: e.customResources()}
}

func (e Env) customResources() customres.Kind {
	return customres.Kind{AWS: func(ctx context.Context, id customres.Identity, account string) (aws.Config, error) {
		session, err := e.Pool.SessionIn(ctx, awsclient.Identity(id), account)
		if err != nil {
			return aws.Config{}, err
		}
		return session.Config, nil
	}}
}
