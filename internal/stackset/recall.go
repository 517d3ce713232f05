package stackset

import (
	"cmp"
	"context"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// IdentityOf returns the identity that last acted on a record's stack set.
func IdentityOf(rec *store.Record) (awsclient.Identity, error) {
	st, err := resource.StateOf[state](rec)
	return st.Access.Identity, err
}

// Recall returns the spec of a stack set with no config at hand. It can only replay a revision.
// What is no part of one comes from known, or else stays as the record and the set have it.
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
	live, err := cfn.NewSets(r.known.Session, st.Access.CallAs).Describe(ctx, r.known.Name)
	if err != nil || live == nil {
		return nil, cmp.Or(err, resource.Gone(view.Record))
	}
	spec := Spec{
		Templated: r.known, ServiceManaged: live.ServiceManaged, CallAs: st.Access.CallAs, Preferences: st.Access.Preferences,
		// An update then reaches every instance, and none is added or removed.
		TargetsUnknown: true,
		// These are used only where the revision's were secret.
		AdminRole: reconcile.Text{Value: live.AdminRole}, ExecutionRole: reconcile.Text{Value: live.ExecutionRole},
	}
	spec.Timeouts.Delete = st.Access.DeleteTimeout
	spec.Content.ArtifactBucket = cmp.Or(spec.Content.ArtifactBucket, st.Content.Bucket, resource.BucketOfCopies([]byte(live.Template)))
	return r.kind.Bind(spec).Observe(ctx, view)
}
