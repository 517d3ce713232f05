package stack

import (
	"context"
	"strings"

	"github.com/restack/restack/reconcile"
)

// diffAgainstLive has the root template of a stack that is being adopted compared with the one that it runs.
func (o *observer) diffAgainstLive() {
	fromRecord := o.obs.Diff
	o.obs.Diff = func(ctx context.Context) ([]reconcile.Diff, error) {
		diffs, err := fromRecord(ctx)
		if err != nil || len(diffs) == 0 {
			return diffs, err
		}
		for i := range diffs[1:] {
			diffs[i+1].Name += " (the old text is not stored)"
		}
		if o.state.Deployed.Fingerprint == o.bundle.Summary.Fingerprint {
			return diffs[1:], nil
		}
		live, err := o.client.Template(ctx, o.stack.ID)
		diffs[0].Old = strings.ReplaceAll(string(live), "\r\n", "\n")
		return diffs, err
	}
}
