package stack

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
)

// Cancel implements [reconcile.Canceller].
func (k *Kind) Cancel(ctx context.Context, c *reconcile.Cancellation) (err error) {
	var r request
	if op := c.Record.Pending; op != nil {
		err = json.Unmarshal(op.Request, &r)
	} else {
		r.Next, err = resource.StateOf[state](c.Record)
	}
	if err != nil {
		return fmt.Errorf("read the record: %w", err)
	}
	session, err := k.Pool.SessionIn(ctx, r.Next.Identity, c.Record.Key.Account)
	if err != nil {
		return err
	}
	return resource.CancelStack(ctx, cfn.New(session), c.Record.ID, r.Call, c)
}
