package notify

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/restack/restack/internal/addr"
)

const (
	quiet     = 2 * time.Second
	maxGather = 30 * time.Second

	maxQueued = 10_000
	maxSeen   = 100_000

	markTimeout = 10 * time.Second
	markers     = 16
)

// A subject has one latest occurrence.
type subject struct {
	address string
	lasting bool
}

func (o occurrence) subject() subject { return subject{o.resource.Address, o.lasting()} }

// An outbox is the queue of one target.
type outbox struct {
	*Notifier
	target Target
	// seen holds the id last queued, so that an idle poll does not reach the state.
	seen        map[subject]string
	queue       []occurrence
	first, last time.Time
	dropped     int
	active      bool
}

// add is called with mu held.
func (b *outbox) add(o occurrence) {
	if id, ok := b.seen[o.subject()]; ok && id == o.id || o.event != recovered && !slices.Contains(b.target.On, o.event) {
		return
	}
	if o.event == recovered && len(b.queue) >= maxQueued/2 {
		return // the room is for news, and the next poll brings this again
	}
	if len(b.queue) >= maxQueued {
		b.dropped++
		return
	}
	if len(b.seen) >= maxSeen {
		clear(b.seen) // the state still knows
	}
	if b.last = time.Now(); len(b.queue) == 0 {
		b.first = b.last
	}
	b.seen[o.subject()], b.queue = o.id, append(b.queue, o)
	if !b.active {
		b.active = true
		b.running.Go(b.run)
	}
}

func (b *outbox) run() {
	for {
		b.mu.Lock()
		t, batch, dropped := b.target, b.queue, b.dropped
		wait := min(time.Until(b.last.Add(quiet)), time.Until(b.first.Add(maxGather)))
		due := wait <= 0 || b.closed
		if b.active = len(batch) > 0; due {
			b.queue, b.dropped = nil, 0
		}
		b.mu.Unlock()
		switch {
		case len(batch) == 0:
			return
		case due:
			b.flush(t, batch, dropped)
		default:
			select {
			case <-time.After(wait):
			case <-b.closing:
			}
		}
	}
}

func (b *outbox) flush(t Target, batch []occurrence, dropped int) {
	groups, recoveries := arrange(batch)
	for _, group := range groups {
		if b.sending.Err() != nil {
			dropped += len(group)
			continue
		}
		b.deliver(t, group)
	}
	if dropped > 0 {
		b.warn(t, fmt.Errorf("%d events were not sent, because delivery is too slow\ncheck that its url answers", dropped))
	}
	b.mark(b.sending, t, recoveries)
}

// arrange groups a batch by block and event, keeping the order at each address.
// It also returns the recoveries that no trouble followed.
func arrange(batch []occurrence) (groups [][]occurrence, recoveries []occurrence) {
	type kind struct {
		block string
		event Event
	}
	open, after, latest := map[kind]int{}, map[string]int{}, map[subject]Event{}
	for _, o := range batch {
		if latest[o.subject()] = o.event; o.event == recovered {
			recoveries = append(recoveries, o)
			continue
		}
		k := kind{addr.Block(o.resource.Address), o.event}
		i, ok := open[k]
		if !ok || i < after[o.resource.Address] {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i], open[k], after[o.resource.Address] = append(groups[i], o), i, i+1
	}
	return groups, slices.DeleteFunc(recoveries, func(o occurrence) bool { return latest[o.subject()] != recovered })
}

func (b *outbox) deliver(t Target, group []occurrence) {
	if group = b.mark(b.sending, t, group); len(group) == 0 {
		return
	}
	m := newMessage(group)
	err := b.send(b.sending, t, m)
	if err == nil {
		return
	}
	b.warn(t, fmt.Errorf("%q for %s was not delivered: %w\ncheck its url, and that this host may send to it", m.Event, m.Block, err))
	undone := slices.Clone(group)
	for i := range undone {
		undone[i].id = ""
	}
	b.mark(b.clearing, t, undone)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, o := range group {
		if b.seen[o.subject()] == o.id {
			delete(b.seen, o.subject())
		}
	}
}

// mark stores the ids, and returns the occurrences that no other process has taken.
// One that cannot be marked is among them: a repeat is better than silence.
func (b *outbox) mark(ctx context.Context, t Target, group []occurrence) []occurrence {
	taken := make([]bool, len(group))
	var g errgroup.Group
	g.SetLimit(markers)
	for i, o := range group {
		if !o.lasting() || ctx.Err() != nil {
			continue
		}
		g.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, markTimeout)
			defer cancel()
			changed, err := b.opts.State.Mark(ctx, t.String()+" "+o.resource.Address, o.id)
			taken[i] = err == nil && !changed
			return err
		})
	}
	if err := g.Wait(); err != nil && ctx.Err() == nil {
		b.warn(t, fmt.Errorf("cannot note what was sent, so a message may be repeated or missed: %w", err))
	}
	var ours []occurrence
	for i, o := range group {
		if !taken[i] {
			ours = append(ours, o)
		}
	}
	return ours
}

func (b *outbox) warn(t Target, err error) {
	if b.opts.Warn != nil {
		b.opts.Warn(fmt.Errorf("%s: %w", t, err))
	}
}
