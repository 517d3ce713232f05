package config

import (
	"encoding/json"
	"slices"

	"github.com/restack/restack/customres"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// recipe is what a record keeps of its block, for a rollback with no config: the
// settings that neither a revision nor AWS has. None of them can be secret.
type recipe struct {
	ArtifactBucket string `json:"artifact_bucket,omitempty"`
	// Hold is nil for the default.
	Hold        []reconcile.Rule  `json:"hold,omitzero"`
	MaxFailures int               `json:"max_failures,omitempty"`
	Timeouts    resource.Timeouts `json:"timeouts,omitzero"`
}

// recipe is nil for a block that has the defaults. It leaves out what depends on another node.
func (in *instance) recipe() json.RawMessage {
	if in.block.kind.name == customres.KindName {
		return nil // it cannot be rolled back
	}
	r, d := recipe{MaxFailures: in.policy.maxFailures}, &decoder{instance: in}
	r.ArtifactBucket, _ = d.fixed(in.argument("artifact_bucket"))
	if v := in.argument("timeouts"); !v.isNull() && !v.pending {
		r.Timeouts = d.timeouts(v)
		r.Timeouts.Delete = 0 // the kind keeps that
	}
	if !slices.Equal(slices.Sorted(slices.Values(in.policy.hold)), slices.Sorted(slices.Values(defaultHold))) {
		r.Hold = append([]reconcile.Rule{}, in.policy.hold...)
	}
	if data, _ := json.Marshal(r); string(data) != "{}" { // plain fields always encode
		return data
	}
	return nil
}

// recipeOf returns what a record keeps of its block, or of the arguments of deploy.
func recipeOf(rec *store.Record) (r recipe) {
	if deploy, ok := deployOf(rec); ok {
		r.ArtifactBucket, r.Hold = deploy.ArtifactBucket, []reconcile.Rule{}
		for _, rule := range deploy.holds() {
			r.Hold = append(r.Hold, reconcile.Rule(rule))
		}
		return r
	}
	_ = json.Unmarshal(rec.Recipe, &r) // without one, the defaults hold
	if r.Hold == nil {
		r.Hold = defaultHold
	}
	return r
}

func deployOf(rec *store.Record) (d Deploy, ok bool) {
	ok = rec.Standalone && json.Unmarshal(rec.Recipe, &d) == nil
	return d, ok
}
