package proof

import (
	"slices"

	"github.com/restack/restack/store"
)

// The moves in this file are what people and their pipelines ask of restack.

// maxProcesses bounds the passes that run at once.
const maxProcesses = 3

func (w *world) launch(c command) bool {
	if len(w.processes) >= maxProcesses {
		return false
	}
	w.start(c)
	return true
}

func apply(w *world, _ *call) bool { return w.launch(command{wait: w.oneIn(4)}) }

func narrow(w *world, _ *call) bool {
	r := pick(w, w.resources)
	return w.launch(command{address: pick(w, []string{r.address, kindName + "." + r.name}), wait: w.oneIn(4)})
}

func hook(w *world, _ *call) bool {
	return w.launch(command{changed: []location{w.followedBy(pick(w, w.resources))}, wait: true})
}

func force(w *world, _ *call) bool {
	return w.launch(command{force: true, address: pick(w, []string{"", pick(w, w.resources).address})})
}

// rollback, half the time, runs to its end while the call waits.
func rollback(w *world, c *call) bool {
	r := w.subject(c)
	if !w.launch(command{rollback: true, address: r.address}) {
		return false
	}
	if c != nil && w.oneIn(2) {
		w.stall(c)
	}
	return true
}

// subject picks a resource, most often one that the call is about or depends on.
func (w *world) subject(c *call) *resource {
	i := slices.IndexFunc(w.resources, func(r *resource) bool { return c != nil && r.address == c.name })
	if i < 0 || w.oneIn(4) {
		return pick(w, w.resources)
	}
	if r := w.resources[i]; r.ancestors == nil || w.oneIn(2) {
		return r
	}
	return pick(w, w.resources[i].ancestors)
}

func watch(w *world, _ *call) bool {
	if w.watcher == nil {
		w.watcher = &daemon{}
	}
	return w.launch(command{daemon: w.watcher})
}

// rivalConfig is a pipeline that applies another config than the daemon has.
func rivalConfig(w *world, _ *call) bool {
	if w.watcher == nil || !w.launch(command{setting: "rival", wait: w.oneIn(2)}) {
		return false
	}
	if w.rivalBegan == 0 {
		w.rivalBegan = w.tick
	}
	return true
}

// retire has the daemon reload during a pass.
func retire(w *world, c *call) bool {
	if c == nil || c.process.daemon == nil || c.process.retired {
		return false
	}
	w.say(c.process.name, "is retired")
	c.process.retired, w.watcher = true, &daemon{}
	return true
}

func pauseOrResume(w *world, c *call) bool {
	r := w.subject(c)
	w.setPaused(r, !w.control(r).Paused)
	return true
}

func (w *world) setPaused(r *resource, paused bool) {
	if paused {
		w.say("pause", r.address)
	} else {
		w.say("resume", r.address)
	}
	w.steer(r, func(c *store.Control) { c.Paused = paused })
}

// approval is a person's leave to send one revision to a stack that has had so many operations.
type approval struct {
	revision revision
	stamp    int
}

func approveOne(w *world, _ *call) bool {
	r := pick(w, w.resources)
	return (r.hold != nil || r == w.churned) && w.approve(r)
}

func (w *world) approve(r *resource) bool {
	h := w.record(r).Hold
	if h == nil {
		return false
	}
	given := store.Approval{Digest: h.Revision.Digest, Stamp: h.Stamp}
	if w.control(r).Approval == given {
		return false
	}
	w.judgeHold(r, h)
	rev := parseRevision(&h.Revision)
	w.say("approve", rev.String(), "for", r.address)
	r.approvals = append(r.approvals, approval{rev, len(r.operations)})
	w.steer(r, func(c *store.Control) { c.Approval = given })
	return true
}
