package stackset

import (
	"context"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/reconcile"
)

// Sweep implements [reconcile.Sweeper]. A set's own preview leaves nothing, but the last stack beside it may have left the config.
func (k *Kind) Sweep(ctx context.Context, specs []reconcile.Spec) []string {
	if b, ok := specs[0].(bound); ok {
		return cfn.New(b.spec.Session).ClearPreviews(ctx)
	}
	return nil
}
