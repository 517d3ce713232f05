package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	lockPrefix = "locks/"
	// leaseLife is how long a lease must stand still before another takes it.
	leaseLife  = 30 * time.Second
	renewEvery = 10 * time.Second
	// trustFor is how long after a renewal began the holder acts without asking again.
	// The rest of leaseLife is for the call that it then makes.
	trustFor = 15 * time.Second
)

var errLeaseLost = errors.New("the lease has lapsed, and another process has taken the resource over")

type sighting struct {
	version string
	since   time.Time
}

// s3Lease is an object that its holder rewrites.
type s3Lease struct {
	backend      *s3Backend
	name, holder string
	seized       bool
	ctx          context.Context // the holder's, for its values
	stop         context.CancelFunc

	// turn guards the rest, across calls to S3.
	turn    chan struct{}
	version string
	renewed time.Time
	lost    bool
}

func (b *s3Backend) lock(ctx context.Context, name, holder string) (lease, error) {
	l := &s3Lease{backend: b, name: lockPrefix + name, holder: holder, turn: make(chan struct{}, 1)}
	err := l.renew(ctx)
	if errors.Is(err, errLeaseLost) {
		err = l.seize(ctx)
	}
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	delete(b.watched, l.name)
	b.mu.Unlock()
	l.ctx, l.stop = context.WithCancel(ctx)
	go l.keepAlive()
	return l, nil
}

// seize takes a lease that has lapsed. No two clocks are compared: the age is
// either S3's own reckoning, or how long this process has seen it stand still.
func (l *s3Lease) seize(ctx context.Context) error {
	held, age, err := l.backend.read(ctx, l.name)
	if err != nil && !errors.Is(err, errAbsent) {
		return err
	}
	// S3 counts in whole seconds.
	if err == nil && max(age-time.Second, l.backend.stillFor(held)) < leaseLife {
		who, _, _ := strings.Cut(string(held.data), "\n")
		return &LockedError{who}
	}
	l.version, l.lost, l.seized = held.version, false, err == nil
	if err = l.renew(ctx); errors.Is(err, errLeaseLost) {
		return &LockedError{"another process"}
	}
	return err
}

func (b *s3Backend) stillFor(held item) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.watched[held.name].version != held.version {
		b.watched[held.name] = sighting{held.version, time.Now()}
	}
	return time.Since(b.watched[held.name].since)
}

func (l *s3Lease) renew(ctx context.Context) error {
	if l.lost {
		return errLeaseLost
	}
	began := time.Now()
	// Equal bodies would give equal ETags.
	version, err := l.backend.put(ctx, l.name, fmt.Appendf(nil, "%s\n%s\n", l.holder, rand.Text()), l.version)
	if l.lost = errors.Is(err, errConflict); l.lost {
		return errLeaseLost
	}
	if err == nil {
		l.version, l.renewed = version, began
	}
	return err
}

func (l *s3Lease) keepAlive() {
	tick := time.NewTicker(renewEvery)
	defer tick.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-tick.C:
			// A renewal that is cut short would leave its version unknown, and the lease could not be released.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), leaseLife)
			_ = l.inTurn(ctx, l.renew) // check reports it when it matters
			cancel()
		}
	}
}

func (l *s3Lease) inTurn(ctx context.Context, do func(context.Context) error) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
		return do(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *s3Lease) check(ctx context.Context) error {
	return l.inTurn(ctx, func(ctx context.Context) error {
		// The monotonic clock stops while a machine is suspended, and the wall clock does not.
		if !l.lost && max(time.Since(l.renewed), time.Since(l.renewed.Round(0))) < trustFor {
			return nil
		}
		return l.renew(ctx)
	})
}

func (l *s3Lease) contested() bool { return l.seized }
func (l *s3Lease) abandon()        { l.stop() }

// release leaves a lease that it cannot delete to lapse.
func (l *s3Lease) release() {
	l.stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), 2*time.Second)
	defer cancel()
	_ = l.inTurn(ctx, func(ctx context.Context) error {
		if l.lost {
			return nil
		}
		l.lost = true
		return l.backend.remove(ctx, l.name, l.version)
	})
}
