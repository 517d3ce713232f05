package reconcile

import (
	"slices"

	"github.com/restack/restack/store"
)

var (
	forceReason = store.Reason{Input: "--force"}
	firstApply  = store.Reason{Input: "first apply to what already exists"}
)

type decision struct {
	Change
	reasons []store.Reason
	// undoes says that someone else's work is all that calls for it.
	undoes bool
}

// decide is pure: it says what the resource needs. Whether that may be done is for the verdict.
func decide(rec *store.Record, obs *Observation, force bool) decision {
	action := store.Update
	if !obs.Exists {
		action = store.Create
	}
	reasons := moved(rec, obs)
	undoes := len(reasons) == 0 && len(obs.Outside) > 0
	if obs.Partial && obs.Exists && !slices.ContainsFunc(reasons, isKnown) {
		action = store.Unknown
	}
	if rec.Doubt != "" && obs.Exists {
		reasons = append(reasons, store.Reason{Input: rec.Doubt})
	}
	reasons = append(reasons, obs.Outside...)
	if len(reasons) == 0 && !obs.Exists {
		// The inputs are those last applied, as after a failed attempt to bring it back.
		reasons = []store.Reason{{Input: "it does not exist"}}
	}
	if force && len(reasons) == 0 {
		reasons = []store.Reason{forceReason}
	}
	adjustOnly := action == store.Update && len(reasons) == 0
	if adjustOnly && len(obs.Adjust) == 0 {
		return decision{Change: Change{Action: store.None}}
	}
	return decision{Change: Change{action, adjustOnly}, reasons: append(reasons, obs.Adjust...), undoes: undoes}
}

func isKnown(r store.Reason) bool { return r.To != unknownValue }

// moved lists how the revision differs from the one that is deployed.
func moved(rec *store.Record, obs *Observation) []store.Reason {
	inputs := obs.Revision.Inputs
	if rec.Applied != nil {
		return difference(rec.Applied.Inputs, inputs, obs.Partial)
	}
	if obs.Runs(inputs) || obs.Found != nil && len(obs.Found.Differences) == 0 {
		return nil
	}
	if obs.Found != nil {
		return append(slices.Clone(obs.Found.Differences), firstApply)
	}
	// With nothing to compare, every input is new: name only the content, and what is not yet known.
	reasons := difference(nil, slices.DeleteFunc(slices.Clone(inputs), func(in store.Input) bool {
		return in.Label == "" && in.Value != unknownValue
	}), false)
	if obs.Exists {
		reasons = append(reasons, firstApply)
	}
	return reasons
}
