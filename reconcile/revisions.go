package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/store"
)

// currentRevision returns the digest under which the live revision is among those to go back to.
func currentRevision(rec *store.Record) string {
	for _, r := range slices.Backward(rec.Revisions) {
		if !r.Undone {
			return r.Digest
		}
	}
	return ""
}

// differingInputs names the inputs that differ, other than secrets, which a rollback leaves as they are.
func differingInputs(a, b []store.Input) (names []string) {
	for _, in := range slices.Concat(a, b) {
		if !in.Secret && hasInput(a, in) != hasInput(b, in) && !slices.Contains(names, in.Name) {
			names = append(names, in.Name)
		}
	}
	return names
}

func sameInputs(a, b store.Revision) bool { return len(differingInputs(a.Inputs, b.Inputs)) == 0 }

// earlier finds the revision to go back to. The live one is the newest that is not undone.
func earlier(rec *store.Record, to string) (store.Revision, error) {
	if rec.Applied == nil {
		return store.Revision{}, errors.New("it has never been deployed")
	}
	var known []string
	var found []store.Revision
	standing := 0
	for _, r := range slices.Backward(rec.Revisions) {
		known = append(known, "sha256:"+shortDigest(r.Digest))
		if !r.Undone {
			standing++
		}
		previous := !r.Undone && standing == 2
		if to == "" && previous || to != "" && strings.HasPrefix(r.Digest, "sha256:"+strings.TrimPrefix(to, "sha256:")) {
			found = append(found, r)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case to == "":
		return store.Revision{}, errors.New("it has no earlier revision")
	}
	return store.Revision{}, fmt.Errorf("%q does not name one of its revisions\nThey are, newest first: %s", to, strings.Join(known, ", "))
}

// afterFailure returns the digest of the last good revision if the last operation has failed, and otherwise "".
func afterFailure(s stored) string {
	rec := s.record
	if rec.Failure == nil || rec.Applied == nil {
		return ""
	}
	failed := rec.Failure.Revision
	if slices.ContainsFunc(rec.Revisions, func(r store.Revision) bool { return r.Digest == s.control.Rollback.To && sameInputs(r, failed) }) {
		return s.control.Rollback.To // it is a rollback that has failed
	}
	if failed.Digest == rec.Applied.Digest && rec.Doubt == "" {
		return "" // a forced update, which has left nothing to undo
	}
	return currentRevision(rec)
}

// lastWanted is the record's best guess at what the config names.
func lastWanted(s stored, target store.Revision) store.Revision {
	rec := s.record
	var guesses []store.Revision
	if rec.Hold != nil {
		guesses = append(guesses, rec.Hold.Revision)
	}
	if rec.Failure != nil {
		guesses = append(guesses, rec.Failure.Revision)
	}
	if last := len(rec.Revisions) - 1; s.control.Rollback.To != "" && last >= 0 {
		// While a rollback is in force, what is held or has failed may be its own write.
		guesses = slices.DeleteFunc(guesses, func(r store.Revision) bool {
			return digestOfLeft(s.control.Rollback, r.Inputs) != s.control.Rollback.Left
		})
		return append(guesses, rec.Revisions[last])[0]
	}
	return append(slices.DeleteFunc(guesses, func(r store.Revision) bool { return sameInputs(r, target) }), *rec.Applied)[0]
}

// remember adds a revision that has converged to those that can be gone back to.
func remember(rec *store.Record, revision store.Revision, replays string) {
	rec.Applied, rec.Revisions = &revision, slices.Clone(rec.Revisions)
	if i := slices.IndexFunc(rec.Revisions, func(r store.Revision) bool { return r.Digest == replays }); i >= 0 {
		for j := i; j < len(rec.Revisions); j++ {
			rec.Revisions[j].Undone = j > i
		}
		return
	}
	rec.Revisions = trimmed(append(slices.DeleteFunc(rec.Revisions, func(r store.Revision) bool { return r.Digest == revision.Digest }), revision))
}

// trimmed drops the oldest revision if there is one too many, but never the live one or the one to go back to.
func trimmed(revisions []store.Revision) []store.Revision {
	if len(revisions) <= historyLength {
		return revisions
	}
	drop, standing := 0, 0
	for i, r := range slices.Backward(revisions) {
		if !r.Undone {
			standing++
		}
		if r.Undone || standing > 2 {
			drop = i
		}
	}
	return slices.Delete(revisions, drop, drop+1)
}
