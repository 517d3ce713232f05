package stackset

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
)

func (o *observer) ownInputs() map[string]reconcile.Text {
	return map[string]reconcile.Text{adminRoleInput: o.AdminRole, executionRoleInput: o.ExecutionRole, roleTemplateInput: o.RoleTemplate}
}

func (m managed) names() []string {
	return resource.ManagedNames(m.Tags, map[string]bool{adminRoleInput: m.AdminRole, executionRoleInput: m.ExecutionRole})
}

// giveBack has a rollback restore what others had set, and restack has overwritten since.
func (o *observer) giveBack() {
	settings := o.GiveBack(o.view.Replay, o.state.Managed.names())
	if role, ok := settings[adminRoleInput]; ok {
		o.AdminRole = reconcile.Text{Value: role}
	}
	if role, ok := settings[executionRoleInput]; ok {
		o.ExecutionRole = reconcile.Text{Value: role}
	}
}

func (o *observer) adoption() resource.Adoption {
	set, last := &o.set, o.lastDefined()
	return resource.Adoption{
		Templated: &o.Templated, View: o.view, Obs: &o.obs, Bundle: o.bundle, Merged: o.merged, Own: o.ownInputs(),
		Template: func(context.Context) ([]byte, error) { return []byte(set.Template), nil },
		Memory:   &o.state.Content, Met: &o.state.Met,
		Existing: resource.Existing{
			Parameters: set.Parameters, Tags: set.Tags, Deployed: o.state.Deployed,
			Settings:  map[string]string{adminRoleInput: set.AdminRole, executionRoleInput: set.ExecutionRole},
			Operation: set.ID + " " + last.ID, Since: last.Created,
		},
	}
}

// runsItsDefinition allows for a set keeping a definition that failed, or that someone sent to only some instances.
func (o *observer) runsItsDefinition() bool {
	last := lastUpdate(o.operations)
	return o.obs.Wait == nil && (last == nil || last.Status == types.StackSetOperationStatusSucceeded && !slices.ContainsFunc(o.instances, cfn.Instance.Outdated))
}

// adoptContent reports whether a set with no applied revision runs this one.
func (o *observer) adoptContent(ctx context.Context) (runs bool, err error) {
	a := o.adoption()
	if !a.Relate(o.state.Managed.names()) || !o.runsItsDefinition() && !o.obs.Runs(o.obs.Revision.Inputs) {
		return false, nil
	}
	if runs, err = a.Adopt(ctx); runs {
		o.state.Own, o.state.Managed = o.set.ID, o.managed()
	}
	o.state.leave(&o.set, o.view.Hash)
	return runs, err
}
