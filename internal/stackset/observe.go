package stackset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// observer gathers one observation, and is what its request is later made from.
type observer struct {
	*Kind
	Spec
	view   reconcile.View
	client cfn.Sets
	obs    reconcile.Observation

	state state
	// set has no ID if the next write creates it.
	set        cfn.Set
	operations []cfn.SetOperation
	instances  []cfn.Instance
	census     census
	bundle     *bundle.Bundle
	keep       []string
}

func (b bound) Observe(ctx context.Context, view reconcile.View) (*reconcile.Observation, error) {
	return resource.Observe(func() (*reconcile.Observation, error) {
		o := &observer{Kind: b.kind, Spec: b.spec, view: view, client: cfn.NewSets(b.spec.Session, b.spec.CallAs)}
		o.obs.Secrets, o.obs.Partial = slices.Clip(o.Secrets), o.Partial
		return &o.obs, o.observe(ctx)
	})
}

func (o *observer) observe(ctx context.Context) (err error) {
	if o.state, err = resource.StateOf[state](o.view.Record); err != nil {
		return err
	}
	o.AdminRole = resource.Replayed(o.view, adminRoleInput, o.AdminRole)
	o.ExecutionRole = resource.Replayed(o.view, executionRoleInput, o.ExecutionRole)
	if o.bundle, err = o.Open(ctx, o.Bundles, o.view, &o.obs); err != nil {
		return err
	}
	if err := o.readSet(ctx); err != nil {
		return err
	}
	o.state.Access = access{o.Session.Identity, o.CallAs, o.Preferences, o.Timeouts.Delete}
	o.obs.Revision.Inputs = append(o.obs.Revision.Inputs,
		o.Inputs(o.view, map[string]reconcile.Text{adminRoleInput: o.AdminRole, executionRoleInput: o.ExecutionRole})...)
	if o.bundle != nil {
		if err := o.followContent(ctx); err != nil {
			return err
		}
	}
	if o.obs.Wait == nil {
		o.compareTargets()
	}
	o.obs.Live, o.obs.Prepare = o.state.live(o.set.ID), o.prepare
	o.obs.Stamp, o.obs.Preview = o.stamp(), o.preview
	return nil
}

// readSet finds out how the real set stands, and what others have done to it.
func (o *observer) readSet(ctx context.Context) error {
	set, err := o.client.Describe(ctx, o.Name)
	if err != nil {
		return err
	}
	if set == nil {
		return o.absent()
	}
	o.set, o.obs.Exists = *set, true
	// Operations come last, so that one which shows in the instances is seen to be running.
	if o.instances, err = o.client.Instances(ctx, set.ID); err != nil {
		return err
	}
	if o.operations, err = o.client.Operations(ctx, set.ID, o.view.Record.Applied == nil); err != nil {
		return err
	}
	if i := slices.IndexFunc(o.operations, cfn.SetOperation.Running); i >= 0 {
		o.waitFor(o.operations[i].ID)
		return nil
	}
	o.compare()
	return nil
}

func (o *observer) absent() error {
	rec := o.view.Record
	if rec.ID != "" && o.state.Access.CallAs != o.CallAs {
		return o.Located(fmt.Errorf("stack set %s was made with another call_as, and cannot be seen with this one\nSet call_as back, or destroy the set first", o.Name))
	}
	if rec.Applied != nil {
		o.obs.Outside, o.obs.Noticed = []store.Reason{{Input: "the stack set was deleted outside restack"}}, "deleted by someone else"
	}
	o.state = state{}
	return nil
}

func (o *observer) waitFor(id string) {
	running := "operation " + id + " is running"
	o.obs.Notes = append(o.obs.Notes, running)
	o.obs.Wait = func(ctx context.Context, report func(reconcile.Event)) error {
		report(reconcile.Event{Message: "waiting: " + running})
		return resource.Within(ctx, o.Timeouts.Update, func(ctx context.Context) error {
			_, err := o.client.Await(ctx, o.set.ID, id)
			return err
		})
	}
}

func (o *observer) compare() {
	st, rec := &o.state, o.view.Record
	if body := []byte(o.set.Template); template.Fingerprint(body) != st.Deployed.Fingerprint {
		st.Deployed = resource.ReadDeployed(body)
	}
	if rec.ID != o.set.ID {
		st.Baseline, st.Vacant, st.Cover = nil, nil, cover{}
	}
	switch {
	case rec.Applied == nil:
		o.adopt()
	case st.Baseline == nil:
		o.obs.Outside = []store.Reason{{Input: "the stack set was made again outside restack"}}
	case rec.Doubt == "": // after restack's own failure, differences are not other people's
		o.obs.Outside = resource.Changed(st.Baseline, st.values(&o.set), rec.Applied, o.view.Hash)
	}
	if rec.Applied != nil && len(o.obs.Outside) > 0 {
		o.obs.Noticed = "changed by someone else"
	}
}

