// Package daemon runs passes for as long as the process lives: on a timer, on
// events from a queue, and when the config or a person's wishes change.
//
// Passes overlap, so that a slow operation delays only its dependants, but
// only one at a time is surveying. Start with [Run].
package daemon

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/notify"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const (
	// passGrace outlasts a preview's attempts to delete its change set.
	passGrace  = cfn.DiscardGrace + 250*time.Millisecond
	flushGrace = 2 * time.Second
	// stopLimit bounds the two together. With the notifier's own half second,
	// it is less than the five seconds in which the process must end.
	stopLimit = 4250 * time.Millisecond
)

// Options are what a daemon runs with.
type Options struct {
	Source  *Source
	State   *store.Store
	Pool    *awsclient.Pool
	Monitor *Monitor
	Log     *slog.Logger

	Interval, Settle time.Duration
	Concurrency      int
	// Queue is the URL of an SQS queue of S3 events, or empty.
	Queue string
	// Hangup asks for a reload.
	Hangup <-chan os.Signal
	// Glance is how often local files are checked. Zero means each second.
	Glance time.Duration
	// Supervisor, if set, is told the service's state in the words of sd_notify.
	Supervisor func(state string)
	// Watchdog, unless zero, is how long the supervisor waits for a sign of life.
	Watchdog time.Duration

	// HTTPClient, if set, reads HTTP locations.
	HTTPClient *http.Client
	// Apply, if set, is called in place of the engine's method, so that a test can watch each pass.
	Apply func(*reconcile.Engine, context.Context, reconcile.Pass) ([]reconcile.Result, error)
}

type daemon struct {
	Options
	engine   *reconcile.Engine
	cache    *store.Cache
	notifier *notify.Notifier
	tracker  *tracker
	// wakeups holds one at most, so that they collapse.
	wakeups chan struct{}
	alarm   alarm
	running sync.WaitGroup
	// controls belongs to the loop.
	controls map[store.Key]store.Control
}

// Run works until ctx ends. An error means that it could not start.
// Operations go on in AWS, and the next start attaches to them.
func Run(ctx context.Context, opts Options) error {
	cache, err := opts.State.Cache(ctx)
	if err != nil {
		return err
	}
	if opts.Apply == nil {
		opts.Apply = (*reconcile.Engine).Apply
	}
	d := &daemon{
		Options: opts, engine: reconcile.New(opts.State, opts.Concurrency), cache: cache,
		tracker: newTracker(opts.Log, opts.Interval), wakeups: make(chan struct{}, 1),
	}
	d.notifier = notify.New(notify.Options{State: d.State, Pool: d.Pool, Warn: func(err error) {
		d.Log.Warn("notification failed", "error", err)
	}})
	if d.Queue != "" {
		d.running.Go(func() { listenToQueue(ctx, d.Pool, d.Queue, d.Log, d.onUpload) })
	}
	d.controlsChanged(ctx)
	d.Log.Info("watching", "interval", d.Interval.String(), "state", d.Source.State())
	d.tellSupervisor(systemd.SdNotifyReady)
	d.loop(ctx)
	d.stop(context.WithoutCancel(ctx))
	return nil
}

func (d *daemon) loop(ctx context.Context) {
	poll := time.NewTimer(0)
	defer poll.Stop()
	defer d.alarm.stop()
	fileCheck, watchdog := time.Tick(cmp.Or(d.Glance, time.Second)), time.Tick(d.Watchdog/3)
	// wakeups is nil while a pass is surveying.
	wakeups := d.wakeups
	var surveyed chan struct{}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-poll.C:
			if d.Source.loadsAgain() {
				d.reload()
			}
			d.wake()
		case <-wakeups:
			poll.Reset(jitter(d.Interval))
			wakeups, surveyed = nil, d.startPass(ctx)
		case <-surveyed:
			wakeups, surveyed = d.wakeups, nil
		case <-d.Hangup:
			d.reload()
		case <-fileCheck:
			if d.Source.changed() {
				d.reload()
			}
			if d.controlsChanged(ctx) {
				d.wake()
			}
		case <-watchdog:
			d.tellSupervisor(systemd.SdNotifyWatchdog)
		}
	}
}

// jitter only shortens, since the interval is a promise.
func jitter(interval time.Duration) time.Duration {
	return interval - rand.N(interval/10+1) //nolint:gosec // It only spreads load.
}

func (d *daemon) wake() {
	select {
	case d.wakeups <- struct{}{}:
	default:
	}
}

func (d *daemon) reload() {
	d.tellSupervisor(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
	defer d.tellSupervisor(systemd.SdNotifyReady)
	old := d.Source.current
	if err := d.Source.load(); err != nil {
		d.Log.Error("config not reloaded; the last good one stays in use", "error", err)
	} else {
		d.Log.Info("config reloaded")
	}
	d.tracker.reloaded(d.Source.current != old)
	d.wake()
}

// controlsChanged notices pause and resume. A remote state costs too much to
// poll, and one that cannot be read is reported by the next pass.
func (d *daemon) controlsChanged(ctx context.Context) bool {
	if !d.State.Local() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	controls, err := d.State.Controls(ctx)
	if err != nil || maps.Equal(controls, d.controls) {
		return false
	}
	d.controls = controls
	return true
}

func (d *daemon) stop(ctx context.Context) {
	d.tellSupervisor(systemd.SdNotifyStopping)
	d.Log.Info("stopping")
	deadline := time.Now().Add(stopLimit)
	ended := make(chan struct{})
	go func() {
		d.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(passGrace): // the journal makes it safe to exit at any instant
	}
	ctx, cancel := context.WithTimeout(ctx, min(flushGrace, time.Until(deadline)))
	defer cancel()
	d.saveCache(ctx)
	d.notifier.Close(ctx)
}

func (d *daemon) saveCache(ctx context.Context) {
	if err := d.cache.Save(ctx); err != nil && ctx.Err() == nil {
		d.Log.Warn("cache not saved", "error", err)
	}
}

func (d *daemon) tellSupervisor(state string) {
	if d.Supervisor != nil {
		d.Supervisor(state)
	}
}
