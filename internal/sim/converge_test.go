package sim

import (
	"time"

	"github.com/restack/restack/store"
)

// longestRetryWait is the longest that a failed revision waits for its next try.
const longestRetryWait = 31 * time.Minute

// convergeAndCheck ends the trouble, and demands that all converges and then stands still.
func (w *world) convergeAndCheck() {
	w.running.Wait()
	w.logf("the trouble ends")
	for _, f := range w.features {
		if f.removeObstacles != nil {
			f.removeObstacles()
		}
	}
	w.aws.Wait()
	if !w.converge() {
		w.failf("the stacks do not converge")
		return
	}
	w.checkIdlePass()
	for _, rec := range w.snapshot() {
		// Nothing is sent for an orphan, so its journal waits until it is pruned or configured again.
		if rec.Pending != nil && !rec.Orphaned {
			w.failf("%s still has %s in its journal", rec.Address, rec.Pending.Token)
		}
	}
	for _, f := range w.features {
		if f.check != nil {
			f.check()
		}
	}
}

// converge allows a second pass only if the first met a failure: one left in the journal waits from when it is recorded.
func (w *world) converge() bool {
	time.Sleep(longestRetryWait)
	if w.runApproving(launch{}).converged() {
		return true
	}
	var failed bool
	var givenUp []string
	for _, rec := range w.snapshot() {
		if rec.Failure != nil {
			if failed = true; rec.Failure.Count > 2 {
				givenUp = append(givenUp, rec.Address)
			}
		}
	}
	if givenUp != nil {
		w.runApproving(launch{only: givenUp, force: true})
	}
	time.Sleep(longestRetryWait)
	return failed && w.runApproving(launch{}).converged()
}

func (w *world) checkIdlePass() {
	for _, s := range w.stacks {
		w.publish(s, s.editions.now())
	}
	before := len(w.aws.Calls())
	if !w.run(launch{}).converged() {
		w.failf("a further pass does not converge")
	}
	for _, call := range w.aws.Calls()[before:] {
		// The same bytes were uploaded again, so the hints may be new.
		if call.IsWrite() && call.Key != "sim/cache" {
			w.failf("a further pass called %s on %s%s", call.Action, call.Stack, call.Key)
		}
	}
}

func (w *world) snapshot() map[store.Key]*store.Record {
	snapshot, err := w.records.Snapshot(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	for key, err := range snapshot.Damaged {
		w.failf("%s: %v", key, err)
	}
	return snapshot.Records
}
