package verdict

import (
	"testing"
	"time"

	"github.com/restack/restack/store"
)

var (
	untilNoon = &Shut{Name: "window.office", Until: now.Add(24 * time.Hour)}
	waits     = Verdict{Status: IsWaiting, Until: untilNoon.Until, Text: "window.office is closed until 2030-01-03T12:00:00Z"}
)

var windowRows = []row{
	{"open", Facts{Write: update}, goAhead},
	{"closed", Facts{Write: update, Shut: untilNoon}, waits},
	{"forced and approved", Facts{Write: forced, Control: approved, Shut: untilNoon}, waits},
	{"just before the send", Facts{Write: prepared, Shut: untilNoon}, waits},
	{"under way", Facts{Write: underway, Shut: untilNoon}, goAhead},
	{"rollback", Facts{Write: goesBack, Shut: untilNoon}, goAhead},
	{"no write", Facts{Shut: untilNoon}, goAhead},
	{"unreadable", Facts{Write: update, Shut: &Shut{Name: "calendar freeze", Trouble: "denied"}},
		Verdict{Status: IsWaiting, Text: "calendar freeze cannot be read, and so counts as closed", Trouble: "denied"}},
}

func checked(c Checked) Write { return updateWith(func(w *Write) { w.Checked = &c }) }

func refused(count int, at time.Duration) *store.Record {
	return onHold(store.Hold{Why: []string{"no"}, Check: &store.FailedCheck{Command: "policy", Count: count, Time: now.Add(at)}})
}

func checkedIn(wait time.Duration, why, trouble string) Verdict {
	return Verdict{Status: IsHeld, Until: now.Add(wait), Trouble: trouble, Text: "its check failed: " + why,
		Details: []string{why, "the check runs again after " + formatTime(now.Add(wait)) + ", or now with --force"}}
}

var checkRows = []row{
	{"passed", Facts{Check: "policy", Write: checked(Checked{}), Record: refused(1, 0), Holds: stateful}, goAhead},
	{"refused", Facts{Check: "policy", Write: checked(Checked{Refusal: []string{"no"}})}, checkedIn(5*time.Minute, "no", "")},
	{"refused again", Facts{Check: "policy", Write: checked(Checked{Refusal: []string{"no"}}), Record: refused(1, -time.Hour)}, checkedIn(10*time.Minute, "no", "")},
	{"no answer", Facts{Check: "policy", Write: checked(Checked{Trouble: "slow"})}, checkedIn(5*time.Minute, "the check gave no answer", "slow")},
	{"stored, and approved", Facts{Check: "policy", Write: update, Record: refused(9, 0), Control: approved}, checkedIn(time.Hour, "no", "")},
	{"stored for another revision", Facts{Check: "policy", Write: another, Record: refused(1, 0)}, goAhead},
	{"the check has been removed", Facts{Write: update, Record: refused(1, 0), Holds: stateful}, goAhead},
	{"rollback", Facts{Check: "policy", Write: goesBack, Record: refused(1, 0)}, goAhead},
}

func TestNeedsCheck(t *testing.T) {
	for name, c := range map[string]struct {
		facts Facts
		want  bool
	}{
		"first":           {Facts{Check: "policy", Write: update}, true},
		"just refused":    {Facts{Check: "policy", Write: update, Record: refused(1, -time.Minute)}, false},
		"due":             {Facts{Check: "policy", Write: update, Record: refused(1, -5*time.Minute)}, true},
		"forced":          {Facts{Check: "policy", Write: forced, Record: refused(1, 0)}, true},
		"another command": {Facts{Check: "other", Write: update, Record: refused(1, 0)}, true},
		"a year ahead":    {Facts{Check: "policy", Write: update, Record: refused(1, year)}, true},
	} {
		if got := NeedsCheck(complete(c.facts)); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
