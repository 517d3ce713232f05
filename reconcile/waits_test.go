package reconcile_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// uploadDuringUpdates deploys edition 0 of stack.a and publishes 1. Each of its next n updates then meets the next edition.
func uploadDuringUpdates(w *passtest.World, n int32, arguments ...string) {
	w.Config(block("a", arguments...))
	publish(w, "0", "a")
	w.Apply()
	var updates atomic.Int32
	w.AWS.SetHooks(nil, func(c awsfake.Call) error {
		if c.Action == "UpdateStack" && updates.Add(1) <= n {
			publish(w, fmt.Sprint(updates.Load()+1), "a")
		}
		return nil
	})
	publish(w, "1", "a")
}

func TestThreeUploadsInARowOnlyWait(t *testing.T) {
	for name, hold := range map[string]string{"no holds": "hold = []", "default holds": ""} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				uploadDuringUpdates(w, 3, hold)
				wantAgreement(w, reconcile.Pass{}, answers{"stack.a": {reconcile.Pending, "retry", ""}})
				wantNextTryWithin(w, 5*time.Minute)
				time.Sleep(4 * time.Minute)
				w.Apply()
				wantEditions(w, "a", "0", "1", "2", "3")
				time.Sleep(time.Minute)
				wantAllConverged(w)
				wantEditions(w, "a", "0", "1", "2", "3", "4")

				publish(w, "5", "a")
				w.Apply().Want("stack.a", converged, "update")
			})
		})
	}
}

func TestInputThatMovesAfterTheWaitIsHeld(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		uploadDuringUpdates(w, 100, "hold = []")
		w.Apply()
		for range 3 {
			time.Sleep(time.Hour)
			wantAgreement(w, reconcile.Pass{}, answers{"stack.a": {held, "hold", ""}})
			wantEditions(w, "a", "0", "1", "2", "3", "4")
		}
	})
}

func wantNextTryWithin(w *passtest.World, most time.Duration) {
	w.Helper()
	for command, results := range map[string][]reconcile.Result{"plan": w.Plan().All, "status": standings(w)} {
		if why := resultFor(results, "stack.a").Why; why == nil || !why.Until.After(time.Now()) || time.Until(why.Until) > most {
			w.Errorf("at %s %s says %+v, want a next try within %s", time.Now().UTC(), command, why, most)
		}
	}
}

// tabled is a template whose updates need a preview.
func tabled(edition, table string) string {
	return strings.Replace(topic(edition, ""), "Outputs:", "  "+table+": {Type: AWS::DynamoDB::Table}\nOutputs:", 1)
}

var denial = &awsfake.APIError{Status: 403, Code: "AccessDenied"}

// failPreview deploys stack.a, and has an update to the template held because the action fails from now on.
func failPreview(w *passtest.World, template, action string, err error) {
	w.Helper()
	w.Config(block("a"))
	w.Put("a.yaml", tabled("1", "Table"))
	w.Apply()
	w.AWS.SetHooks(func(c awsfake.Call) error {
		if c.Action == action {
			return err
		}
		return nil
	}, nil)
	w.Put("a.yaml", template)
	w.Apply().Want("stack.a", held, "update", "the preview failed")
}

func TestFailedPreviewIsMadeAgain(t *testing.T) {
	for name, c := range map[string]struct {
		action string
		err    error
	}{
		"denied":         {"CreateChangeSet", denial},
		"quota":          {"CreateChangeSet", &awsfake.APIError{Status: 400, Code: "LimitExceededException"}},
		"reading denied": {"DescribeChangeSet", denial},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				failPreview(w, tabled("2", "Table"), c.action, c.err)
				w.AWS.SetHooks(nil, nil)
				time.Sleep(5 * time.Minute)
				wantAllConverged(w)
				wantEditions(w, "a", "1", "2")
			})
		})
	}
}

