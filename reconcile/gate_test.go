package reconcile_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Simulated time starts at midnight on a Saturday.
const (
	waiting  = reconcile.Waiting
	mondays  = "window \"w\" { open = [\"Mon 09:00-16:00\"] }\n"
	calendar = "window \"w\" { calendar = \"arn:aws:ssm:us-east-1:123456789012:document/freeze\" }\n"
	gated    = "window = window.w"
)

var monday = time.Date(2000, 1, 3, 9, 0, 0, 0, time.UTC)

func TestWindowGovernsAllButARollback(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a"))
		release(w, "a", "1", "2")
		w.Config(mondays + block("a", gated))
		w.Apply().Want("stack.a", converged, "none")
		publish(w, "3", "a")
		wantAgreement(w, reconcile.Pass{}, answers{"stack.a": {waiting, "window", ""}})
		if r := w.Force().Want("stack.a", waiting, "update"); !r.Why.Until.Equal(monday) {
			w.Fatalf("it waits until %s", r.Why.Until)
		}
		w.Rollback("stack.a").Want("stack.a", converged, "update")
		publish(w, "4", "a")
		w.Apply().Want("stack.a", waiting, "update")
		time.Sleep(time.Until(monday))
		if r := resultFor(standings(w), "stack.a"); r.Status != reconcile.Pending {
			w.Fatalf("once it is open, status says %s", r.Status)
		}
		w.Apply().Want("stack.a", converged, "update")
		wantEditions(w, "a", "1", "2", "1", "4")
	})
}

func TestWaitingKeepsBackOnlyWhatIsShared(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		dependants := block("own", uses("a")) + "stack \"same\" {\n template = \"s3://src/a.yaml\"\n depends_on = [stack.a]\n}\n"
		w.Config(mondays + block("a", gated) + dependants)
		publish(w, "1", "a", "own")
		behind := answer{blocked, "dependency", "stack.a"}
		wantAgreement(w, reconcile.Pass{}, answers{"stack.a": {waiting, "window", ""}, "stack.own": behind, "stack.same": behind})
		w.Config(block("a") + dependants)
		w.Apply()
		w.Config(mondays + block("a", gated) + dependants)
		publish(w, "2", "a")
		publish(w, "its own", "own")
		wantAgreement(w, reconcile.Pass{}, answers{"stack.a": {waiting, "window", ""}, "stack.own": {status: converged}, "stack.same": behind})
		wantEditions(w, "own", "1", "its own")
	})
}

func TestGateThatShutsStopsAWriteUpToItsSend(t *testing.T) {
	shutters := map[string]func(*passtest.World){
		"calendar": func(w *passtest.World) { w.AWS.SetCalendar("freeze", monday) },
		"pause --all": func(w *passtest.World) {
			w.Must(w.State().Steer(w.Context(), store.Everything(), func(c *store.Control) { c.Paused = true }))
		},
	}
	for name, shut := range shutters {
		for when, at := range moments {
			t.Run(name+" "+when, func(t *testing.T) {
				passtest.Run(t, func(w *passtest.World) {
					w.AWS.SetCalendar("freeze", time.Time{})
					w.Config(calendar + block("b", gated))
					release(w, "b", "1")
					if w.Apply(); len(called(w, "GetCalendarState")) > 0 {
						w.Fatal("an idle pass read the calendar")
					}
					publish(w, "2", "b")
					applyWithRival(w, at, time.Second, func() { shut(w) })
					wantEditions(w, "b", "1")
				})
			})
		}
	}
}

func TestCalendarThatCannotBeReadIsShut(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(calendar + block("a", gated))
		publish(w, "1", "a")
		w.Apply().Want("stack.a", waiting, "create", "does not exist")
		if r := resultFor(standings(w), "stack.a"); r.Status != waiting || r.Err == nil {
			w.Fatalf("status says %s, %v", r.Status, r.Err)
		}
		w.AWS.SetCalendar("freeze", monday)
		w.Apply().Want("stack.a", waiting, "create", "closed until 2000-01-03T09:00:00Z")
		w.Writes()
	})
}

func TestRequestThatWasNotSentWaitsForTheWindow(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		token := unsent["UpdateStack"](w)
		w.Config(mondays + block("a", gated))
		wantAgreement(w, reconcile.Pass{}, answers{"stack.a": {waiting, "window", ""}})
		time.Sleep(time.Until(monday))
		w.Apply().Want("stack.a", converged, "update")
		if sent := sentTokens(w, "UpdateStack"); len(sent) != 1 || sent[0] != token {
			w.Fatalf("it sent %v, and the stored request was %s", sent, token)
		}
	})
}

// policy refuses a template that says bad. It keeps its input, and counts its runs.
const policy = `check = ["sh", "-c", "cat > input; echo >> runs; path=$(sed 's/.*\"new_template\":\"\\([^\"]*\\)\",\"nested.*/\\1/' input); ! grep bad $path"]`

func wantRuns(w *passtest.World, want int) {
	w.Helper()
	if runs, _ := os.ReadFile(filepath.Join(w.Dir, "runs")); len(runs) != want {
		w.Fatalf("the check has run %d times, want %d", len(runs), want)
	}
}

func TestFailedCheckHoldsAndRunsAgainWithBackoff(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a", policy))
		release(w, "a", "1", "2")
		w.Apply()
		wantRuns(w, 2)
		publish(w, "bad", "a")
		w.Plan().Want("stack.a", reconcile.Pending, "update")
		w.Apply().Want("stack.a", held, "update", `Edition: "bad"`, "sh exited with 1")
		w.Approve("stack.a")
		wantAgreement(w, reconcile.Pass{}, answers{"stack.a": {held, "check", ""}})
		wantRuns(w, 3)
		for _, step := range []struct {
			wait time.Duration
			runs int
		}{{5 * time.Minute, 4}, {9 * time.Minute, 4}, {time.Minute, 5}} {
			time.Sleep(step.wait)
			w.Apply().Want("stack.a", held, "update")
			wantRuns(w, step.runs)
		}
		w.Force().Want("stack.a", held, "update")
		w.Rollback("stack.a").Want("stack.a", converged, "update")
		wantRuns(w, 6)
		release(w, "a", "3")
		wantEditions(w, "a", "1", "2", "1", "3")
	})
}

func TestCheckReadsBothTemplatesAndNoSecret(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "a", Template: topic("theirs", "")}))
		w.Put("a.yaml", strings.Replace(topic("ours", ""), "Default: x", "NoEcho: true", 1))
		w.Config(block("a", `parameters = { In = "open-sesame" }`, `check = ["sh", "-c", "cat > input; cat $(grep -o '/[^\"]*restack-check[^\"]*' input) > seen"]`))
		w.Apply().Want("stack.a", converged, "update")
		input, _ := os.ReadFile(filepath.Join(w.Dir, "input"))
		seen, _ := os.ReadFile(filepath.Join(w.Dir, "seen"))
		var got struct{ Address, Action string }
		if w.Must(json.Unmarshal(input, &got)); got.Address != "stack.a" || got.Action != "update" || strings.Contains(string(input), "open-sesame") {
			w.Fatalf("the check read %s", input)
		}
		if before, after, _ := strings.Cut(string(seen), `"ours"`); !strings.Contains(before, `"theirs"`) || after == "" {
			w.Fatalf("its templates are\n%s", seen)
		}
	})
}
