package verdict

import (
	"testing"
	"time"

	"github.com/restack/restack/store"
)

const (
	whyAll       = "all: every write needs approval"
	whyOutside   = "outside: it would undo what someone else did"
	whyStateful  = "stateful: replaces Table"
	whyFailed    = "stateful: the preview failed: denied"
	whyRewriting = "its inputs changed during each of its last 4 operations, so it may be rewriting one itself; ignore can leave that out"
	whyTwin      = `stateful: it would be created empty, while stack.old has left the config, has the same template, and keeps data; to keep that one, set name = "old"`
	howToApprove = "to go ahead: restack approve stack.app --digest 0123456789ab"
)

var (
	everything, stateful = []string{HoldAll}, []string{"stateful"}

	undoes     = updateWith(func(w *Write) { w.Undoes = true })
	replaces   = previewed(Effect{Text: "replaces Table", Holds: []string{"destructive", "stateful"}})
	denied     = previewed(Effect{Text: "the preview failed: denied", Holds: stateful, Failed: true})
	storedHold = onHold(store.Hold{Why: []string{whyStateful}})
)

func previewed(effects ...Effect) Write {
	return updateWith(func(w *Write) { w.Preview = &Preview{Effects: effects} })
}

// onHold returns a record in which h holds update under the rule stateful.
func onHold(h store.Hold) *store.Record {
	h.Revision.Digest, h.Stamp, h.Rules = update.Digest, update.Stamp, "[stateful]"
	return &store.Record{Hold: &h}
}

func previewsFailed(count int, at time.Duration) *store.Record {
	return onHold(store.Hold{Why: []string{whyFailed}, FailedPreviews: count, Previewed: now.Add(at)})
}

func held(why string) Verdict {
	return Verdict{Status: IsHeld, Text: why, Details: []string{why, howToApprove}}
}

func previewedIn(wait time.Duration) Verdict {
	v := held(whyFailed)
	v.Until = now.Add(wait)
	return v
}

var holdRows = []row{
	{"all", Facts{Write: update, Holds: everything}, held(whyAll)},
	{"forced", Facts{Write: forced, Holds: everything}, held(whyAll)},
	{"no write", Facts{Holds: everything}, goAhead},
	{"deletion", Facts{Write: deletion, Holds: everything}, goAhead},
	{"prepared", Facts{Write: prepared, Holds: everything}, goAhead},
	{"unsure", Facts{Write: unsure, Holds: everything}, goAhead},
	{"approved", Facts{Write: update, Holds: everything, Control: approved}, goAhead},
	{"another revision was approved", Facts{Write: update, Holds: everything, Control: store.Control{Approval: store.Approval{Digest: "another", Stamp: update.Stamp}}}, held(whyAll)},
	{"the stack has moved since the approval", Facts{Write: update, Holds: everything, Control: store.Control{Approval: store.Approval{Digest: update.Digest}}}, held(whyAll)},

	{"outside", Facts{Write: undoes, Holds: []string{HoldOutside}}, held(whyOutside)},
	{"outside, nothing undone", Facts{Write: update, Holds: []string{HoldOutside}}, goAhead},
	{"outside is not listed", Facts{Write: undoes}, goAhead},
	{"two reasons", Facts{Write: undoes, Holds: []string{HoldAll, HoldOutside}},
		Verdict{Status: IsHeld, Text: whyOutside + " (and 1 more)", Details: []string{whyOutside, whyAll, howToApprove}}},
	{"listed effect", Facts{Write: replaces, Holds: stateful}, held(whyStateful)},
	{"unlisted effect", Facts{Write: replaces, Holds: []string{"iam"}}, goAhead},
	{"twin", Facts{Write: updateWith(func(w *Write) { w.Twin = &Twin{"stack.old", "old"} }), Holds: stateful}, held(whyTwin)},
	{"twin has gone", Facts{Write: update, Holds: stateful, Record: onHold(store.Hold{Why: []string{whyTwin}})}, goAhead},
	{"twin, by the state alone", Facts{Write: updateWith(func(w *Write) { w.AsHeld = true }), Holds: stateful, Record: onHold(store.Hold{Why: []string{whyTwin}})}, held(whyTwin)},
	{"rolled back before", Facts{Write: updateWith(func(w *Write) { w.Undone = "this revision" })}, held("this revision was rolled back, and has come again")},
	{"four changes", Facts{Write: changed(4, 0)}, held(whyRewriting)},

	{"stored", Facts{Write: update, Holds: stateful, Record: storedHold}, held(whyStateful)},
	{"stored for another revision", Facts{Write: another, Holds: stateful, Record: storedHold}, goAhead},
	{"stored for another stamp", Facts{Write: updateWith(func(w *Write) { w.Stamp = "moved" }), Holds: stateful, Record: storedHold}, goAhead},
	{"stored under other rules", Facts{Write: update, Holds: []string{"iam"}, Record: storedHold}, goAhead},
	{"stored, and the new preview is harmless", Facts{Write: previewed(), Holds: stateful, Record: storedHold}, goAhead},
	{"stored for changes that have stopped", Facts{Write: update, Holds: stateful, Record: onHold(store.Hold{Why: []string{whyRewriting}})}, goAhead},

	{"preview fails", Facts{Write: denied, Holds: stateful}, previewedIn(5 * time.Minute)},
	{"preview fails again", Facts{Write: denied, Holds: stateful, Record: previewsFailed(1, -time.Hour)}, previewedIn(10 * time.Minute)},
	{"preview has failed thrice", Facts{Write: update, Holds: stateful, Record: previewsFailed(3, -time.Minute)}, previewedIn(19 * time.Minute)},
	{"preview has failed for days", Facts{Write: update, Holds: stateful, Record: previewsFailed(100, 0)}, previewedIn(time.Hour)},
	{"preview failed in format 1", Facts{Write: update, Holds: stateful, Record: onHold(store.Hold{Why: []string{whyFailed}, Time: now})}, previewedIn(5 * time.Minute)},
	{"preview a minute ahead", Facts{Write: update, Holds: stateful, Record: previewsFailed(1, time.Minute)}, previewedIn(5 * time.Minute)},
	{"preview a year ahead", Facts{Write: update, Holds: stateful, Record: previewsFailed(1, year)}, previewedIn(0)},
}

func TestNeedsPreview(t *testing.T) {
	for name, c := range map[string]struct {
		facts Facts
		want  bool
	}{
		"new revision":            {Facts{Write: update}, true},
		"no write":                {Facts{}, false},
		"previewed":               {Facts{Write: previewed()}, false},
		"approved":                {Facts{Write: update, Control: approved}, false},
		"paused":                  {Facts{Write: update, Control: paused}, false},
		"held":                    {Facts{Write: update, Record: storedHold}, false},
		"held and forced":         {Facts{Write: forced, Record: storedHold}, true},
		"another revision held":   {Facts{Write: another, Record: storedHold}, true},
		"failed a minute ago":     {Facts{Write: update, Record: previewsFailed(1, -time.Minute)}, false},
		"failed five minutes ago": {Facts{Write: update, Record: previewsFailed(1, -5*time.Minute)}, true},
		"failed a year ahead":     {Facts{Write: update, Record: previewsFailed(1, year)}, true},
	} {
		f := complete(c.facts)
		if f.Holds = stateful; NeedsPreview(f, Judge(f)) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}
