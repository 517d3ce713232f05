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