// adopt lets the engine see whether the set already runs this revision. It goes
// no further back than the last update, since a set keeps even one that failed.
func (o *observer) adopt() {
	for _, op := range o.operations {
		ours := strings.HasPrefix(op.ID, resource.TokenPrefix)
		if op.Action != types.StackSetOperationActionUpdate && (op.Action != types.StackSetOperationActionCreate || !ours) {
			continue
		}
		if ours && op.Status == types.StackSetOperationStatusSucceeded {
			o.obs.Token = op.ID
		}
		return
	}
}

// followContent reads all that the template pulls in with the parameters that it will really have.
func (o *observer) followContent(ctx context.Context) error {
	o.keep = o.Kept(o.bundle.Summary, o.set.Parameters, o.state.Deployed, o.state.Managed.Parameters)
	if len(o.keep) > 0 {
		o.obs.Notes = append(o.obs.Notes, "keeps the deployed value of "+strings.Join(o.keep, ", "))
	}
	// An update also reaches the instances that have left the lists.
	spread := &bundle.Spread{Regions: resource.Union(o.Targets.Regions, each(o.instances, regionOf))}
	if err := o.bundle.Follow(ctx, bundle.Use{Parameters: o.Values(o.set.Parameters, o.keep), Memory: o.state.Content, Spread: spread}); err != nil {
		return err
	}
	o.bundle.Describe(&o.obs.Revision)
	stranded, err := o.adoptContent(ctx)
	o.obs.Obstacle = o.Obstacle(o.bundle, o.keep, stranded)
	return err
}

// adoptContent looks at the content of a set that restack has no record of deploying.
func (o *observer) adoptContent(ctx context.Context) (obstacle, err error) {
	if o.view.Record.Applied != nil || len(o.operations) == 0 {
		return nil, nil
	}
	if o.obs.Runs(o.obs.Revision.Inputs) {
		o.state.Managed, o.state.Content = o.managed(), o.bundle.Remember()
		o.state.leave(&o.set, o.view.Hash)
		return nil, nil
	}
	return o.bundle.Stranded(ctx, bundle.Deployed{
		Since: o.operations[0].Created, Parameters: resource.LiveValues(o.set.Parameters),
		Template: func(context.Context) (*template.Template, error) {
			return resource.ParseDeployed([]byte(o.set.Template)), nil
		},
	})
}

// compareTargets covers where the set runs, which is no part of the digest.
func (o *observer) compareTargets() {
	adjust := func(input, from, to string) {
		o.obs.Adjust = append(o.obs.Adjust, store.Reason{Input: input, From: from, To: to})
	}
	if o.obs.Exists && o.set.ServiceManaged != o.ServiceManaged {
		adjust("permission model", model(o.set.ServiceManaged), model(o.ServiceManaged))
		o.obs.Obstacle = cmp.Or(o.obs.Obstacle, o.Located(fmt.Errorf(
			"stack set %s is %s, and restack does not change that\nUse accounts for a self-managed set and organizational_units for a service-managed one, or give it a new name",
			o.Name, model(o.set.ServiceManaged))))
		return
	}
	if o.TargetsUnknown {
		return
	}
	if o.autoChanged() {
		adjust("auto_deployment", strconv.FormatBool(o.set.Auto.Enabled), strconv.FormatBool(*o.AutoDeployment))
	}
	o.census = o.takeCensus()
	c := &o.census
	o.obs.Surplus = each(slices.Concat(c.surplus, c.unlisted), cfn.Instance.Name)
	for _, group := range []struct {
		what   string
		names  []string
		writes bool
	}{
		{"missing instances", each(c.missing, place.name), true},
		{"outdated instances", each(c.outdated, cfn.Instance.Name), true},
		{"inoperable instances", each(c.inoperable, cfn.Instance.Name), true},
		{"instances to remove", o.obs.Surplus, o.view.Prune},
	} {
		if group.writes && len(group.names) > 0 {
			adjust(group.what+": "+some(group.names), "", "")
		}
	}
	if len(o.obs.Surplus) > 0 && !o.view.Prune {
		o.obs.Notes = append(o.obs.Notes, "no longer listed, and left running until --prune: "+some(o.obs.Surplus))
	}
}

func (o *observer) autoChanged() bool {
	return o.AutoDeployment != nil && o.set.Auto != nil && o.set.Auto.Enabled != *o.AutoDeployment
}

func model(serviceManaged bool) string {
	if serviceManaged {
		return "service-managed"
	}
	return "self-managed"
}
