package stackset

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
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
	merged     resource.Merged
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
	o.RoleTemplate = resource.Replayed(o.view, roleTemplateInput, o.RoleTemplate)
	if o.bundle, err = o.Open(ctx, o.Bundles, o.view, &o.obs); err != nil {
		return err
	}
	if err := o.readSet(ctx); err != nil {
		return err
	}
	o.state.Access = access{o.Session.Identity, o.CallAs, o.Preferences, o.Timeouts.Delete}
	o.obs.Revision.Inputs = append(o.obs.Revision.Inputs, o.Inputs(o.view, o.ownInputs())...)
	o.giveBack()
	if o.bundle != nil {
		if err := o.followContent(ctx); err != nil {
			return err
		}
		o.obs.Origins = o.bundle.Origins()
	}
	if o.obs.Wait == nil {
		o.compareTargets()
	}
	o.obs.Live, o.obs.Prepare = o.state.live(o.set.ID), o.prepare
	o.obs.Stamp, o.obs.Preview = o.stamp(), o.preview
	o.obs.Settings = o.view.Hash(fmt.Sprint(o.Targets, o.AutoDeployment != nil, aws.ToBool(o.AutoDeployment)))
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
		st.Baseline, st.Vacant, st.Owed, st.Cover = nil, nil, nil, cover{}
	}
	switch {
	case rec.Applied == nil:
		o.adopt()
	case st.Baseline == nil:
		o.obs.Outside = []store.Reason{{Input: "the stack set was made again outside restack"}}
	default: // a set keeps even a definition that failed, and so does the baseline
		o.obs.Outside = resource.Changed(st.Baseline, st.values(&o.set), rec.Applied, o.view.Hash)
	}
	if rec.Applied != nil && len(o.obs.Outside) > 0 {
		o.obs.Noticed = "changed by someone else"
	}
	if last := lastUpdate(o.operations); last != nil {
		o.obs.Arrived = last.ID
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

func (o *observer) updatedByOthers() bool {
	last := lastUpdate(o.operations)
	return last != nil && !strings.HasPrefix(last.ID, resource.TokenPrefix)
}

// lastUpdate returns nil if none of the operations, which are newest first, is an update.
func lastUpdate(operations []cfn.SetOperation) *cfn.SetOperation {
	for _, op := range operations {
		if op.Action == types.StackSetOperationActionUpdate {
			return &op
		}
	}
	return nil
}
