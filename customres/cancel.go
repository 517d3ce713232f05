package customres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
)

// Cancel implements [reconcile.Canceller]. Only an update in Stack mode can be cancelled.
func (k Kind) Cancel(ctx context.Context, c *reconcile.Cancellation) error {
	op := c.Record.Pending
	if op == nil {
		return fmt.Errorf("%w: no request is under way", reconcile.ErrNothingToCancel)
	}
	r := &runner{}
	if err := json.Unmarshal(op.Request, &r.request); err != nil {
		return fmt.Errorf("read the stored request: %w", err)
	}
	if r.Wrapped == nil {
		return errors.New("a request that restack has sent to a provider cannot be called back\nWait for the answer, or for the timeout")
	}
	session, err := k.session(ctx, r.State.Identity, c.Record.Key)
	if err != nil {
		return err
	}
	masked := *c
	masked.Report = func(e reconcile.Event) {
		e.Message = r.mask(unsigned(e.Message))
		c.Report(e)
	}
	return resource.CancelStack(ctx, cfn.New(session), r.State.Wrapper, &r.Wrapped.Call, &masked)
}
