package awsfake

import (
	"slices"
	"sort"
	"time"
)

// clock runs steps late, but in order and each at its own time. Every change
// from outside catches up first, so a step sees the world as it then was.
type clock struct {
	now   time.Time
	steps []step // soonest first
}

type step struct {
	at   time.Time
	do   func()
	name string
}

func (c *clock) after(d time.Duration, do func()) { c.named("", d, do) }

func (c *clock) cancel(name string) {
	c.steps = slices.DeleteFunc(c.steps, func(s step) bool { return s.name == name })
}

// named schedules a step that can be cancelled.
func (c *clock) named(name string, d time.Duration, do func()) {
	at := c.now.Add(d)
	i := sort.Search(len(c.steps), func(i int) bool { return c.steps[i].at.After(at) })
	c.steps = slices.Insert(c.steps, i, step{at, do, name})
}

func (c *clock) advance(to time.Time) {
	for len(c.steps) > 0 && !c.steps[0].at.After(to) {
		next := c.steps[0]
		c.steps = c.steps[1:]
		c.now = next.at
		next.do()
	}
	if to.After(c.now) {
		c.now = to
	}
}

// stamp is the time as AWS reports it.
func (c *clock) stamp() time.Time { return c.now.Truncate(time.Millisecond) }
