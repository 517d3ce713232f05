package stack

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
)

// The names of the stack's own inputs, which are part of the digest.
const (
	roleInput   = "role_arn"
	notifyInput = "notification_arns"
)

func (o *observer) ownInputs() map[string]reconcile.Text {
	return map[string]reconcile.Text{roleInput: o.RoleARN, notifyInput: joined(o.NotificationARNs)}
}

func (m managed) names() []string {
	return resource.ManagedNames(m.Tags, map[string]bool{roleInput: m.Role, notifyInput: m.Notify})
}

func topics(s *cfn.Stack) string {
	return strings.Join(slices.Sorted(slices.Values(s.NotificationARNs)), ",")
}

// readHistory is for a stack that restack has no record of deploying.
func (o *observer) readHistory(ctx context.Context) error {
	if o.stuck || strings.HasSuffix(string(o.stack.Status), "_FAILED") {
		return nil
	}
	last, err := o.client.LastDeployment(ctx, o.stack.ID)
	o.last, o.obs.Token = &last, last.Token
	if strings.HasPrefix(last.Token, resource.TokenPrefix) && !o.Partial {
		o.takeOver()
	}
	return err
}

// takeOver takes the values that the config sets for restack's own work.
func (o *observer) takeOver() {
	policy := o.state.Managed.Policy
	o.state.Managed = o.managed()
	o.state.Managed.Policy, o.state.Managed.Protection = policy, nil
	o.state.Own = o.stack.ID
	o.state.leave(o.stack, o.view.Hash)
}

// since is the time after which content cannot be taken to be deployed.
func (o *observer) since() time.Time {
	if o.last != nil {
		return cmp.Or(o.last.Began, o.stack.Created)
	}
	return cmp.Or(o.stack.Updated, o.stack.Created)
}

func (o *observer) adoption() resource.Adoption {
	s := o.stack
	return resource.Adoption{
		Templated: &o.Templated, View: o.view, Obs: &o.obs, Bundle: o.bundle, Merged: o.merged, Own: o.ownInputs(),
		Template: o.liveTemplate, Memory: &o.state.Content, Met: &o.state.Met,
		Existing: resource.Existing{
			Parameters: s.Parameters, Tags: s.Tags, Resolved: s.Resolved, Capabilities: s.Capabilities, Deployed: o.state.Deployed,
			Settings:  map[string]string{roleInput: s.RoleARN, notifyInput: topics(s)},
			Operation: o.since().UTC().Format(time.RFC3339Nano), Since: o.since(),
		},
	}
}

// adoptContent reports whether a stack with no applied revision runs this one.
func (o *observer) adoptContent(ctx context.Context) (runs bool, err error) {
	a := o.adoption()
	if !a.Relate(o.state.Managed.names()) || o.last == nil {
		return false, nil
	}
	if runs, err = a.Adopt(ctx); err != nil {
		return false, err
	}
	if runs {
		o.takeOver()
		return true, o.adoptPolicy(ctx)
	}
	o.state.leave(o.stack, o.view.Hash) // for revision zero, should the first update fail
	return false, nil
}

func (o *observer) adoptPolicy(ctx context.Context) error {
	if !o.policyChanged() {
		return nil
	}
	live, err := o.client.Policy(ctx, o.stack.ID)
	if template.Like([]byte(o.Policy.Value), []byte(live)) == template.Same {
		o.state.Managed.Policy = o.view.Hash(o.Policy.Value)
	}
	return err
}
