package reconcile_test

import (
	"maps"
	"regexp"
	"slices"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// answer is what a command says of one resource. The reason is empty if it has no Why.
type answer struct {
	status     reconcile.Status
	reason, on string
}

type answers map[string]answer

func answerOf(r reconcile.Result) answer {
	if r.Why == nil {
		return answer{status: r.Status}
	}
	return answer{r.Status, r.Why.Reason, r.Why.On}
}

// resultFor returns the zero result if there is none.
func resultFor(results []reconcile.Result, address string) reconcile.Result {
	if i := slices.IndexFunc(results, func(r reconcile.Result) bool { return r.Address == address }); i >= 0 {
		return results[i]
	}
	return reconcile.Result{}
}

// check compares what a resource waits on only where that is given.
func (want answers) check(w *passtest.World, command string, results []reconcile.Result) {
	w.Helper()
	for _, address := range slices.Sorted(maps.Keys(want)) {
		r := resultFor(results, address)
		got := answerOf(r)
		if want[address].on == "" {
			got.on = ""
		}
		if got != want[address] || r.Why != nil && r.Why.Text == "" {
			w.Errorf("%s says that %s is %v, want %v; why %+v, notes %q, error %v", command, address, got, want[address], r.Why, r.Notes, r.Err)
		}
	}
}

// standings is what the status command prints.
func standings(w *passtest.World) (results []reconcile.Result) {
	w.Helper()
	snapshot, err := w.State().Snapshot(w.Context())
	w.Must(err)
	for _, rec := range snapshot.Records {
		results = append(results, reconcile.Standing(snapshot, rec))
	}
	return results
}

func recordVersions(w *passtest.World) map[store.Key]string {
	versions := map[store.Key]string{}
	for _, rec := range w.Records() {
		versions[rec.Key] = rec.Version()
	}
	return versions
}

// wantAgreement runs the pass, and checks that it, status, a plan and the same pass again
// all give these answers, and that the second pass writes nothing.
func wantAgreement(w *passtest.World, pass reconcile.Pass, want answers) {
	w.Helper()
	want.check(w, "apply", w.Pass(apply, pass).All)
	want.check(w, "status", standings(w))
	versions := recordVersions(w)
	want.check(w, "plan", w.Pass((*reconcile.Engine).Plan, pass).All)
	want.check(w, "a second apply", w.Pass(apply, pass).All)
	if w.Writes(); !maps.Equal(recordVersions(w), versions) {
		w.Error("an idle pass wrote a record")
	}
}

// wantAllConverged runs a bare apply, after which nothing may be left to do.
func wantAllConverged(w *passtest.World) {
	w.Helper()
	want := answers{}
	for _, r := range w.Apply().All {
		if r.Status != converged {
			w.Fatalf("%s is %s; why %+v, notes %q, error %v", r.Address, r.Status, r.Why, r.Notes, r.Err)
		}
		if !r.Source {
			want[r.Address] = answer{status: converged}
		}
	}
	want.check(w, "status", standings(w))
	versions := recordVersions(w)
	want.check(w, "a second apply", w.Apply().All)
	if w.Writes(); !maps.Equal(recordVersions(w), versions) {
		w.Error("an idle pass wrote a record")
	}
}

func byAddress(addresses ...string) reconcile.Pass { return reconcile.Pass{Addresses: addresses} }

// wantEditions checks the edition of each operation that a stack has ever had, or "deleted".
func wantEditions(w *passtest.World, name string, want ...string) {
	w.Helper()
	var got []string
	for _, op := range w.AWS.Operations(name) {
		if op.Kind == "DELETE_STACK" {
			got = append(got, "deleted")
		} else if match := editionProperty.FindStringSubmatch(op.Template); match != nil {
			got = append(got, match[1])
		}
	}
	if !slices.Equal(got, want) {
		w.Fatalf("%s has been sent %q, want %q", name, got, want)
	}
}

var editionProperty = regexp.MustCompile(`Edition: "(.*?)"`)
