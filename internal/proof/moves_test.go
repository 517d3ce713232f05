package proof

import (
	"slices"
	"time"
)

// move is something that happens to the world between two calls.
type move struct {
	name   string
	weight int
	// rarity is how many histories there are for each that has the move. Those
	// that have few sorts of move go deeper into each.
	rarity int
	// make is given the call that would go next, or nil. It reports false if the move cannot be made now.
	make func(*world, *call) bool
}

var allMoves = []move{
	{"publish", 5, 1, publish},
	{"apply", 6, 1, apply},
	{"withdraw", 4, 2, withdraw},
	{"churn", 10, 16, churn},
	{"narrow", 5, 2, narrow},
	{"hook", 4, 3, hook},
	{"force", 2, 4, force},
	{"rollback", 5, 4, rollback},
	{"daemon", 6, 4, watch},
	{"rival config", 8, 1, rivalConfig},
	{"retire", 10, 2, retire},
	{"pause", 4, 3, pauseOrResume},
	{"approve", 8, 1, approveOne},
	{"time", 3, 2, passTime},
	{"operation ends", 6, 2, endOperation},
	{"mishap", 20, 4, mishap},
	{"crash", 5, 2, crash},
	{"overtake", 5, 2, overtake},
	{"lose lease", 5, 3, loseLease},
	{"failed call", 3, 3, failCall},
	{"failed send", 60, 2, failSend},
	{"failed preview", 40, 2, failPreview},
	{"late arrival", 15, 1, arriveLate},
}

// drawMoves chooses the history's moves, and returns how many releases it needs to have been deployed.
func (w *world) drawMoves() (releases int) {
	for _, m := range allMoves {
		if w.oneIn(m.rarity) {
			w.moves = append(w.moves, m)
		}
	}
	w.pace = 8 << w.rand.IntN(4)
	switch {
	case slices.ContainsFunc(w.moves, func(m move) bool { return m.name == "rollback" }):
		return 2
	case w.oneIn(6):
		return 0
	}
	return 1
}

// wantsMove favours the calls round a send, where most can go wrong.
func (w *world) wantsMove(c *call) bool {
	if c == nil {
		return len(w.processes) == 0 || w.oneIn(2)
	}
	switch c.verb {
	case verbSend:
		return w.oneIn(2)
	case verbPreview, verbPrepare, verbCheck, verbAwait:
		return w.oneIn(1 + w.pace/8)
	}
	return w.oneIn(3 * w.pace)
}

func (w *world) move(c *call) {
	total := 0
	for _, m := range w.moves {
		total += m.weight
	}
	for {
		i, n := 0, w.rand.IntN(total)
		for ; n >= w.moves[i].weight; i++ {
			n -= w.moves[i].weight
		}
		if w.moves[i].make(w, c) {
			w.drawn["move: "+w.moves[i].name]++
			return
		}
	}
}

func (w *world) followedBy(r *resource) location {
	if r.follows[app] && (!r.follows[lib] || w.oneIn(2)) {
		return app
	}
	return lib
}

func publish(w *world, _ *call) bool {
	r := pick(w, w.resources)
	t := traits{replaces: r.hold != nil && w.oneIn(2)}
	if w.oneIn(4) || r.maxFailures > 0 && w.oneIn(3) {
		t.breaks = r.name
	}
	w.publish(w.followedBy(r), t)
	return true
}

func withdraw(w *world, _ *call) bool {
	loc := w.followedBy(pick(w, w.resources))
	uploads := w.origin.uploads[loc]
	if len(uploads) < 2 {
		return false
	}
	w.upload(loc, uploads[len(uploads)-2].content, " again")
	return true
}

// churn has an upload overtake each of a resource's next few operations.
func churn(w *world, _ *call) bool {
	if w.churned != nil {
		return false
	}
	w.churned, w.churn = pick(w, w.resources), 3+w.rand.IntN(2)
	return true
}

func passTime(w *world, _ *call) bool {
	w.sleep(pick(w, []time.Duration{time.Minute, 6 * time.Minute, 31 * time.Minute}))
	return true
}

func (w *world) sleep(d time.Duration) {
	w.say(d.String(), "pass")
	time.Sleep(d)
}

func endOperation(w *world, _ *call) bool {
	r := pick(w, w.resources)
	busy := r.busy()
	w.finish(r)
	return busy
}
