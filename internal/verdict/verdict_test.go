package verdict

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/store"
)

// tables has the rows of each rule in the list.
var tables = map[Reason][]row{
	Ownership:   ownershipRows,
	Paused:      pauseRows,
	Superseded:  supersededRows,
	Dependency:  dependencyRows,
	Window:      windowRows,
	Check:       checkRows,
	MaxFailures: maxFailuresRows,
	Retry:       retryRows,
	Hold:        holdRows,
	NotNamed:    notNamedRows,
}

// row leaves out the time, the address, an empty record, and the reason, which is its table's.
type row struct {
	name  string
	facts Facts
	want  Verdict
}

const year = 365 * 24 * time.Hour

var (
	now     = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	goAhead = Verdict{}

	update   = Write{Action: store.Update, Digest: "sha256:0123456789abcdef", Stamp: "stamp"}
	prepared = updateWith(func(w *Write) { w.Stage = Prepared })
	underway = updateWith(func(w *Write) { w.Stage = Underway })
	forced   = updateWith(func(w *Write) { w.Forced = true })
	unsure   = updateWith(func(w *Write) { w.Unsure = true })
	approved = store.Control{Approval: store.Approval{Digest: update.Digest, Stamp: update.Stamp}}
	deployed = &store.Record{Applied: &store.Revision{Digest: "old"}}
)

func updateWith(edit func(*Write)) Write {
	w := update
	edit(&w)
	return w
}

func complete(f Facts) Facts {
	if f.Now, f.Address = now, "stack.app"; f.Record == nil {
		f.Record = &store.Record{}
	}
	return f
}

func TestRules(t *testing.T) {
	for reason, rows := range tables {
		for _, r := range rows {
			t.Run(string(reason)+"/"+r.name, func(t *testing.T) {
				if r.want.Status != "" {
					r.want.Reason = reason
				}
				got := Judge(complete(r.facts))
				if diff := cmp.Diff(r.want, got); diff != "" || got.Go() != (r.want.Status == "") {
					t.Errorf("Go is %t (-want +got):\n%s", got.Go(), diff)
				}
			})
		}
	}
}

func TestEveryRuleHasATable(t *testing.T) {
	for _, rule := range rules {
		objects := slices.ContainsFunc(tables[rule.reason], func(r row) bool { return r.want.Status != "" })
		allows := slices.ContainsFunc(tables[rule.reason], func(r row) bool { return r.want.Status == "" })
		if !objects || !allows {
			t.Errorf("add a table for %s, with a row that it stops and a row that it lets through", rule.reason)
		}
	}
}

// objections has a cause for each rule to object, in the order of precedence.
var objections = []struct {
	reason Reason
	cause  func(*Facts)
}{
	{Paused, func(f *Facts) { f.Control.Paused = true }},
	{Superseded, func(f *Facts) { f.Retired = true }},
	{Dependency, func(f *Facts) { f.Ancestors = []Ancestor{{Address: "stack.vpc", Status: IsHeld}} }},
	{Window, func(f *Facts) { f.Shut = untilNoon }},
	{MaxFailures, func(f *Facts) { f.Block = Block{MaxFailures: 1, Failed: []string{"stack.app[0]"}} }},
	{Retry, func(f *Facts) { f.Write.ChangesInARow, f.Write.LastChange = 3, now }},
	{Check, func(f *Facts) { f.Check, f.Write.Checked = "policy", &Checked{Trouble: "slow"} }},
	{Hold, func(f *Facts) { f.Holds = []string{HoldAll} }},
	{NotNamed, func(f *Facts) { f.Unnamed = true }},
}

// objectedFrom returns facts to which the objections from the first on all apply.
func objectedFrom(first int) Facts {
	f := complete(Facts{Write: update, Record: deployed})
	for _, o := range objections[first:] {
		o.cause(&f)
	}
	return f
}

func TestFirstRuleToObjectWins(t *testing.T) {
	for i, o := range objections {
		if got := Judge(objectedFrom(i)); got.Reason != o.reason {
			t.Errorf("want %s, got %+v", o.reason, got)
		}
	}
}

func TestStoredVerdictTakesItsRulesPlace(t *testing.T) {
	for at, o := range objections {
		stored := Verdict{Reason: o.reason, Status: IsBlocked, On: "stack.other", Until: now, Text: "as stored"}
		for first := range len(objections) + 1 {
			f := objectedFrom(first)
			want := stored
			if first < at {
				want = Judge(f)
			}
			f.Stored = stored
			if diff := cmp.Diff(want, Judge(f)); diff != "" {
				t.Errorf("%s stored, with the objections from %d on (-want +got):\n%s", o.reason, first, diff)
			}
		}
	}
}

func TestStoredReasonOfNoRuleStopsNothing(t *testing.T) {
	if got := Judge(complete(Facts{Write: update, Stored: Verdict{Reason: "unheard_of", Status: IsBlocked}})); !got.Go() {
		t.Errorf("got %+v", got)
	}
}
