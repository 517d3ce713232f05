package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/store"
)

// A person pauses and resumes a stack while processes run.
var _ = register(func(w *world) feature {
	if w.oneIn(2) {
		return feature{}
	}
	s := pick(w, w.stacks...)
	var paused timeline
	paused.set("false")
	setPaused := func(on bool) {
		// While the control is being written, a process may see either value.
		paused.set("false")
		w.failOn(w.records.Steer(w.t.Context(), s.key(), func(c *store.Control) { c.Paused = on }))
		paused.set(strconv.FormatBool(on))
		w.logf("%s is paused: %t", s.name, on)
	}
	return feature{
		moves:           []move{{2, func() { setPaused(paused.now() == "false") }}},
		removeObstacles: func() { setPaused(false) },
		sending: func(call awsfake.Call) {
			if call.Stack != s.name || call.Token == "" {
				return
			}
			// The control is read just before the journal is written, which takes a moment if the state is remote.
			if rec, err := w.records.Get(w.t.Context(), s.key()); err == nil && rec.Pending != nil &&
				!slices.Contains(paused.between(rec.Pending.Started.Add(-time.Minute), rec.Pending.Started), "false") {
				w.failf("%s was started while %s was paused", call.Token, s.name)
			}
		},
	}
})
