package verdict

import (
	"time"

	"github.com/restack/restack/store"
)

var (
	another = updateWith(func(w *Write) { w.Digest = "another" })
	givenUp = Verdict{Status: IsFailed, Text: "this revision is not tried again: change it, or use --force",
		Details: []string{"boom", "This revision is not tried again: change it, or use --force"}}
)

// failed returns a record on which update has failed, last at this distance from now.
func failed(count int, at time.Duration) *store.Record {
	return &store.Record{Failure: &store.Failure{Revision: store.Revision{Digest: update.Digest}, Count: count, Time: now.Add(at), Message: "boom"}}
}

func forcedAndHeld() *store.Record {
	rec := failed(3, 0)
	rec.Hold = &store.Hold{Revision: rec.Failure.Revision, Stamp: update.Stamp, Rules: "[]", Why: []string{whyAll}, Forced: true}
	return rec
}

func retriedIn(wait time.Duration) Verdict {
	advice := " revision is tried again after " + now.Add(wait).Format(time.RFC3339) + ", or now with --force"
	return Verdict{Status: IsFailed, Until: now.Add(wait), Text: "this" + advice, Details: []string{"boom", "This" + advice}}
}

func changed(times int, at time.Duration) Write {
	return updateWith(func(w *Write) { w.ChangesInARow, w.LastChange = times, now.Add(at) })
}

func settlesIn(wait time.Duration) Verdict {
	return Verdict{Status: IsPending, Until: now.Add(wait),
		Text: "its inputs changed during each of its last 3 operations, so the next waits until " + now.Add(wait).Format(time.RFC3339)}
}

var retryRows = []row{
	{"first failure", Facts{Write: update, Record: failed(1, -time.Minute)}, retriedIn(4 * time.Minute)},
	{"first wait is over", Facts{Write: update, Record: failed(1, -5*time.Minute)}, goAhead},
	{"second failure", Facts{Write: update, Record: failed(2, -5*time.Minute)}, retriedIn(25 * time.Minute)},
	{"second wait is over", Facts{Write: update, Record: failed(2, -30*time.Minute)}, goAhead},
	{"third failure", Facts{Write: update, Record: failed(3, -year)}, givenUp},
	{"failure without a count", Facts{Write: update, Record: failed(0, 0)}, retriedIn(5 * time.Minute)},
	{"another revision", Facts{Write: another, Record: failed(3, 0)}, goAhead},
	{"forced", Facts{Write: forced, Record: failed(3, 0)}, goAhead},
	{"overdue", Facts{Write: updateWith(func(w *Write) { w.Overdue = true }), Record: failed(3, 0)}, goAhead},
	{"unsure", Facts{Write: unsure, Record: failed(3, 0)}, goAhead},
	{"prepared", Facts{Write: prepared, Record: failed(3, 0)}, goAhead},
	{"no write", Facts{Write: Write{Digest: update.Digest}, Record: failed(3, 0)}, goAhead},
	{"forced, and then approved", Facts{Write: update, Record: forcedAndHeld(), Control: approved}, goAhead},
	{"approval is no retry", Facts{Write: update, Record: failed(3, 0), Control: approved}, givenUp},

	{"failure a minute ahead", Facts{Write: update, Record: failed(1, time.Minute)}, retriedIn(5 * time.Minute)},
	{"failure over a minute ahead", Facts{Write: update, Record: failed(1, time.Minute+time.Second)}, goAhead},
	{"failure a year ahead", Facts{Write: update, Record: failed(2, year)}, goAhead},
	{"last failure a year ahead", Facts{Write: update, Record: failed(3, year)}, givenUp},

	{"two changes", Facts{Write: changed(2, 0)}, goAhead},
	{"three changes", Facts{Write: changed(3, -time.Minute)}, settlesIn(4 * time.Minute)},
	{"three changes, wait is over", Facts{Write: changed(3, -5*time.Minute)}, goAhead},
	{"three changes, approved", Facts{Write: changed(3, 0), Control: approved}, goAhead},
	{"change a minute ahead", Facts{Write: changed(3, time.Minute)}, settlesIn(5 * time.Minute)},
	{"change a year ahead", Facts{Write: changed(3, year)}, goAhead},
}
