package stack

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// IdentityOf returns the identity that last acted on a record's stack.
func IdentityOf(rec *store.Record) (awsclient.Identity, error) {
	st, err := resource.StateOf[state](rec)
	return st.Identity, err
}

// Recall returns the spec of a stack with no config at hand. It can only replay a revision.
// What is no part of one comes from known, or else stays as the record and the stack have it.
func (k *Kind) Recall(known resource.Templated) reconcile.Spec { return recalled{k, known} }

type recalled struct {
	kind  *Kind
	known resource.Templated
}

func (r recalled) Observe(ctx context.Context, view reconcile.View) (*reconcile.Observation, error) {
	st, err := resource.StateOf[state](view.Record)
	if err != nil {
		return nil, err
	}
	spec, err := r.spec(ctx, view.Record, st)
	if err != nil {
		return nil, err
	}
	obs, err := r.kind.Bind(spec).Observe(ctx, view)
	if err != nil {
		return nil, err
	}
	if !obs.Exists {
		return nil, resource.Gone(view.Record)
	}
	prepare := obs.Prepare
	obs.Prepare = func(ctx context.Context, change reconcile.Change) (json.RawMessage, error) {
		data, err := prepare(ctx, change)
		if err != nil {
			return nil, err
		}
		return keepingSettings(data, st.Managed)
	}
	return obs, nil
}

func (r recalled) spec(ctx context.Context, rec *store.Record, st state) (Spec, error) {
	spec, client := Spec{Templated: r.known}, cfn.New(r.known.Session)
	live, err := client.DescribeKnown(ctx, spec.Name, rec.ID, st.Updated)
	if err != nil || live.Deleted() {
		return spec, cmp.Or(err, resource.Gone(rec))
	}
	spec.Timeouts.Delete = st.DeleteTimeout
	// Only with disable_rollback does an update of restack's stop there, and only so can the stack be updated.
	spec.DisableRollback = live.Status == types.StackStatusUpdateFailed && rec.Doubt != ""
	// These are used only where the revision's were secret.
	spec.RoleARN = reconcile.Text{Value: live.RoleARN}
	for _, arn := range live.NotificationARNs {
		spec.NotificationARNs = append(spec.NotificationARNs, reconcile.Text{Value: arn})
	}
	if spec.Content.ArtifactBucket = cmp.Or(spec.Content.ArtifactBucket, st.Content.Bucket); spec.Content.ArtifactBucket == "" {
		var body []byte
		body, err = client.Template(ctx, live.ID)
		spec.Content.ArtifactBucket = resource.BucketOfCopies(body)
	}
	return spec, err
}

// keepingSettings has a request leave alone the settings that have calls or fields of their own, and go on managing them.
func keepingSettings(data json.RawMessage, was managed) (json.RawMessage, error) {
	var r request
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, err
	}
	r.Next.Managed.Alarms, r.Next.Managed.Protection, r.Next.Managed.Policy = was.Alarms, was.Protection, was.Policy
	if r.Call != nil {
		r.Call.Alarms = nil
	}
	return json.Marshal(r)
}