func TestFailedPreviewsBackOff(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		failPreview(w, tabled("2", "Table"), "CreateChangeSet", denial)
		since := resultFor(standings(w), "stack.a").Since
		for _, minutes := range []time.Duration{5, 10, 20, 40, 60, 60} {
			time.Sleep(minutes*time.Minute - 30*time.Second)
			w.Apply()
			wantCalled(w, "CreateChangeSet")
			time.Sleep(30 * time.Second)
			r := w.Apply().Want("stack.a", held, "update")
			if wantCalled(w, "CreateChangeSet", "a"); !r.Since.Equal(since) {
				w.Errorf("it is held since %s, want %s", r.Since, since)
			}
		}
		wantAgreement(w, reconcile.Pass{}, answers{"stack.a": {held, "hold", ""}})
		w.Approve("stack.a")
		w.Apply().Want("stack.a", converged, "update")
	})
}

func TestPreviewThatAtLastFindsALossHoldsForGood(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		failPreview(w, tabled("2", "Renamed"), "CreateChangeSet", denial)
		w.AWS.SetHooks(nil, nil)
		time.Sleep(5 * time.Minute)
		w.Apply().Want("stack.a", held, "update", "remove Table")
		time.Sleep(24 * time.Hour)
		w.Apply().Want("stack.a", held, "update", "remove Table")
		wantCalled(w, "CreateChangeSet")
	})
}

// writtenByFastClock moves every time that the engine has stored for stack.a.
func writtenByFastClock(w *passtest.World, ahead time.Duration) {
	rec := w.Records("stack.a")[0]
	times := []*time.Time{&rec.ErrorSince}
	if f := rec.Failure; f != nil {
		times = append(times, &f.Time)
	}
	if h := rec.Hold; h != nil {
		times = append(times, &h.Time, &h.Previewed)
	}
	if waiting := rec.Waiting; waiting != nil {
		times = append(times, &waiting.Since, &waiting.Why.Until)
	}
	for i := range rec.History {
		times = append(times, &rec.History[i].Time)
	}
	for _, at := range times {
		if !at.IsZero() {
			*at = at.Add(ahead)
		}
	}
	lock, err := w.State().Lock(w.Context(), rec.Key)
	w.Must(err)
	defer lock.Release()
	w.Must(lock.Put(w.Context(), rec))
}

func failUpdate(w *passtest.World, times int) {
	w.Config(block("a"))
	publish(w, "1", "a")
	w.Apply()
	w.Put("a.yaml", topic("2", "boom"))
	for range times {
		time.Sleep(time.Hour)
		w.Apply().Want("stack.a", failed, store.Update)
	}
}

func TestTimeInTheFutureLengthensNoWait(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*passtest.World)
		wait    time.Duration
	}{
		"first failure":  {func(w *passtest.World) { failUpdate(w, 1) }, 5 * time.Minute},
		"second failure": {func(w *passtest.World) { failUpdate(w, 2) }, 30 * time.Minute},
		"moving inputs":  {func(w *passtest.World) { uploadDuringUpdates(w, 3); w.Apply() }, 5 * time.Minute},
		"failed preview": {func(w *passtest.World) {
			failPreview(w, tabled("2", "Table"), "CreateChangeSet", denial)
			w.AWS.SetHooks(nil, nil)
		}, 5 * time.Minute},
	} {
		for _, ahead := range []time.Duration{time.Hour, 365 * 24 * time.Hour} {
			t.Run(fmt.Sprint(name, "/", ahead), func(t *testing.T) {
				passtest.Run(t, func(w *passtest.World) {
					c.arrange(w)
					writtenByFastClock(w, ahead)
					if why := resultFor(standings(w), "stack.a").Why; why != nil && time.Until(why.Until) > c.wait {
						w.Errorf("status puts the next try at %s", why.Until)
					}
					time.Sleep(c.wait)
					w.Apply()
					w.Writes("UpdateStack")
				})
			})
		}
	}
}

func TestTimeInTheFutureGivesNoFourthTry(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		failUpdate(w, 3)
		writtenByFastClock(w, 365*24*time.Hour)
		w.Apply().Want("stack.a", failed, store.Update, "not tried again")
		w.Writes()
	})
}
