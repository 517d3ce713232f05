package reconcile

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// amend returns the record as it should be after a look that leads to no operation, and whether that differs.
func (p *pass) amend(t *task, f finding) (*store.Record, bool) {
	rec, l, v := *f.record, f.look, f.verdict
	switch {
	case t.lost != nil, l.borrowed, v.Local && v.Reason != verdict.NotNamed:
		return nil, false
	case v.Status == verdict.IsPaused && rec.Version() == "", t.borrows(&rec) && (v.Status == verdict.IsPaused || v.Status == verdict.IsBlocked):
		return nil, false
	case v.Status == verdict.IsPaused, rec.Pending != nil:
		return &rec, (!v.Go() || l.obs != nil) && p.setWaiting(&rec, f)
	case v.Status == verdict.IsBlocked, v.Status == verdict.IsWaiting:
		// Nothing is deployed, so no other config has cause to stand down.
		author := authorOf(&rec, f.control)
		changed := p.label(t, &rec, f.control, false)
		if rec.Author = author; l.obs != nil {
			changed = setError(&rec, "") || changed
			changed = setHold(&rec, f) || changed
		}
		return &rec, p.setWaiting(&rec, f) || changed
	}
	converged := l.obs != nil && l.Action == store.None
	if rec.Version() == "" && !converged && v.Status != verdict.IsHeld {
		return nil, false // what never got as far as a verdict leaves no record
	}
	changed := p.label(t, &rec, f.control, converged)
	problem := ""
	if l.err != nil {
		problem = l.err.Error()
	}
	changed = setError(&rec, problem) || changed
	changed = p.setWaiting(&rec, f) || changed
	if l.obs == nil {
		return &rec, changed
	}
	changed = setHold(&rec, f) || changed
	changed = notice(&rec, l.obs) || changed
	if converged {
		return &rec, accept(&rec, l.obs.Revision, l.replays) || changed
	}
	return &rec, fallBackOnZero(&rec) || changed
}

// setHold stores the hold that a preview has led to, and drops one that is about another write.
func setHold(rec *store.Record, f finding) (changed bool) {
	if f.hold == rec.Hold {
		return false
	}
	if rec.Hold = nil; f.hold != nil {
		h := *f.hold
		h.Revision, h.Action, h.Reasons, rec.Hold = f.look.obs.Revision, f.look.Action, f.look.reasons, &h
	}
	return true
}

// setWaiting stores a verdict that the record does not show otherwise.
func (p *pass) setWaiting(rec *store.Record, f finding) (changed bool) {
	was, v := rec.Waiting, f.verdict
	if v.Go() || v.Local || v.Status == verdict.IsHeld || v.Status == verdict.IsFailed {
		rec.Waiting = nil
		return was != nil
	}
	w := &store.Waiting{Why: *whyOf(v), Status: string(v.Status), Since: f.judged, Trouble: v.Trouble}
	w.Action, w.Digest, w.Reasons = f.wants()
	w.Echoes, _ = f.changesInARow(f.judged)
	if on := p.byAddress[v.On]; on != nil {
		s, reread := f.ancestors[on]
		if !reread {
			s = on.finding().stored
		}
		w.Key, w.Cause = on.key, cause(s, v.Reason, isBlocked(s.record))
	}
	if was != nil && was.Status == w.Status {
		w.Since = was.Since
		if w.Trouble != "" && was.Trouble != "" {
			w.Trouble = was.Trouble // it may differ by a request id
		}
	}
	if sameJSON(was, w) {
		return false
	}
	rec.Waiting = w
	return true
}

func sameJSON[T store.Record | store.Waiting](a, b *T) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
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

// notice records how the real resource stands.
func notice(rec *store.Record, obs *Observation) bool {
	if sameLive(rec.Live, obs.Live) {
		return false
	}
	noteZero(rec, obs)
	rec.Live = obs.Live
	if obs.Noticed != "" {
		addHistory(rec, store.Entry{Action: store.None, Result: store.Noted, Reasons: obs.Outside, Message: obs.Noticed})
	}
	return true
}

// accept records that the revision is deployed although no operation was needed.
func accept(rec *store.Record, revision store.Revision, replays string) bool {
	if rec.Applied == nil {
		// It takes the place of any revision zero that was noted while the config differed.
		rec.Revisions = nil
		addHistory(rec, store.Entry{Action: store.None, Result: store.Adopted, Digest: revision.Digest})
	} else if revision.Adopted = rec.Applied.Adopted; rec.Failure == nil && slices.EqualFunc(rec.Applied.Contents, revision.Contents, samePlace) &&
		slices.Equal(rec.Applied.Sources, revision.Sources) && maps.Equal(rec.Applied.Kept, revision.Kept) {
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
