package sim

import (
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"
)

func TestSeeds(t *testing.T) {
	eachSeed(t, func(w *world) {
		for _, s := range w.stacks {
			if w.oneIn(6) {
				w.publish(s, failing)
			}
		}
		w.start(w.randomLaunch())
		for range 10 + w.random.IntN(25) {
			w.sleepRandomly()
			w.move()
		}
	})
}

func seedRange(t *testing.T) (first, last uint64) {
	if one := setting(t, "RESTACK_SIM_SEED", 0); one != 0 {
		return one, one
	}
	return 1, setting(t, "RESTACK_SIM_SEEDS", 25)
}

func eachSeed(t *testing.T, play func(*world)) {
	first, last := seedRange(t)
	for seed := first; seed <= last; seed++ {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			simulate(t, seed, states[seed%uint64(len(states))], play)
		})
	}
}

// TestCrashAtEveryCall also counts operations, which only a run without faults allows.
func TestCrashAtEveryCall(t *testing.T) {
	stride := int(setting(t, "RESTACK_SIM_STRIDE", 11)) // its cost is the square of the calls
	for _, state := range states {
		for _, operations := range []int{1, 2} {
			for _, after := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/operation=%d/after=%t", state.name, operations, after), func(t *testing.T) {
					t.Parallel()
					call := 1
					for crashOnce(t, state, operations, launch{crashAt: call, crashAfterEffect: after}) {
						call += stride
					}
					if call <= 4*stride {
						t.Errorf("the pass made fewer than %d calls", call)
					}
				})
			}
		}
	}
}

// crashOnce crashes the first or second operation of the stacks, and reports whether the pass got that far.
func crashOnce(t *testing.T, state stateKind, operations int, how launch) (crashed bool) {
	simulate(t, 1, state, func(w *world) {
		w.aws.SetOperationTime(2 * time.Second)
		if operations == 2 {
			w.run(launch{})
			for _, s := range w.stacks {
				w.publish(s, "B")
			}
		}
		crashed = w.run(how).crashed.Load()
		if w.sleepRandomly(); !w.records.Local() {
			time.Sleep(32 * time.Second) // for the lease to lapse
		}
		w.run(launch{})
		for _, s := range w.stacks {
			if got := len(w.aws.Operations(s.name)); got != operations {
				w.failf("%s had %d operations, want %d", s.name, got, operations)
			}
		}
	})
	return crashed
}

func setting(t *testing.T, name string, fallback uint64) uint64 {
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n == 0 {
		t.Fatalf("%s is %q\nSet it to a number from 1 up", name, text)
	}
	return n
}
