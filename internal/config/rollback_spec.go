package config

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/internal/stackset"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// back is one resource during a rollback.
type back struct {
	*Rollback
	env Env
	rec *store.Record
	// declared is its block, or the arguments of deploy. It may be nil.
	declared *instance
	// unreadable says why what is declared could not be read. A rollback does not wait for that twice.
	unreadable atomic.Pointer[error]
}

type backSpec struct {
	*back
	up reconcile.Upstream
}

// Observe replays a revision with today's settings if they are all known, and otherwise with the record's.
func (b backSpec) Observe(ctx context.Context, view reconcile.View) (*reconcile.Observation, error) {
	if view.Replay == nil {
		return b.observeToday(ctx, view)
	}
	spec, err := b.today(ctx)
	if err != nil {
		if spec, err = b.recalled(ctx); err != nil {
			return nil, err
		}
	}
	return spec.Observe(ctx, view)
}

func (b backSpec) observeToday(ctx context.Context, view reconcile.View) (obs *reconcile.Observation, err error) {
	if known := b.unreadable.Load(); known != nil {
		return nil, *known
	}
	spec, err := b.today(ctx)
	if err == nil {
		obs, err = spec.Observe(ctx, view)
	}
	if err != nil {
		b.unreadable.Store(&err)
	}
	return obs, err
}

// today returns the spec that is declared.
func (b backSpec) today(ctx context.Context) (reconcile.Spec, error) {
	if b.declared == nil {
		return nil, errUndeclared
	}
	session, err := b.declaredSession(ctx)
	if err != nil {
		return nil, err
	}
	var bound reconcile.Spec
	d := b.declared.decoder(b.up)
	switch b.rec.Key.Kind {
	case stack.KindName:
		spec := decodeStack(d, stackArguments)
		b.aim(&spec.Templated, session)
		bound = b.env.Stacks.Bind(spec)
	case stackset.KindName:
		spec := decodeStackSet(d)
		b.aim(&spec.Templated, session)
		bound = b.env.StackSets.Bind(spec)
	default:
		return nil, errOtherKind
	}
	if d.partial {
		return nil, errUndeclared
	}
	return bound, d.err()
}

// recalled returns the spec that the record stands for.
func (b *back) recalled(ctx context.Context) (reconcile.Spec, error) {
	session, err := b.recordedSession(ctx)
	if err != nil {
		return nil, err
	}
	kept := recipeOf(b.rec)
	known := resource.Templated{Name: b.rec.Key.Name, Timeouts: kept.Timeouts}
	known.Content.ArtifactBucket = kept.ArtifactBucket
	if id := session.Identity.ExternalID; id != "" {
		known.Secrets = []string{id}
	}
	if b.aim(&known, session); b.rec.Key.Kind == stackset.KindName {
		return b.env.StackSets.Recall(known), nil
	}
	return b.env.Stacks.Recall(known), nil
}

func (b *back) aim(spec *resource.Templated, session *awsclient.Session) {
	spec.Session, spec.Back = session, true
	spec.Content.ArtifactBucket = cmp.Or(b.ArtifactBucket, spec.Content.ArtifactBucket)
}

// declaredSession takes a block's word, since it was found to lead to the record. The arguments of deploy name no place.
func (b *back) declaredSession(ctx context.Context) (*awsclient.Session, error) {
	if b.rec.Standalone {
		return b.recordedSession(ctx)
	}
	return b.declared.session(ctx, b.env)
}

// recordedSession acts as restack last did, and in no account or region but the record's.
func (b *back) recordedSession(ctx context.Context) (*awsclient.Session, error) {
	id, err := awsclient.Identity{}, errOtherKind
	switch b.rec.Key.Kind {
	case stack.KindName:
		id, err = stack.IdentityOf(b.rec)
	case stackset.KindName:
		id, err = stackset.IdentityOf(b.rec)
	}
	if err != nil {
		return nil, err
	}
	id.Region = b.rec.Key.Region
	session, err := b.env.Pool.SessionIn(ctx, id, b.rec.Key.Account)
	if err != nil && b.Profile != "" && b.Profile != id.Profile {
		id.Profile = b.Profile
		session, err = b.env.Pool.SessionIn(ctx, id, b.rec.Key.Account)
	}
	return session, secret.Error(err, []string{id.ExternalID})
}
