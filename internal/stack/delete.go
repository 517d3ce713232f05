package stack

import (
	"context"
	"encoding/json"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/store"
)

// PrepareDelete implements [reconcile.Kind].
func (k *Kind) PrepareDelete(ctx context.Context, rec *store.Record) (json.RawMessage, error) {
	st, err := resource.StateOf[state](rec)
	if err != nil || !resource.Owned(rec, st.Own) {
		return nil, err
	}
	session, err := k.Pool.SessionIn(ctx, st.Identity, rec.Key.Account)
	if err != nil {
		return nil, err
	}
	r := request{Timeout: st.DeleteTimeout, StackID: rec.ID, Call: &cfn.Call{}, Next: st}
	err = resource.Within(ctx, r.Timeout, func(ctx context.Context) (err error) {
		*r.Call, err = cfn.New(session).Deletion(ctx, rec.ID)
		return err
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(r)
}

// OtherWriter implements [reconcile.Witness].
func (k *Kind) OtherWriter(ctx context.Context, rec *store.Record) (string, error) {
	st, err := resource.StateOf[state](rec)
	if err != nil || !resource.Owned(rec, st.Own) {
		return "", err
	}
	session, err := k.Pool.SessionIn(ctx, st.Identity, rec.Key.Account)
	if err != nil {
		return "", err
	}
	client := cfn.New(session)
	stack, err := client.Describe(ctx, rec.ID)
	if err != nil || stack.Deleted() {
		return "", err
	}
	writes, marked, err := client.WritesSince(ctx, rec.ID, resource.Accounted(rec))
	if err == nil && !marked && mark(stack) != st.Left && rec.Failure == nil && rec.Pending == nil {
		return "it has been updated since, perhaps by another state: its events bear no token", nil
	}
	return resource.OtherWriter(writes), err
}

// KeepsData implements [reconcile.Keeper].
func (k *Kind) KeepsData(ctx context.Context, rec *store.Record, blobs *store.Store) bool {
	return resource.KeepsData(ctx, rec, blobs)
}
