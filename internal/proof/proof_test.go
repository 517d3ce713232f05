package proof

import (
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const defaultSeeds = 500

func TestMain(m *testing.M) {
	// Histories leave much garbage and keep little.
	debug.SetGCPercent(1600)
	os.Exit(m.Run())
}

func TestHistories(t *testing.T) {
	s := newStarts(t)
	if seed := setting(t, "RESTACK_PROOF_SEED", 0); seed > 0 {
		h := s.history(t, seed, os.Getenv("RESTACK_PROOF_CALLS") != "")
		if t.Logf("seed %d:\n%s", seed, h); h.violation != nil {
			t.Fail()
		}
		return
	}
	seeds, began := setting(t, "RESTACK_PROOF_SEEDS", defaultSeeds), time.Now()
	found := s.explore(t, seeds)
	t.Logf("%d histories in %s on %d cores", seeds, time.Since(began).Round(time.Millisecond), runtime.GOMAXPROCS(0))
	for _, rule := range slices.Sorted(maps.Keys(found.broken)) {
		b := found.broken[rule]
		t.Errorf("%d histories break the rule %q. The shortest:\n%s\nRepeat it with: make proof RESTACK_PROOF_SEED=%d", b.count, rule, b.shortest, b.seed)
	}
	if seeds >= defaultSeeds {
		t.Run("everything is drawn", found.checkDrawn)
	}
}

func (f *findings) checkDrawn(t *testing.T) {
	names := []string{"paused", "superseded", "dependency", "window", "max_failures", "retry", "check", "hold", "not_named"}
	for _, m := range allMoves {
		names = append(names, "move: "+m.name)
	}
	for _, name := range names {
		if f.drawn[name] == 0 {
			t.Errorf("no history has %q", name)
		}
	}
	t.Log(f.drawn)
}

func TestASeedAlwaysGivesTheSameHistory(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	want := map[uint64]history{}
	for _, cores := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(cores)
		s := newStarts(t)
		for i := range setting(t, "RESTACK_PROOF_SEEDS", defaultSeeds) / 5 {
			seed := i + 1
			got := s.history(t, seed, true)
			if first, ran := want[seed]; !ran {
				want[seed] = got
			} else if !slices.Equal(first.lines, got.lines) {
				t.Fatalf("seed %d on one core:\n%s\nand on %d:\n%s", seed, first, cores, got)
			}
		}
	}
}

func setting(t *testing.T, name string, otherwise uint64) uint64 {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n == 0 {
		t.Fatalf("%s is %q, and must be a number from 1 up", name, text)
	}
	return n
}

func (s *starts) history(t *testing.T, seed uint64, showCalls bool) (h history) {
	synctest.Test(t, func(*testing.T) { h = s.play(seed, showCalls) })
	return h
}

// findings sums up many histories.
type findings struct {
	mu     sync.Mutex
	drawn  map[string]int
	broken map[string]breach
}

// breach is how one rule was broken.
type breach struct {
	count    int
	seed     uint64
	shortest history
}

// explore runs so many seeds, from RESTACK_PROOF_FIRST up, on all cores.
func (s *starts) explore(t *testing.T, seeds uint64) *findings {
	found := &findings{drawn: map[string]int{}, broken: map[string]breach{}}
	var taken atomic.Uint64
	taken.Store(setting(t, "RESTACK_PROOF_FIRST", 1) - 1)
	last := taken.Load() + seeds
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := taken.Add(1); seed <= last; seed = taken.Add(1) {
				h := s.history(t, seed, false)
				if found.add(seed, h) {
					t.Logf("seed %d breaks the rule %q", seed, h.violation.rule)
				}
			}
		})
	}
	workers.Wait()
	return found
}

// add reports whether the history is among the first few to break its rule.
func (f *findings) add(seed uint64, h history) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, n := range h.drawn {
		f.drawn[name] += n
	}
	if h.violation == nil {
		return false
	}
	b := f.broken[h.violation.rule]
	longer := len(h.lines) - len(b.shortest.lines)
	if b.count++; b.count == 1 || longer < 0 || longer == 0 && seed < b.seed {
		b.seed, b.shortest = seed, h
	}
	f.broken[h.violation.rule] = b
	return b.count <= 5
}
