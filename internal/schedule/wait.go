package schedule

import (
	"context"
	"time"
)

// Sleep waits for d, or returns the context's error when that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Pace spaces out polls: soon at first, since most waits are short, then ever less often.
type Pace struct {
	First, Most time.Duration
	next        time.Duration
}

// Wait sleeps until the next poll.
func (p *Pace) Wait(ctx context.Context) error {
	d := max(p.next, p.First)
	p.next = min(2*d, p.Most)
	return Sleep(ctx, d)
}
