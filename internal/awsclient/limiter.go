package awsclient

import (
	"context"
	"strings"
	"sync"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"golang.org/x/time/rate"
)

const (
	slowDown = 0.85 // the rate's factor after a throttle
	slowest  = 0.1  // the lowest rate, as a multiple of the starting rate
	reopenAt = 20   // the multiple at which limiting stops again
)

// limits paces CloudFormation calls in one account and region. AWS publishes
// no rates, so nothing is held back until it objects.
type limits struct{ reads, writes *limiter }

func newLimits() *limits {
	return &limits{reads: newLimiter(10, 0.1), writes: newLimiter(1, 0.02)}
}

func (l *limits) pace(ctx context.Context, send func() error) error {
	if awsmiddleware.GetServiceID(ctx) != cloudformation.ServiceID {
		return send()
	}
	limiter := l.writes
	if isRead(awsmiddleware.GetOperationName(ctx)) {
		limiter = l.reads
	}
	epoch, err := limiter.wait(ctx)
	if err != nil {
		return err
	}
	err = send()
	if IsThrottle(err) && !isUnsent(err) {
		limiter.throttled(epoch)
	} else if err == nil || StatusCode(err)/100 == 4 {
		limiter.admitted() // "does not exist" got past the throttle too
	}
	return err
}

func (l *limits) engaged() bool {
	reads, _ := l.reads.state()
	writes, _ := l.writes.state()
	return reads != nil || writes != nil
}

func isRead(operation string) bool {
	for _, verb := range []string{"Describe", "List", "Get", "Validate", "Estimate", "BatchDescribe"} {
		if strings.HasPrefix(operation, verb) {
			return true
		}
	}
	return false
}

// limiter raises its rate by a step on success and cuts it on a throttle.
type limiter struct {
	start, step rate.Limit
	// turn lets only the first in line reserve, so that a new rate applies to
	// those already waiting.
	turn chan struct{}

	mu     sync.Mutex
	bucket *rate.Limiter // nil while wide open
	epoch  int           // counts cuts, so that one burst of throttles makes one cut
}

func newLimiter(start, step rate.Limit) *limiter {
	return &limiter{start: start, step: step, turn: make(chan struct{}, 1)}
}

func (l *limiter) state() (*rate.Limiter, int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bucket, l.epoch
}

func (l *limiter) wait(ctx context.Context) (epoch int, err error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	bucket, epoch := l.state()
	if bucket == nil {
		return epoch, nil
	}
	// Limiter.Wait would fail early, and not as a context error, near a deadline.
	slot := bucket.Reserve()
	select {
	case <-time.After(slot.Delay()):
		return epoch, nil
	case <-ctx.Done():
		slot.Cancel()
		return 0, ctx.Err()
	}
}

func (l *limiter) throttled(epoch int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if epoch != l.epoch {
		return
	}
	l.epoch++
	if l.bucket == nil {
		l.bucket = rate.NewLimiter(l.start, 1)
		l.bucket.Allow() // AWS has just said that its own bucket is empty
		return
	}
	l.bucket.SetLimit(max(l.bucket.Limit()*slowDown, l.start*slowest))
}

func (l *limiter) admitted() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bucket == nil {
		return
	}
	l.bucket.SetLimit(l.bucket.Limit() + l.step)
	if l.bucket.Limit() > l.start*reopenAt {
		l.bucket = nil
	}
}
