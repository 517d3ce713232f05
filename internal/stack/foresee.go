package stack

import (
	"context"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// Foresee implements [reconcile.Foreseer].
func (k *Kind) Foresee(records []*store.Record) {
	for _, rec := range records {
		if rec.Applied == nil {
			continue // its absence would have to be confirmed by name
		}
		k.listing.Expect(rec.Key.Account, rec.Key.Region, rec.Key.Name)
		for _, c := range rec.Applied.Contents {
			if loc, err := trigger.Parse(c.Location, "/"); err == nil && c.Tracked {
				k.Bundles.Reader.Expect(loc)
			}
		}
	}
}

// describe takes the listed description, unless it must be fresh or is not what the record leads to expect.
func (o *observer) describe(ctx context.Context) (*cfn.Stack, error) {
	id := o.view.Record.ID
	// A listing does not show termination protection, so the record has to vouch for that.
	was := o.state.Managed.Protection
	if !o.view.Fresh && (o.Protection == nil || was != nil && *was == *o.Protection) {
		if stack := o.listing.Start(ctx, o.Session)(o.Name); stack != nil && stack.ID == id && mark(stack) == o.state.Seen {
			return stack, nil
		}
	}
	return o.client.DescribeKnown(ctx, o.Name, id, o.state.Updated)
}
