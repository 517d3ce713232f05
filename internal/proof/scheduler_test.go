package proof

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"
)

// verb is a sort of call to the store or the cloud.
type verb string

const (
	verbGet     verb = "get"
	verbList    verb = "list"
	verbPut     verb = "put"
	verbLock    verb = "lock"
	verbRenew   verb = "renew"
	verbUnlock  verb = "unlock"
	verbObserve verb = "observe"
	verbPreview verb = "preview"
	verbPrepare verb = "prepare"
	verbRun     verb = "run"
	verbCheck   verb = "check"
	verbSend    verb = "send"
	verbAwait   verb = "await"
)

// fault is what becomes of a call.
type fault string

const (
	noFault     fault = ""
	killed      fault = "killed"
	unreachable fault = "does not get through"
	replyLost   fault = "loses its reply"
	throttled   fault = "is throttled"
	denied      fault = "is denied"
	delayed     fault = "times out, and is still on its way"
)

var errFault = errors.New("the call failed")

// call is a goroutine that waits for its turn.
type call struct {
	process *process
	verb    verb
	name    string
	wake    chan fault
	fault   fault
	// stalled lets every other call go first.
	stalled bool
	// twins made the same call in the same step. Nothing tells them apart, so they go together.
	twins []*call
}

func (c *call) String() string { return c.process.name + " " + string(c.verb) + " " + c.name }

func compareCalls(a, b *call) int {
	return cmp.Or(strings.Compare(a.process.name, b.process.name), cmp.Compare(a.verb, b.verb), strings.Compare(a.name, b.name))
}

// scheduler lets one call go at a time. A goroutine may touch the world only
// between its turn and its return to the engine, which may wake others.
type scheduler struct {
	// tick counts steps. It is the model's clock.
	tick   int
	parked []*call
	// arrivals holds the calls made since the last step, in no fixed order.
	mu       sync.Mutex
	arrivals []*call
}

// park waits for the call's turn. If the process is killed, the caller must leave the world alone.
func (p *process) park(v verb, name string) fault {
	if p.unscheduled {
		return noFault
	}
	if p.dead {
		return killed
	}
	c := &call{process: p, verb: v, name: name, wake: make(chan fault, 1)}
	p.mu.Lock()
	p.arrivals = append(p.arrivals, c)
	p.mu.Unlock()
	return <-c.wake
}

// call has its effect in its turn, unless a fault prevents that.
func (p *process) call(v verb, name string, effect func() error) error {
	switch p.park(v, name) {
	case noFault:
		return effect()
	case replyLost:
		_ = effect() // the caller never hears
	}
	return errFault
}

// collect waits until every goroutine is blocked, and queues their calls in a fixed order.
func (w *world) collect() {
	synctest.Wait()
	slices.SortFunc(w.arrivals, compareCalls)
	var last *call
	for _, c := range w.arrivals {
		if last != nil && compareCalls(last, c) == 0 {
			last.twins = append(last.twins, c)
		} else {
			last, w.parked = c, append(w.parked, c)
		}
	}
	w.arrivals = w.arrivals[:0]
	w.reap()
	w.tick++
}

// next picks a call, or returns nil if none waits.
func (w *world) next() *call {
	if len(w.parked) == 0 {
		return nil
	}
	start := w.rand.IntN(len(w.parked))
	for i := range w.parked {
		if c := w.parked[(start+i)%len(w.parked)]; !c.stalled {
			return c
		}
	}
	return w.parked[start]
}

func (w *world) release(c *call) {
	if w.showCalls {
		w.say("   ", c.String())
	}
	w.parked = slices.DeleteFunc(w.parked, func(other *call) bool { return other == c })
	c.wake <- c.fault
	for _, twin := range c.twins {
		synctest.Wait()
		twin.wake <- c.fault
	}
}

// maxTicks is many times what the longest history takes.
const maxTicks = 20_000

// run goes on until every process has ended and the moves are used up, or a rule is broken.
func (w *world) run(moves int) {
	for w.collect(); w.violation == nil && (moves > 0 || len(w.processes) > 0); w.collect() {
		c := w.next()
		switch {
		case w.tick > maxTicks:
			w.fail("ends", w.processes[0].name+" does not end")
		case moves > 0 && w.wantsMove(c):
			w.move(c)
			moves--
		case c != nil:
			w.release(c)
		default:
			time.Sleep(leaseLife / 2) // all are waiting for a timer
		}
	}
	for _, p := range w.processes {
		w.kill(p)
	}
	w.collect()
}
