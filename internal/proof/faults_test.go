package proof

import "slices"

// crash frees the process's locks at once, as with a state file, or leaves them to lapse, as in S3.
func crash(w *world, c *call) bool {
	if c == nil {
		return false
	}
	p := c.process
	w.say(p.name, "is killed before", string(c.verb), c.name)
	if w.oneIn(2) {
		for name, l := range p.leases {
			if !l.lost {
				l.lost = true
				delete(w.locks, name)
			}
		}
	}
	w.kill(p)
	return true
}

func (w *world) stall(c *call) {
	w.say(c.String(), "stalls")
	c.stalled = true
}

// overtake has a rival get as far as it can while the call waits, perhaps with newer content.
func overtake(w *world, c *call) bool {
	if c == nil || len(w.processes) >= maxProcesses {
		return false
	}
	if w.stall(c); w.oneIn(2) {
		publish(w, c)
	}
	return apply(w, c)
}

func loseLease(w *world, c *call) bool {
	if c == nil {
		return false
	}
	for _, r := range w.resources {
		if l := c.process.leases[r.recordName]; l != nil && !l.lost {
			w.say(c.process.name, "loses its lease on", r.address)
			if l.lost = true; w.oneIn(2) {
				overtake(w, c)
			}
			return true
		}
	}
	return false
}

// inject decides what becomes of c, if it has one of the verbs.
func (w *world) inject(c *call, verbs []verb, faults ...fault) bool {
	if c == nil || !slices.Contains(verbs, c.verb) {
		return false
	}
	c.fault = pick(w, faults)
	w.say(c.String(), string(c.fault))
	w.release(c)
	return true
}

func failCall(w *world, c *call) bool {
	return w.inject(c, []verb{verbPut, verbLock, verbAwait}, unreachable, replyLost) ||
		w.inject(c, []verb{verbGet, verbList, verbRenew, verbObserve, verbPrepare, verbRun}, unreachable)
}

func failSend(w *world, c *call) bool {
	faults := []fault{throttled, throttled, unreachable, replyLost, denied}
	if !slices.ContainsFunc(w.resources, hasDelayed) {
		faults = append(faults, delayed, delayed, delayed)
	}
	return w.inject(c, []verb{verbSend}, faults...)
}

func failPreview(w *world, c *call) bool {
	return w.inject(c, []verb{verbPreview}, denied, unreachable)
}

func arriveLate(w *world, _ *call) bool {
	i := slices.IndexFunc(w.resources, hasDelayed)
	if i >= 0 {
		w.deliver(w.resources[i])
	}
	return i >= 0
}

func hasDelayed(r *resource) bool { return r.delayed != nil }

// mishap fails an operation whatever its content. A third could use up a good revision's retries.
func mishap(w *world, _ *call) bool {
	r := pick(w, w.resources)
	if !r.busy() || w.mishaps == 2 {
		return false
	}
	w.mishaps++
	w.end(r.last(), true)
	return true
}
