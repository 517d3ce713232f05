package proof

import (
	"slices"
	"sync"
	"testing"

	"github.com/restack/restack/internal/mount"
	"github.com/restack/restack/store"
)

// starts holds the worlds that histories start from. Real passes make each
// one once, since that would otherwise be a large part of every history.
type starts struct {
	store *store.Store
	// empty holds what opening the store wrote.
	empty *world

	mu     sync.Mutex
	worlds map[startKey]*world
}

type startKey struct {
	layout   layout
	releases int
}

func newStarts(t *testing.T) *starts {
	t.Helper()
	const path = "memory:proof"
	mount.Add(path, memory{})
	key, err := store.NewKey()
	if err != nil {
		t.Fatal(err)
	}
	s := &starts{empty: newWorld(nil, 0), worlds: map[startKey]*world{}}
	if s.store, err = store.Open(s.empty.aside(nil), store.Options{Path: path, Key: key}); err != nil {
		t.Fatal(err)
	}
	// Histories share the store, so none may be the first to use a gate.
	if err = s.store.UseGates(s.empty.aside(nil)); err != nil {
		t.Fatal(err)
	}
	return s
}

// deployed returns a world in which so many releases have reached every resource. It must not be changed.
func (s *starts) deployed(l layout, releases int) *world {
	key := startKey{l, releases}
	s.mu.Lock()
	w := s.worlds[key]
	s.mu.Unlock()
	if w == nil {
		w = s.deploy(l, releases)
		s.mu.Lock()
		s.worlds[key] = w
		s.mu.Unlock()
	}
	return w
}

func (s *starts) deploy(l layout, releases int) *world {
	w := newWorld(s.store, 0)
	w.build(l, func(block) policy { return policy{} })
	w.copyState(s.empty)
	for release := range max(releases, 1) {
		for loc := range locations {
			w.publish(loc, traits{})
		}
		if release < releases {
			w.pass(command{})
		}
	}
	for _, r := range w.resources {
		w.record(r) // decoded now, since histories will share it
		w.control(r)
	}
	return w
}

// restore makes w a copy of a deployed world, as it stood at tick zero.
func (w *world) restore(from *world) {
	w.copyState(from)
	w.origin.newest = from.origin.newest
	for loc, uploads := range from.origin.uploads {
		for _, u := range uploads {
			w.origin.uploads[loc] = append(w.origin.uploads[loc], upload{content: u.content})
		}
		w.say(location(loc).String(), "is", w.origin.current(location(loc)).String())
	}
	for i, r := range w.resources {
		for _, op := range from.resources[i].operations {
			a := &attempt{token: op.token, request: &request{resource: r, revision: op.revision}}
			r.operations = append(r.operations, &operation{attempt: a, ended: true})
		}
		if r.runs = from.resources[i].runs; r.exists() {
			w.say(r.address, "runs", r.runs.String())
		}
	}
	if from.violation != nil {
		w.lines, w.violation = slices.Concat(w.lines, from.lines), from.violation
	}
}

func (w *world) copyState(from *world) {
	w.versions = from.versions
	for _, it := range from.items {
		e := *it.latest()
		e.tick, e.writer = 0, nil
		w.items = append(w.items, &item{it.name, []*edition{&e}})
	}
}
