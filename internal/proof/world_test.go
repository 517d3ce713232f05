package proof

import (
	"math/rand/v2"
	"strings"

	"github.com/restack/restack/store"
)

// world is all that one history is made of.
type world struct {
	scheduler
	rand      *rand.Rand
	store     *store.Store
	origin    origin
	resources []*resource

	items    []*item
	versions int
	locks    map[string]*lease

	processes []*process
	started   int
	requests  []*request
	tokens    []string
	// jobs holds the request that each token was first run with.
	jobs map[string]*request

	// moves are those that this history draws from, and pace the calls between two of them.
	moves []move
	pace  int
	// watcher is the daemon, if there is one. rivalBegan is the tick of the other config's first pass.
	watcher    *daemon
	rivalBegan int
	// churn is how many more of churned's operations an upload will overtake.
	churn   int
	churned *resource
	// mishaps counts the operations that failed on good content.
	mishaps int
	// lastChange is the last tick at which anything that a revision is made from may have moved.
	lastChange int

	showCalls bool
	history
}

// history is what is left of a world.
type history struct {
	lines     []string
	violation *violation
	// drawn counts the moves made and the reasons given, by name.
	drawn map[string]int
}

// violation is a broken rule.
type violation struct{ rule, text string }

func newWorld(state *store.Store, seed uint64) *world {
	return &world{
		rand: rand.New(rand.NewPCG(seed, 0x9e3779b97f4a7c15)), store: state,
		origin: origin{traits: map[content]traits{}}, locks: map[string]*lease{}, jobs: map[string]*request{},
		history: history{drawn: map[string]int{}},
	}
}

// play runs one history. It must be called in a synctest bubble.
func (s *starts) play(seed uint64, showCalls bool) history {
	w := newWorld(s.store, seed)
	w.showCalls = showCalls
	l := w.drawLayout()
	w.build(l, w.drawPolicy)
	for _, r := range w.resources {
		w.say(r.describe())
	}
	w.restore(s.deployed(l, w.drawMoves()))
	w.collect()
	publish(w, nil)
	w.run(4 + w.rand.IntN(6))
	w.settle()
	return w.history
}

func (w *world) say(words ...string) {
	if w.violation == nil {
		w.lines = append(w.lines, strings.Join(words, " "))
	}
}

// fail ends the history. Only the first broken rule counts.
func (w *world) fail(rule, text string) {
	if w.violation == nil {
		w.say("BROKEN", rule+":", text)
		w.violation = &violation{rule, text}
	}
}

func (h history) String() string { return "  " + strings.Join(h.lines, "\n  ") }

func (w *world) oneIn(n int) bool { return w.rand.IntN(n) == 0 }

func pick[T any](w *world, from []T) T {
	return from[w.rand.IntN(len(from))]
}
