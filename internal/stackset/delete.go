package stackset

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/store"
)

// PrepareDelete implements [reconcile.Kind]. The instances go first, and then the set.
func (k *Kind) PrepareDelete(ctx context.Context, rec *store.Record) (json.RawMessage, error) {
	st, err := resource.StateOf[state](rec)
	if err != nil || !resource.Owned(rec, st.Own) {
		return nil, err
	}
	r := request{Timeout: st.Access.DeleteTimeout, SetID: rec.ID, State: st}
	session, err := k.Pool.SessionIn(ctx, st.Access.Identity, rec.Key.Account)
	if err != nil {
		return nil, err
	}
	client := cfn.NewSets(session, st.Access.CallAs)
	if err := resource.Within(ctx, r.Timeout, func(ctx context.Context) error { return awaitIdle(ctx, client, rec.ID) }); err != nil {
		return nil, err
	}
	instances, err := client.Instances(ctx, rec.ID)
	if err != nil {
		return nil, err
	}
	r.add(stepOf(cfn.Remove), wholly(instances)...)
	r.add(stepOf(cfn.Delete), cfn.Targets{})
	return json.Marshal(r)
}

func awaitIdle(ctx context.Context, client cfn.Sets, id string) error {
	for {
		operations, err := client.Operations(ctx, id, false)
		i := slices.IndexFunc(operations, cfn.SetOperation.Running)
		if i < 0 {
			return err
		}
		if _, err := client.Await(ctx, id, operations[i].ID); err != nil {
			return err
		}
	}
}

// OtherWriter implements [reconcile.Witness].
func (k *Kind) OtherWriter(ctx context.Context, rec *store.Record) (string, error) {
	st, err := resource.StateOf[state](rec)
	if err != nil || !resource.Owned(rec, st.Own) {
		return "", err
	}
	session, err := k.Pool.SessionIn(ctx, st.Access.Identity, rec.Key.Account)
	if err != nil {
		return "", err
	}
	operations, err := cfn.NewSets(session, st.Access.CallAs).Operations(ctx, rec.ID, true)
	var writes []cfn.Write
	for _, op := range operations {
		writes = append(writes, cfn.Write{Token: op.ID, Time: op.Created})
	}
	if i := slices.IndexFunc(writes, resource.Accounted(rec)); i >= 0 {
		writes = writes[:i]
	}
	return resource.OtherWriter(writes), err
}

// KeepsData implements [reconcile.Keeper].
func (k *Kind) KeepsData(ctx context.Context, rec *store.Record, blobs *store.Store) bool {
	return resource.KeepsData(ctx, rec, blobs)
}
