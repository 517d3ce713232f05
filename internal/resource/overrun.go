package resource

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/reconcile"
)

// Overrun is the part of a stored request that cancels an update at its timeout.
type Overrun struct {
	CancelOnTimeout bool `json:"cancel_on_timeout,omitempty"`
	// TimedOut is stored before that cancel is sent, so that after a crash it is not taken for a person's.
	TimedOut bool `json:"timed_out,omitempty"`
}

// Bound runs a job within limit. If that is to cancel the operation, run is given the watch that does so.
// checkpoint stores the request that o is part of.
func (o *Overrun) Bound(ctx context.Context, job *reconcile.Job, limit time.Duration, checkpoint func(context.Context) error, run func(context.Context, cfn.Watch) error) error {
	if !o.CancelOnTimeout || limit == 0 {
		return Within(ctx, limit, func(ctx context.Context) error { return run(ctx, nil) })
	}
	w := &watchdog{Overrun: o, job: job, limit: limit, checkpoint: checkpoint, attached: time.Now()}
	return run(ctx, w.watch)
}

// Blame says who cancelled the operation. token is the cancel's, where AWS shows one.
// What a person has cancelled is not tried again.
func (o *Overrun) Blame(outcome reconcile.Outcome, job *reconcile.Job, limit time.Duration, token string) reconcile.Outcome {
	if o.TimedOut && (token == "" || strings.HasPrefix(token, job.Token)) {
		outcome.Message = fmt.Sprintf("the timeout of %s passed, so the %s", limit, outcome.Message)
	} else {
		outcome.Final = true
	}
	return outcome
}

type watchdog struct {
	*Overrun
	job        *reconcile.Job
	limit      time.Duration
	checkpoint func(context.Context) error
	attached   time.Time

	// began is the operation's start by AWS's clock, and deadline its end by this one.
	began, deadline time.Time
	asked           bool
}

func (w *watchdog) watch(ctx context.Context, op cfn.Running) error {
	if now := time.Now(); w.deadline.IsZero() || !op.Began.Equal(w.began) {
		// The clocks may differ, but it began between the storing of its request and now.
		age := max(0, min(now.Sub(op.Began), now.Sub(w.job.Stored)))
		w.began, w.deadline, w.asked = op.Began, now.Add(w.limit-age), false
	}
	switch {
	case time.Now().Before(w.deadline), w.asked:
	case op.Cancel != nil:
		return w.cancel(ctx, op)
	case !w.TimedOut && time.Since(w.attached) >= w.limit:
		return fmt.Errorf("%w of %s; the operation is past being cancelled, and goes on\nRun again to attach to it", ErrTimeout, w.limit)
	}
	return nil
}

func (w *watchdog) cancel(ctx context.Context, op cfn.Running) error {
	w.TimedOut, w.asked = true, true
	if err := w.checkpoint(ctx); err != nil {
		return err
	}
	w.job.Report(reconcile.Event{Message: fmt.Sprintf("cancelling: the timeout of %s has passed", w.limit)})
	err := op.Cancel(ctx)
	if err == nil || errors.Is(err, cfn.ErrTooLate) {
		return nil
	}
	if cfn.IsRefusal(err) {
		w.TimedOut = false
		err = errors.Join(err, w.checkpoint(ctx))
	}
	return fmt.Errorf("cancel at the timeout of %s: %w\nThe operation goes on. Run again to attach to it", w.limit, err)
}
