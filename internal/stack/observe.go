package stack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Kind observes and runs stacks for one pass.
type Kind struct {
	Pool    *awsclient.Pool
	Bundles *bundle.Loader

	listing cfn.Listing
}

// Bind returns the spec as the engine sees it.
func (k *Kind) Bind(spec Spec) reconcile.Spec { return bound{k, spec} }

type bound struct {
	kind *Kind
	spec Spec
}

// observer gathers one observation, and is what its request is later made from.
type observer struct {
	*Kind
	Spec
	view   reconcile.View
	client cfn.Client
	obs    reconcile.Observation

	state state
	// stack is nil if the next write is a create.
	stack *cfn.Stack
	// wreck is a stack whose first create failed, and which must go first.
	wreck *cfn.Stack
	// empty says that the wreck is instead one that another tool left with nothing in it.
	empty bool
	// last is nil unless the stack has no applied revision, and runs what an operation deployed in full.
	last *cfn.Deployment
	// body is the deployed template, once it has been read.
	body []byte
	// stuck is set if a failed rollback must be continued first.
	stuck  bool
	bundle *bundle.Bundle
	merged resource.Merged
}

func (b bound) Observe(ctx context.Context, view reconcile.View) (*reconcile.Observation, error) {
	return resource.Observe(func() (*reconcile.Observation, error) {
		o := &observer{Kind: b.kind, Spec: b.spec, view: view, client: cfn.New(b.spec.Session)}
		o.obs.Secrets, o.obs.Partial = slices.Clip(o.Secrets), o.Partial
		return &o.obs, o.observe(ctx)
	})
}

func (o *observer) observe(ctx context.Context) (err error) {
	if o.state, err = resource.StateOf[state](o.view.Record); err != nil {
		return err
	}
	o.state.Identity, o.state.DeleteTimeout = o.Session.Identity, o.Timeouts.Delete
	o.replaySettings()
	o.listing.Start(ctx, o.Session) // so that it runs while the template is read
	if err := o.readTemplate(ctx); err != nil {
		return err
	}
	if err := o.readStack(ctx); err != nil {
		return err
	}
	o.obs.Revision.Inputs = append(o.obs.Revision.Inputs, o.Inputs(o.view, o.ownInputs())...)
	o.giveBack()
	if o.bundle != nil {
		if err := o.followContent(ctx); err != nil {
			return err
		}
	}
	if o.stack != nil {
		o.compareSettings()
		o.note()
	}
	if existing := cmp.Or(o.stack, o.wreck); existing != nil {
		o.obs.Stamp = mark(existing)
	}
	if o.stack != nil && o.policyChanged() {
		o.obs.Stamp += " " + o.view.Hash(o.Policy.Value) // an approval is for one policy
	}
	if o.bundle != nil {
		o.obs.Preview, o.obs.Origins = o.preview, o.bundle.Origins()
	}
	o.obs.Settings = o.view.Hash(fmt.Sprint(o.Protection != nil, aws.ToBool(o.Protection), o.Policy.Value))
	o.obs.Exists, o.obs.Prepare = o.stack != nil, o.prepare
	if o.empty {
		// A stored request to delete it is withdrawn once it has a change set.
		o.obs.Stamp, o.obs.Prepare = o.obs.Stamp+" empty", o.prepareReplacement
	}
	o.obs.Live = o.state.live(cmp.Or(o.stack, o.wreck), o.view.Record.Values, o.obs.Secrets)
	return nil
}

// replaySettings takes the stack's own inputs from the revision that is replayed, if any.
func (o *observer) replaySettings() {
	o.RoleARN = resource.Replayed(o.view, roleInput, o.RoleARN)
	today := joined(o.NotificationARNs)
	if arns := resource.Replayed(o.view, notifyInput, today); arns != today {
		o.notify(arns)
	}
}

func (o *observer) notify(arns reconcile.Text) {
	o.NotificationARNs = nil
	for arn := range strings.FieldsFuncSeq(arns.Value, func(r rune) bool { return r == ',' }) {
		o.NotificationARNs = append(o.NotificationARNs, reconcile.Text{Value: arn, Secret: arns.Secret, Unknown: arns.Unknown})
	}
}

// giveBack has a rollback restore what others had set, and restack has overwritten since.
func (o *observer) giveBack() {
	settings := o.GiveBack(o.view.Replay, o.state.Managed.names())
	if role, ok := settings[roleInput]; ok {
		o.RoleARN = reconcile.Text{Value: role}
	}
	if arns, ok := settings[notifyInput]; ok {
		o.notify(reconcile.Text{Value: arns})
	}
}

// compareSettings covers what has calls of its own, and so is no part of the digest.
func (o *observer) compareSettings() {
	was := o.state.Managed
	if now := cmp.Or(o.stack.Protected, was.Protection, new(bool)); o.Protection != nil && *now != *o.Protection {
		r := store.Reason{Input: "termination_protection", From: strconv.FormatBool(*now), To: strconv.FormatBool(*o.Protection)}
		if was.Protection != nil && *was.Protection == *o.Protection {
			r.Input += resource.Outside
			o.obs.Outside = append(o.obs.Outside, r)
		} else {
			o.obs.Adjust = append(o.obs.Adjust, r)
		}
	}
	if now := o.stack.Protected; now != nil && o.Protection != nil && *now == *o.Protection {
		o.state.Managed.Protection = o.Protection
	}
	if o.policyChanged() {
		o.obs.Adjust = append(o.obs.Adjust, store.Reason{Input: "stack_policy"})
	}
}

func (o *observer) policyChanged() bool {
	return o.Policy.Value != "" && o.view.Hash(o.Policy.Value) != o.state.Managed.Policy
}

func (o *observer) note() {
	if o.state.Managed.Role && o.RoleARN == (reconcile.Text{}) {
		o.obs.Notes = append(o.obs.Notes, "keeps its role, since CloudFormation cannot take one away")
	}
	if o.state.Managed.Policy != "" && o.Policy == (reconcile.Text{}) {
		o.obs.Notes = append(o.obs.Notes, "keeps its stack policy, since CloudFormation cannot take one away")
	}
}
