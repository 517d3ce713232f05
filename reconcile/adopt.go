package reconcile

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/store"
)

// Revision zero is what a resource ran when restack met it. If the config differs, zero is
// among the record's revisions but not applied, so that a mere look makes nothing restack's own.

// noteZero comes before obs.Live is recorded.
func noteZero(rec *store.Record, obs *Observation) {
	if rec.Applied != nil {
		return
	}
	if rec.ID != obs.Live.ID {
		rec.Revisions = nil
	}
	if obs.Found == nil || obs.Found.Revision == nil {
		return
	}
	zero := *obs.Found.Revision
	zero.Inputs, zero.Contents = slices.Clone(zero.Inputs), slices.Clone(zero.Contents)
	for i, in := range zero.Inputs {
		zero.Inputs[i].Label = secret.Mask(in.Label, obs.Secrets)
	}
	for i, c := range zero.Contents {
		zero.Contents[i].Location, zero.Contents[i].Reason = secret.Mask(c.Location, obs.Secrets), secret.Mask(c.Reason, obs.Secrets)
	}
	// Under the digest of the revision that is wanted, it would pass for having been deployed.
	if zero.Digest, zero.Adopted, rec.Revisions = digest(zero.Inputs), true, nil; zero.Digest != obs.Revision.Digest {
		rec.Revisions = []store.Revision{zero}
	}
}

// fallBackOnZero makes revision zero the last that converged, once the first update has failed.
func fallBackOnZero(rec *store.Record) (changed bool) {
	if rec.Applied != nil || rec.Failure == nil || len(rec.Revisions) == 0 {
		return false
	}
	for _, e := range slices.Backward(rec.History) {
		if e.Token != "" {
			if changed = e.Action == store.Update; changed {
				rec.Applied = new(rec.Revisions[0])
			}
			break
		}
	}
	return changed
}

// preserve comes before a look's Live takes the place of the record's.
func (l look) preserve(ctx context.Context) error {
	if l.obs == nil || l.obs.Preserve == nil {
		return nil
	}
	return secret.Error(l.obs.Preserve(ctx), l.obs.Secrets)
}
