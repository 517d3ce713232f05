package reconcile

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/restack/restack/store"
)

// historyLength is how many entries a record keeps.
const historyLength = 20

// amend brings rec up to date with a look that leads to no operation, and
// reports whether it changed. It changes nothing that rec points to.
func (t *task) amend(rec *store.Record, l look) bool {
	converged := l.obs != nil && l.Action == store.None
	if rec.Version() == "" && !converged {
		return false // what never got as far as a request leaves no record
	}
	changed := t.label(rec, converged)
	problem := ""
	if l.err != nil && (l.obs == nil || l.obs.Obstacle != nil) {
		problem = l.err.Error()
	}
	changed = setError(rec, problem) || changed
	if l.obs == nil {
		return changed
	}
	if rec.Hold != nil && !t.holds(rec, l) {
		rec.Hold, changed = nil, true
	}
	changed = notice(rec, l.obs) || changed
	return converged && accept(rec, l.obs.Revision, l.replays) || changed
}

// setError keeps the time of the first of a run of errors, whose texts may differ by a request id.
func setError(rec *store.Record, problem string) (changed bool) {
	if problem == "" {
		rec.ErrorSince = time.Time{}
	} else if rec.ErrorSince.IsZero() {
		rec.ErrorSince = time.Now().UTC()
	}
	changed, rec.Error = rec.Error != problem, problem
	return changed
}

// label names the record after its node, unless the node only borrows a config's record.
// Until it has converged, what is deployed may still use its old dependencies.
func (t *task) label(rec *store.Record, converged bool) bool {
	if t.Standalone && !rec.Standalone && rec.Version() != "" {
		return false
	}
	keys := t.dependencyKeys()
	if !converged {
		keys = sortedKeys(append(keys, rec.DependsOn...))
	}
	same := rec.Address == t.Address && rec.Standalone == t.Standalone && !rec.Orphaned && slices.Equal(rec.DependsOn, keys) && bytes.Equal(rec.Recipe, t.Recipe)
	// A new author alone is not worth a write.
	rec.Recipe, rec.Author = t.Recipe, succeed(authorOf(rec, t.control), t.author)
	rec.Address, rec.Standalone, rec.Orphaned, rec.DependsOn = t.Address, t.Standalone, false, keys
	return !same
}

// notice records how the real resource stands.
func notice(rec *store.Record, obs *Observation) bool {
	if sameLive(rec.Live, obs.Live) {
		return false
	}
	rec.Live = obs.Live
	if obs.Noticed != "" {
		addHistory(rec, store.Entry{Action: store.None, Result: store.Noted, Reasons: obs.Outside, Message: obs.Noticed})
	}
	return true
}

// accept records that the revision is deployed although no operation was needed.
func accept(rec *store.Record, revision store.Revision, replays string) bool {
	if rec.Applied == nil {
		addHistory(rec, store.Entry{Action: store.None, Result: store.Adopted, Digest: revision.Digest})
	} else if rec.Failure == nil && slices.EqualFunc(rec.Applied.Contents, revision.Contents, samePlace) && maps.Equal(rec.Applied.Kept, revision.Kept) {
		return false
	}
	rec.Failure = nil
	remember(rec, revision, replays)
	return true
}

// samePlace ignores the ETag, which some servers change with each request.
func samePlace(a, b store.Content) bool {
	return a.Location == b.Location && a.Tracked == b.Tracked && a.Pinned == b.Pinned
}

func sameLive(a, b store.Live) bool {
	same := func(a, b store.Value) bool { return a.Secret == b.Secret && bytes.Equal(a.JSON, b.JSON) }
	return a.ID == b.ID && bytes.Equal(a.State, b.State) &&
		maps.EqualFunc(a.Values.Outputs, b.Values.Outputs, same) && maps.EqualFunc(a.Values.Fields, b.Values.Fields, same)
}

func addHistory(rec *store.Record, e store.Entry) {
	e.Time = time.Now().UTC()
	rec.History = append(slices.Clip(rec.History), e)
	if len(rec.History) <= historyLength {
		return
	}
	// However many failures follow, the live revision and the one before it stay.
	drop, deployed := 0, 0
	for i, e := range slices.Backward(rec.History) {
		if e.Digest != "" && e.Result != store.Failed {
			if deployed++; deployed <= 2 {
				continue
			}
		}
		drop = i
	}
	rec.History = slices.Delete(rec.History, drop, drop+1)
}

func lastEntry(rec *store.Record) store.Entry {
	if len(rec.History) == 0 {
		return store.Entry{}
	}
	return rec.History[len(rec.History)-1]
}
