package proof

import (
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const (
	// maxPasses is how many passes in a row may write, while nothing else happens.
	maxPasses = 4
	// maxHeals is how often a person may have to approve and wait: once for each resource, and for each retry.
	maxHeals = 8
)

// settle stops the faults. The engine must come to rest as things are, and converge once they are healed.
func (w *world) settle() {
	w.say("-- the faults stop")
	w.churn = 0
	time.Sleep(leaseLife)
	idle := w.rest()
	for _, r := range w.resources {
		if r.delayed != nil {
			w.deliver(r)
			idle = w.rest()
		}
	}
	w.judgeRest(idle)
	if w.violation != nil || w.converged(idle) {
		return
	}
	w.say("-- all is healed")
	w.heal()
	for heals := 0; w.violation == nil && !w.converged(idle); heals++ {
		if heals == maxHeals {
			w.fail("converges", "it has not converged on the newest content")
		}
		for _, r := range w.resources {
			w.approve(r)
		}
		w.sleep(31 * time.Minute)
		time.Sleep(time.Until(opening(time.Now())))
		idle = w.pass(command{})
	}
	if p := w.pass(command{}); p.wrote != "" {
		w.fail("idle", p.name+" wrote "+p.wrote+" after all had converged")
	}
}

// pass runs one process alone, to its end.
func (w *world) pass(c command) *process {
	if w.violation != nil {
		return &process{}
	}
	p := w.start(c)
	if w.run(0); p.err != nil {
		w.fail("converges", p.name+" ended in an error")
	}
	return p
}

// rest applies until a pass writes nothing, and returns that one.
func (w *world) rest() *process {
	for passes := 0; ; passes++ {
		p := w.pass(command{})
		if p.wrote == "" {
			return p
		}
		if passes == maxPasses {
			w.fail("idle", "every pass writes "+p.wrote)
		}
	}
}

func (p *process) resultFor(r *resource) reconcile.Result {
	if i := slices.IndexFunc(p.results, func(result reconcile.Result) bool { return result.Address == r.address }); i >= 0 {
		return p.results[i]
	}
	return reconcile.Result{Status: "missing"}
}

// judgeRest compares what an idle pass said with plan, with status, and with the stacks.
func (w *world) judgeRest(idle *process) {
	plan := w.pass(command{plan: true})
	snapshot := &store.Snapshot{Records: map[store.Key]*store.Record{}, Controls: map[store.Key]store.Control{}}
	for _, r := range w.resources {
		if snapshot.Controls[r.key] = w.control(r); w.record(r).Version() != "" {
			snapshot.Records[r.key] = w.record(r)
		}
	}
	for _, r := range w.resources {
		result, rec := idle.resultFor(r), w.record(r)
		if rec.Hold != nil {
			w.judgeHold(r, rec.Hold)
		}
		applied, planned, status := standing(result), standing(plan.resultFor(r)), standing(reconcile.Standing(snapshot, rec))
		if applied != planned || applied != status {
			w.fail("one answer", r.address+" is "+applied+" to apply, "+planned+" to plan and "+status+" to status")
		}
		if result.Status == reconcile.Converged && !result.RolledBack && r.runs != w.wanted(r) {
			w.fail("converged", r.address+" is called converged, but runs "+r.runs.String()+" and not "+w.wanted(r).String())
		}
	}
}

// wanted is what the config names for r now.
func (w *world) wanted(r *resource) (rev revision) {
	for loc := range locations {
		if r.follows[loc] {
			rev.content[loc] = w.origin.current(loc)
		}
	}
	if r.usesOutput {
		rev.output = r.parents[0].runs.contentText()
	}
	return rev
}

func (w *world) converged(p *process) bool {
	return !slices.ContainsFunc(w.resources, func(r *resource) bool {
		return p.resultFor(r).Status != reconcile.Converged || r.busy() || r.runs != w.wanted(r)
	})
}

// heal does only what a person must. New content is published only where the old is bad, or has been rolled back from.
func (w *world) heal() {
	for _, r := range w.resources {
		if w.control(r).Paused {
			w.setPaused(r, false)
		}
	}
	left := func(r *resource, loc location) bool {
		return strings.Contains(w.control(r).Rollback.Inputs, loc.String())
	}
	for loc := range locations {
		bad := w.origin.traits[w.origin.current(loc)].breaks != "" || w.failsACheck(w.origin.current(loc))
		if bad || slices.ContainsFunc(w.resources, func(r *resource) bool { return left(r, loc) }) {
			w.publish(loc, traits{})
		}
	}
	for _, r := range w.resources {
		if isRolledBack(w.control(r)) && !left(r, app) && !left(r, lib) {
			w.say("end the rollback of", r.address)
			w.steer(r, func(c *store.Control) { c.Rollback = store.Rollback{} })
		}
	}
}
