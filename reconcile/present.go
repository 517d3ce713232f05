package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// present gathers what a node's dependencies offer today, before the pass has changed them.
type present struct {
	// changing lists those whose values are known only after apply, and absent those that have none yet.
	changing, absent []string
}

func (now *present) upstream(ctx context.Context, t *task, early bool) (upstream, error) {
	up := upstream{values: t.offers(early).values}
	for _, dep := range t.deps {
		if !dep.isSource() {
			up.values[dep.Address] = now.offer(t, dep, up.values[dep.Address])
			continue
		}
		above, err := now.upstream(ctx, dep, early)
		if err != nil {
			return up, err
		}
		reading, err := dep.Read(ctx, above.values, false)
		if err != nil {
			return up, fmt.Errorf("%s: %w", dep.Address, err)
		}
		up.values[dep.Address] = reading.Offer
		up.readings = append(append(up.readings, above.readings...), sourceReading{dep.Address, reading})
	}
	return up, nil
}

func (now *present) offer(t, dep *task, planned Offer) Offer {
	f := dep.finding()
	if !planned.Unknown && f.ended == nil { // one whose preview has failed is changing all the same
		return planned
	}
	offer := storedOffer(f.record)
	if obs := f.look.obs; obs != nil && f.record.Pending == nil {
		offer = Offer{Values: obs.Live.Values, Unknown: !obs.Exists}
	}
	list := &now.changing
	if offer.Unknown {
		list = &now.absent
	}
	if t.uses(dep) && !slices.Contains(*list, dep.Address) {
		*list = append(*list, dep.Address)
	}
	return offer
}

// uses is false for a dependency that is known to set only the order.
func (t *task) uses(dep *task) bool {
	for _, values := range t.References {
		if slices.ContainsFunc(values, func(v string) bool { return strings.HasPrefix(v, dep.Address+".") }) {
			return true
		}
	}
	return len(t.References) == 0
}
