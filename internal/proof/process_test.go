package proof

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/reconcile"
)

// command is what a process was asked to do.
type command struct {
	plan, force, wait bool
	// address and changed narrow the pass.
	address string
	changed []location
	// rollback sends what address names back to its revision before.
	rollback bool
	// setting is all that tells one config from another.
	setting string
	daemon  *daemon
}

// daemon is the time for which a long-lived process has had its config.
type daemon struct {
	tenure reconcile.Tenure
	// began is the tick at which it first read the state.
	began int
}

// process is one pass, with an engine of its own.
type process struct {
	*world
	command
	name   string
	began  int
	cancel context.CancelFunc

	// unscheduled marks the harness's own calls, and pinned is the edition that they read.
	unscheduled bool
	pinned      *edition

	cached        [locations]content
	leases        map[string]*lease
	retired, dead bool
	// wrote names the last thing that it wrote to.
	wrote string

	ended   bool
	results []reconcile.Result
	err     error
}

type processKey struct{}

func withProcess(ctx context.Context, p *process) context.Context {
	return context.WithValue(ctx, processKey{}, p)
}

func processOf(ctx context.Context) *process { return ctx.Value(processKey{}).(*process) }

func (w *world) start(c command) *process {
	w.started++
	p := &process{world: w, command: c, name: "p" + strconv.Itoa(w.started), began: w.tick, leases: map[string]*lease{}}
	ctx, cancel := context.WithCancel(withProcess(context.Background(), p))
	p.cancel, w.processes = cancel, append(w.processes, p)
	w.say(p.name, "starts:", c.String())
	engine, pass := reconcile.New(w.store, 0), p.pass()
	go func() {
		switch {
		case c.plan:
			p.results, p.err = engine.Plan(ctx, pass)
		case c.rollback:
			p.results, p.err = engine.Rollback(ctx, pass, "")
		default:
			p.results, p.err = engine.Apply(ctx, pass)
		}
		p.ended = true
	}()
	return p
}

func (p *process) pass() reconcile.Pass {
	pass := reconcile.Pass{
		Nodes: p.nodes(), Kinds: map[string]reconcile.Kind{kindName: kind{p}},
		Force: p.force, Wait: p.wait, Config: "config " + p.setting,
	}
	if p.address != "" {
		pass.Addresses = []string{p.address}
	}
	if p.changed != nil {
		pass.Changed = func(url string) bool {
			return slices.ContainsFunc(p.changed, func(loc location) bool { return loc.url() == url })
		}
	}
	if p.daemon != nil {
		pass.Tenure, pass.Unattended, pass.Retired = &p.daemon.tenure, true, func() bool { return p.retired }
	}
	return pass
}

// kill ends p where it stands. Its goroutines unwind, but none of their calls has any effect.
func (w *world) kill(p *process) {
	p.dead = true
	p.cancel()
	w.parked = slices.DeleteFunc(w.parked, func(c *call) bool {
		if c.process == p {
			for _, waiter := range append(c.twins, c) {
				waiter.wake <- killed
			}
		}
		return c.process == p
	})
}

// reap takes in the processes that have ended. A lease that one has not released lapses.
func (w *world) reap() {
	w.processes = slices.DeleteFunc(w.processes, func(p *process) bool {
		if !p.ended {
			return false
		}
		p.cancel()
		for _, l := range p.leases {
			l.lapse()
		}
		if !p.dead {
			w.report(p)
		}
		return true
	})
}

func (w *world) report(p *process) {
	words := []string{p.name, "ends:"}
	if p.err != nil {
		line, _, _ := strings.Cut(p.err.Error(), "\n")
		words = append(words, line)
	}
	for _, r := range p.results {
		if r.Why != nil {
			w.drawn[r.Why.Reason]++
		}
		if !r.Source {
			words = append(words, strings.TrimPrefix(r.Address, kindName+".")+"="+standing(r))
		}
	}
	w.say(words...)
}

// standing is a result's status, and its reason if it has one.
func standing(r reconcile.Result) string {
	if r.Why == nil {
		return string(r.Status)
	}
	return string(r.Status) + "(" + r.Why.Reason + ")"
}

// names reports whether the command itself asks for r.
func (c command) names(r *resource) bool {
	if c.changed != nil {
		return slices.ContainsFunc(c.changed, func(loc location) bool { return r.follows[loc] })
	}
	return c.address == "" || addr.Matches(c.address, r.address)
}

// covers reports whether r is part of the command's work.
func (c command) covers(r *resource) bool {
	return c.names(r) || c.changed != nil && slices.ContainsFunc(r.ancestors, c.names)
}

func (c command) String() string {
	text := "apply"
	switch {
	case c.plan:
		text = "plan"
	case c.rollback:
		text = "rollback"
	case c.daemon != nil:
		text = "the daemon's pass"
	}
	if c.address != "" {
		text += " " + c.address
	}
	for _, loc := range c.changed {
		text += " --changed " + loc.String()
	}
	if c.force {
		text += " --force"
	}
	if c.wait {
		text += " --wait"
	}
	if c.setting != "" {
		text += " with setting=" + c.setting
	}
	return text
}
