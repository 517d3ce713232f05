package customres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// wrappedRequest is for Stack mode.
type wrappedRequest struct {
	// First deletes a wrapper whose create failed, or continues its rollback.
	First   *cfn.Call     `json:"first,omitempty"`
	Call    cfn.Call      `json:"call"`
	Timeout time.Duration `json:"timeout"`
	// Wanted and ServiceTimeout hold once Call has succeeded.
	Wanted         instance      `json:"wanted,omitzero"`
	ServiceTimeout time.Duration `json:"service_timeout,omitempty"`
}

func (o *observer) observeWrapped(ctx context.Context) error {
	st, client, name := &o.state, cfn.New(o.session), o.view.Record.Key.Name
	stack, err := client.DescribeKnown(ctx, name, st.Wrapper, st.Updated)
	if err != nil {
		return err
	}
	if !stack.Deleted() {
		o.obs.Stamp = stack.ID + " " + stack.Updated.UTC().Format(time.RFC3339Nano)
	}
	o.obs.Declared = append([]string{}, o.Attributes...)
	o.obs.Prepare = func(ctx context.Context, _ reconcile.Change) (json.RawMessage, error) {
		return o.prepareWrapped(ctx, stack)
	}
	switch {
	case stack.Deleted():
		if st.Current != nil || o.view.Record.Applied != nil {
			o.obs.Outside = []store.Reason{{Input: "the stack was deleted outside restack"}}
		}
		st.Wrapper, st.Current, st.Before, st.Data = "", nil, nil, nil
		return nil
	case stack.Description != signboard:
		return fmt.Errorf("a stack named %s exists, and does not wrap a custom resource\nGive the custom resource another name", name)
	case stack.Busy():
		o.obs.Exists, o.obs.Wait = true, func(ctx context.Context, _ func(reconcile.Event)) error {
			return resource.Within(ctx, o.Timeouts.of(update), func(ctx context.Context) error {
				_, err := client.Await(ctx, stack.ID)
				return err
			})
		}
		return nil
	}
	moved := st.Wrapper != stack.ID || !st.Updated.Equal(stack.Updated)
	if st.Wrapper, st.Updated = stack.ID, stack.Updated; isWreck(stack) {
		return nil
	}
	o.obs.Exists = true
	if moved || st.Template == "" {
		if err := o.compareWrapper(ctx, client, stack.ID); err != nil {
			return err
		}
	}
	if st.Strayed && o.view.Record.Applied != nil {
		o.obs.Outside = []store.Reason{{Input: "the wrapping stack" + resource.Outside}}
	}
	return o.readWrapper(ctx, client, stack)
}

// compareWrapper follows an operation that is not on record.
func (o *observer) compareWrapper(ctx context.Context, client cfn.Client, id string) error {
	body, err := client.Template(ctx, id)
	st, now := &o.state, template.Fingerprint(body)
	st.Template = cmp.Or(st.Template, now)
	st.Strayed = st.Template != now
	return err
}

func isWreck(s *cfn.Stack) bool {
	return s.Status == types.StackStatusRollbackComplete || s.Status == types.StackStatusRollbackFailed
}

func (o *observer) readWrapper(ctx context.Context, client cfn.Client, stack *cfn.Stack) (err error) {
	st := &o.state
	if st.Current == nil {
		if o.obs.Token, err = client.LastToken(ctx, stack.ID, types.StackStatusCreateComplete, types.StackStatusUpdateComplete); err != nil {
			return err
		}
		adopted := o.wanted()
		if adopted.provider, err = wrappedProvider(ctx, client, stack.ID); err != nil {
			return err
		}
		st.Current = &adopted
	}
	var masked []string
	st.Current.ID = stack.Outputs[idOutput]
	if st.Data, masked = unwrapData(stack.Outputs); len(masked) > 0 {
		o.obs.Notes = append(o.obs.Notes, "CloudFormation hides "+strings.Join(slices.Sorted(slices.Values(masked)), ", ")+`; mode "direct" returns NoEcho Data`)
	}
	switch {
	case stack.Status != types.StackStatusUpdateRollbackFailed && !strings.HasSuffix(string(stack.Status), "_COMPLETE"):
		o.obs.Obstacle = fmt.Errorf("stack %s is in %s: %s\nMend the provider, then destroy the resource", stack.Name, stack.Status, stack.Reason)
		o.obs.Outside = []store.Reason{{Input: "the stack is in " + string(stack.Status)}}
	case o.replaces() && !o.view.Force:
		o.obs.Obstacle = errors.New("after a change of service_token or resource_type, CloudFormation deletes the old resource even if the new one has the same id\n" +
			"If the two cannot share an id, use --force")
	}
	return nil
}

func wrappedProvider(ctx context.Context, client cfn.Client, id string) (provider, error) {
	p := provider{Mode: Stack}
	body, err := client.Template(ctx, id)
	if t := resource.ParseDeployed(body); t != nil {
		for _, f := range t.Root.Get("Resources").Fields {
			if kind, token := f.Value.Get("Type"), f.Value.Get("Properties", "ServiceToken"); kind != nil && token != nil {
				p.Type, p.Token = kind.Text, token.Text
			}
		}
	}
	return p, err
}

func (o *observer) prepareWrapped(ctx context.Context, stack *cfn.Stack) (_ json.RawMessage, err error) {
	st := o.state
	w := &wrappedRequest{Wanted: o.wanted(), Timeout: o.Timeouts.of(create), Call: cfn.Call{Verb: cfn.Create, Stack: o.view.Record.Key.Name}}
	if !stack.Deleted() {
		after, err := cfn.New(o.session).Newest(ctx, stack.ID)
		if err != nil {
			return nil, err
		}
		if isWreck(stack) {
			w.First = &cfn.Call{Verb: cfn.Delete, Stack: stack.ID, After: after}
		} else {
			w.Call, w.Timeout = cfn.Call{Verb: cfn.Update, Stack: stack.ID, After: after, Updated: stack.Updated}, o.Timeouts.of(update)
		}
		if stack.Status == types.StackStatusUpdateRollbackFailed {
			w.First = &cfn.Call{Verb: cfn.ContinueRollback, Stack: stack.ID, After: after}
		}
	}
	// ServiceTimeout is a property, so a change to it alone would send the provider an Update.
	if w.ServiceTimeout = w.Timeout; st.Current != nil && st.Current.got(w.Wanted.Sent) {
		w.ServiceTimeout = cmp.Or(st.ServiceTimeout, w.Timeout)
	}
	if w.Call.Inputs, err = wrap(o.provider(), o.sent(o.view), o.Attributes, w.ServiceTimeout); err != nil {
		return nil, err
	}
	return json.Marshal(request{State: st, Wrapped: w})
}

func unwrap(ctx context.Context, session *awsclient.Session, st state) (*wrappedRequest, error) {
	w := &wrappedRequest{Timeout: st.Timeouts.of(remove)}
	err := resource.Within(ctx, w.Timeout, func(ctx context.Context) (err error) {
		w.Call, err = cfn.New(session).Deletion(ctx, st.Wrapper)
		return err
	})
	return w, err
}
