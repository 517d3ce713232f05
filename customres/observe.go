package customres

import (
	"context"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/reconcile"
)

type bound struct {
	kind Kind
	spec Spec
}

// observer gathers one observation, and is what its request is later made from.
type observer struct {
	Spec
	view    reconcile.View
	session *awsclient.Session
	state   state
	obs     reconcile.Observation
}

func (b bound) Observe(ctx context.Context, view reconcile.View) (*reconcile.Observation, error) {
	o := &observer{Spec: b.spec, view: view}
	o.obs.Partial, o.obs.Secrets = o.Partial, slices.Concat(o.Secrets, o.own().secrets())
	if err := o.observe(ctx, b.kind); err != nil {
		return nil, secret.Error(err, o.obs.Secrets)
	}
	return &o.obs, nil
}

func (o *observer) observe(ctx context.Context, kind Kind) (err error) {
	if err := o.Check(); err != nil {
		return err
	}
	if o.state, err = resource.StateOf[state](o.view.Record); err != nil {
		return err
	}
	if o.session, err = kind.session(ctx, o.Identity, o.view.Record.Key); err != nil {
		return err
	}
	st := &o.state
	st.Identity, st.Timeouts, st.Sensitive = o.Identity, o.Timeouts, o.SensitiveAttributes
	if o.Mode == Direct {
		st.Bucket = o.ArtifactBucket
	}
	o.obs.Revision.Inputs = o.inputs(o.view)
	switch {
	case o.Mode == Stack && st.anySpoken(), o.Mode != Stack && st.Wrapper != "":
		// CloudFormation cannot be handed a physical id, nor be made to give one up without a Delete.
		return fmt.Errorf("mode cannot change to or from stack once the resource exists\n"+
			"Destroy it first, or give it another name and prune the old one: restack destroy '%s'", o.view.Record.Address)
	case o.Mode == Stack:
		err = o.observeWrapped(ctx)
	default:
		err = o.observeSpoken(ctx)
	}
	o.obs.Live, o.obs.Secrets = st.live(), append(o.obs.Secrets, st.secrets()...)
	o.obs.Preview = o.preview
	return err
}

// preview cannot tell what a provider makes of an Update, so only a change of provider is a replacement.
func (o *observer) preview(context.Context, []reconcile.Rule) ([]reconcile.Effect, error) {
	effect := reconcile.Effect{Action: "modify", Resource: o.view.Record.Key.Name, Type: o.provider().Type}
	switch {
	case !o.obs.Exists:
		effect.Action = "add"
	case o.replaces():
		effect.Action, effect.Rules = "replace", []reconcile.Rule{reconcile.HoldDestructive}
		effect.Detail = "its provider changes, and the old one deletes " + o.state.Current.ID
	}
	return []reconcile.Effect{effect}, nil
}

// wanted is the resource that the spec describes, without an id.
func (o *observer) wanted() instance {
	secrets := o.own().secrets()
	if secrets != nil {
		secrets = resource.Union(secrets, o.Secrets) // the provider may repeat a part of a property
	}
	return instance{provider: o.provider(), Sent: o.sent(o.view).render("", o.Mode.scalars()), Own: o.own().render("", asTyped), Secrets: secrets}
}

// replaces reports whether the spec names another provider than the one that made the resource.
func (o *observer) replaces() bool {
	return o.state.Current != nil && !o.ServiceToken.Unknown && o.state.Current.provider != o.provider()
}
