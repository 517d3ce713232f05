package proof

import (
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/restack/restack/store"
)

// The rules in this file are about what must come before a send: other resources, or a wait.

func ancestorsRunIt(_ *world, a *attempt) string {
	for loc, c := range a.revision.content {
		if c == a.from.content[loc] || a.goesBack() {
			continue
		}
		for _, ancestor := range a.resource.ancestors {
			runsIt := func(rev revision) bool { return rev.content[loc] == c }
			if ancestor.follows[loc] && !ancestor.ranSince(a.lastLookAt(ancestor), runsIt) {
				return ancestor.address + " does not run " + c.String()
			}
		}
	}
	return ""
}

// lastLookAt is the earliest tick at which the sender may have learnt what an
// ancestor runs. The check reads its record, but that does not show a late arrival.
func (a *attempt) lastLookAt(ancestor *resource) int {
	if slices.ContainsFunc(ancestor.operations, func(op *operation) bool { return op.late && op.endTick >= a.sender.began }) {
		return a.sender.began
	}
	return a.firstCheck.from
}

func ancestorsAllow(w *world, a *attempt) string {
	if a.goesBack() {
		return ""
	}
	for _, ancestor := range a.resource.ancestors {
		switch {
		case w.controlAlways(ancestor, a.firstCheck, isPaused):
			return ancestor.address + " was paused before the check"
		case w.controlAlways(ancestor, a.firstCheck, func(c store.Control) bool { return a.bringsWhatWasLeft(w, ancestor, c) }):
			return ancestor.address + " was rolled back from this content before the check"
		case a.mayHaveSeenInStep(w, ancestor):
		case ancestor.exists() && w.wasRolledBackTo(ancestor, ancestor.runs): // that ends a failure before its record says so
		case w.recordAlways(ancestor, a.firstCheck, func(rec *store.Record) bool { return rec.Hold != nil }):
			return ancestor.address + " was held before the check"
		case w.recordAlways(ancestor, a.firstCheck, func(rec *store.Record) bool { return rec.Failure != nil }):
			return ancestor.address + " had failed before the check"
		}
	}
	return ""
}

// bringsWhatWasLeft reports whether the send has new content that the ancestor's rollback, if c has one, does not go back to.
func (a *attempt) bringsWhatWasLeft(w *world, ancestor *resource, c store.Control) bool {
	revisions := w.record(ancestor).Revisions
	i := slices.IndexFunc(revisions, func(r store.Revision) bool { return r.Digest == c.Rollback.To })
	for loc, sent := range a.revision.content {
		left := func(r store.Revision) bool { return parseRevision(&r).content[loc] == sent }
		if i >= 0 && sent != a.from.content[loc] && !left(revisions[i]) && slices.ContainsFunc(revisions[i:], left) &&
			w.recordAlways(ancestor, a.firstCheck, func(rec *store.Record) bool { return reflect.DeepEqual(rec.Revisions, revisions) }) {
			return true
		}
	}
	return false
}

// mayHaveSeenInStep excuses a record that has stood since the sender began, and that the sender's own look
// has shown to be out of date. Another process's lock may keep it from saying so.
func (a *attempt) mayHaveSeenInStep(w *world, ancestor *resource) bool {
	return w.recordAlways(ancestor, span{a.sender.began, a.firstCheck.to}, func(rec *store.Record) bool {
		if rec.Applied == nil || rec.Hold == nil && rec.Failure == nil {
			return false
		}
		for loc, c := range parseRevision(rec.Applied).content {
			if c != 0 && !w.origin.offeredSince(location(loc), c, a.sender.began) {
				return false
			}
		}
		return true
	})
}

// withinMaxFailures counts the instances that the sender itself has given the
// same bad revision, and those whose failure on it was stored before its pass began.
func withinMaxFailures(w *world, a *attempt) string {
	r := a.resource
	tried := func(op *operation) bool { return op.revision == a.revision }
	if r.maxFailures == 0 || !w.breaks(r, a.revision) || slices.ContainsFunc(r.operations, tried) {
		return ""
	}
	failed := func(rec *store.Record) bool {
		return rec.Failure != nil && parseRevision(&rec.Failure.Revision) == a.revision
	}
	count := 0
	for _, other := range w.resources {
		if op := other.last(); other.name == r.name && op != nil && tried(op) {
			if op.sender == a.sender || w.recordAlways(other, span{a.sender.began, a.check.to}, failed) {
				count++
			}
		}
	}
	if count >= r.maxFailures {
		return strconv.Itoa(count) + " of its block had been given that bad revision"
	}
	return ""
}

var retryAfter = []time.Duration{5 * time.Minute, 30 * time.Minute}

// waitedToRetry counts only the failures since anything moved, as a revision that has been left starts afresh.
func waitedToRetry(w *world, a *attempt) string {
	r, failures := a.resource, 0
	asked := a.author.rollback && !slices.ContainsFunc(r.operations, func(op *operation) bool { return op.author == a.author })
	if a.forced || asked || w.rivalBegan > 0 || r.startedBy(a.token) != nil || a.stamp != len(r.operations) {
		return ""
	}
	for _, op := range slices.Backward(r.operations) {
		if !op.failed || op.late || op.revision != a.revision || op.observed <= w.lastChange {
			break
		}
		failures++
	}
	if failures > len(retryAfter) || failures > 0 && time.Since(r.last().endTime) < retryAfter[failures-1] {
		return "it is too soon after failure " + strconv.Itoa(failures)
	}
	return ""
}

// churnLimit is how many operations in a row may each be overtaken before the next must wait.
const churnLimit = 3

func waitedAfterChurn(_ *world, a *attempt) string {
	ops := a.resource.operations
	if len(ops) < churnLimit || a.approved() || a.forced || a.goesBack() {
		return ""
	}
	for _, op := range ops[len(ops)-churnLimit:] {
		if op.author != a.sender || op.sender != a.sender || op.failed || op.late || op.forced || time.Since(op.endTime) >= retryAfter[0] {
			return ""
		}
	}
	return "its inputs changed during each of its last operations, and it did not wait"
}
