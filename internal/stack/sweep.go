package stack

import (
	"context"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/reconcile"
)

// Change sets are listed stack by stack, so among many stacks each sweep takes a sample.
const (
	mostSwept = 100
	sweepers  = 8
)

// Sweep implements [reconcile.Sweeper].
func (k *Kind) Sweep(ctx context.Context, specs []reconcile.Spec) []string {
	var group errgroup.Group
	group.SetLimit(sweepers)
	for _, i := range rand.Perm(len(specs))[:min(len(specs), mostSwept)] {
		if b, ok := specs[i].(bound); ok {
			group.Go(func() error {
				cfn.New(b.spec.Session).ClearChangeSets(ctx, b.spec.Name)
				return nil
			})
		}
	}
	_ = group.Wait() // none fails
	if b, ok := specs[0].(bound); ok {
		return cfn.New(b.spec.Session).ClearPreviews(ctx)
	}
	return nil
}
