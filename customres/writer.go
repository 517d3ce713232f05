package customres

import (
	"context"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/store"
)

// OtherWriter implements [reconcile.Witness]. Only Stack mode leaves a trace that two states share.
func (k Kind) OtherWriter(ctx context.Context, rec *store.Record) (string, error) {
	st, err := resource.StateOf[state](rec)
	if err != nil || st.Wrapper == "" {
		return "", err
	}
	session, err := k.session(ctx, st.Identity, rec.Key)
	if err != nil {
		return "", err
	}
	writes, _, err := cfn.New(session).WritesSince(ctx, st.Wrapper, resource.Accounted(rec))
	return resource.OtherWriter(writes), err
}
