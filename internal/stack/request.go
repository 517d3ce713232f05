package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

// request is all that Run needs. Each step can be repeated.
type request struct {
	Timeout time.Duration `json:"timeout,omitempty"`
	resource.Overrun
	// StackID is the stack that Unprotect, First, Protect and Policy concern.
	StackID   string `json:"stack_id,omitempty"`
	Unprotect bool   `json:"unprotect,omitempty"`
	// First clears the way: it deletes a failed first create, or continues a rollback.
	First   *cfn.Call `json:"first,omitempty"`
	Protect *bool     `json:"protect,omitempty"`
	Policy  string    `json:"policy,omitempty"`
	// Call is nil if only Protect or Policy is to change.
	Call     *cfn.Call         `json:"call,omitempty"`
	Unpinned []bundle.Unpinned `json:"unpinned,omitempty"`
	// Secrets must not show through outputs.
	Secrets []string `json:"secrets,omitempty"`
	// Next is the state once Call has succeeded.
	Next state `json:"next"`
}

func (o *observer) prepare(ctx context.Context, change reconcile.Change) (json.RawMessage, error) {
	r := request{Timeout: o.Timeouts.Create, Next: o.state}
	r.Next.Managed = o.managed()
	if o.stack != nil {
		r.Timeout, r.CancelOnTimeout, r.StackID = o.Timeouts.Update, o.CancelOnTimeout, o.stack.ID
		if o.Protection != nil && *cmp.Or(o.stack.Protected, o.state.Managed.Protection, new(bool)) != *o.Protection {
			r.Protect = o.Protection
		}
		if o.policyChanged() {
			r.Policy = o.Policy.Value
		}
	}
	if !change.AdjustOnly {
		if err := o.prepareCall(ctx, &r); errors.Is(err, trigger.ErrMoved) {
			return nil, reconcile.ErrLookAgain
		} else if err != nil {
			return nil, err
		}
	}
	return json.Marshal(r)
}

func (o *observer) prepareCall(ctx context.Context, r *request) error {
	staged, err := o.bundle.Stage(ctx)
	if err != nil {
		return err
	}
	call := o.call(staged)
	r.Call, r.Unpinned, r.Next.Deployed = &call, staged.Unpinned, resource.DeployedFrom(o.bundle.Summary)
	r.Next.Deployed.Fingerprint, r.Next.Content = staged.Fingerprint, staged.Memory
	r.Next.Tree, r.Secrets = o.newTree(), o.obs.Secrets
	existing := cmp.Or(o.stack, o.wreck)
	if existing == nil {
		return nil
	}
	after, err := o.client.Newest(ctx, existing.ID)
	switch {
	case o.wreck != nil:
		r.StackID, r.Unprotect = existing.ID, *cmp.Or(existing.Protected, new(bool))
		r.First = &cfn.Call{Verb: cfn.Delete, Stack: existing.ID, After: after, RoleARN: call.RoleARN}
		return err
	case o.stuck:
		r.First = &cfn.Call{Verb: cfn.ContinueRollback, Stack: existing.ID, After: after, RoleARN: call.RoleARN}
	}
	call.After, call.Updated = after, existing.Updated
	return err
}

// call leaves nil what restack has never set, since an empty list would remove it.
func (o *observer) call(staged bundle.Staged) cfn.Call {
	call := cfn.Call{
		Verb: cfn.Create, Stack: o.Name, RoleARN: o.RoleARN.Value, DisableRollback: o.DisableRollback,
		Inputs: cfn.Inputs{Body: staged.Body, URL: staged.URL, Parameters: o.Sent(o.merged), Keep: o.merged.Previous, Capabilities: o.Capabilities},
	}
	was := o.state.Managed
	if o.stack == nil {
		was, call.Protect, call.Policy, call.Tags = managed{}, o.Protection, o.Policy.Value, o.MergeTags(nil, nil)
	} else {
		call.Verb, call.Stack, call.Tags = cfn.Update, o.stack.ID, o.MergeTags(o.stack.Tags, was.Tags)
	}
	if len(o.NotificationARNs) > 0 || was.Notify {
		call.NotifyARNs = plainList(o.NotificationARNs)
	}
	if len(o.Alarms) > 0 || was.Alarms {
		call.Alarms = plainList(o.Alarms)
	}
	return call
}

func (o *observer) managed() managed {
	m := managed{
		Parameters: slices.Sorted(maps.Keys(o.Parameters)), Tags: slices.Sorted(maps.Keys(o.Tags)),
		Role: o.RoleARN.Value != "", Notify: len(o.NotificationARNs) > 0, Alarms: len(o.Alarms) > 0, Protection: o.Protection,
	}
	if o.Policy.Value != "" {
		m.Policy = o.view.Hash(o.Policy.Value)
	}
	return m
}
