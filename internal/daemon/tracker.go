package daemon

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// LevelNews is that of operations and recoveries, which a quiet log still has.
const LevelNews = slog.LevelInfo + 1

// tracker is what overlapping passes know together. It logs what changes.
type tracker struct {
	log      *slog.Logger
	interval time.Duration

	mu            sync.Mutex
	changes       changeCount
	latest        map[string]lastResult
	nodeLocations map[string][]string // each node's Locations
	backoff       backoff
	// passError is the text of the last pass's error.
	passError string
}

// changeCount counts what can put a pass's view out of date.
type changeCount struct{ configs, operations int }

// lastResult is the little that is kept of a result.
type lastResult struct {
	status               reconcile.Status
	err                  string
	source               bool
	locations, dependsOn []string
}

func newTracker(log *slog.Logger, interval time.Duration) *tracker {
	return &tracker{log: log, interval: interval, latest: map[string]lastResult{}, backoff: backoff{}}
}

func (t *tracker) changesSoFar() changeCount {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changes
}

func (t *tracker) reloaded(replaced bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.backoff)
	if replaced {
		t.changes.configs++
	}
}

func (t *tracker) setNodes(nodes []reconcile.Node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.nodeLocations = make(map[string][]string, len(nodes))
	for _, n := range nodes {
		t.nodeLocations[n.Address] = n.Locations
	}
}

// forgetExcept drops what is known of every other address.
func (t *tracker) forgetExcept(addresses map[string]bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.latest, func(address string, _ lastResult) bool { return !addresses[address] })
	maps.DeleteFunc(t.backoff, func(address string, _ retryWait) bool { return !addresses[address] })
}

func (t *tracker) errorDuringBackoff(address string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.backoff.errorDuringBackoff(address)
}

func (t *tracker) anyBlockedOrInProgress() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.latest {
		if s.status == reconcile.Blocked || s.status == reconcile.InProgress {
			return true
		}
	}
	return false
}

// logOperations logs and counts the operations in r.
func (t *tracker) logOperations(r reconcile.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range r.History {
		t.changes.operations++
		level := LevelNews
		if e.Result == store.Failed {
			level = slog.LevelError
		}
		t.log.Log(context.Background(), level, "operation ended", withText(
			[]any{"address", r.Address, "action", e.Action, "result", e.Result, "token", e.Token}, "note", e.Message)...)
	}
}

func (t *tracker) observe(r reconcile.Result, sent bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.backoff.observe(r, sent, t.interval)
	old, s := t.latest[r.Address], lastResult{status: r.Status, source: r.Source, dependsOn: r.DependsOn}
	for _, c := range r.Contents {
		s.locations = append(s.locations, c.Location)
	}
	if r.Err != nil {
		s.err = r.Err.Error()
	}
	t.latest[r.Address] = s
	if s.status == old.status && s.err == old.err || s.source && s.err == "" && old.err == "" {
		return
	}
	level, attrs := slog.LevelInfo, []any{"address", r.Address, "status", r.Status}
	if s.err != "" {
		level = slog.LevelError
	} else if old.err != "" {
		level = LevelNews
	}
	if r.Status != reconcile.Converged {
		attrs = withText(attrs, "note", strings.Join(r.Notes, "; "))
	}
	t.log.Log(context.Background(), level, "status", withText(attrs, "error", s.err)...)
}

func (t *tracker) passEnded(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.passError
	if t.passError = ""; err != nil {
		t.passError = err.Error()
	}
	switch {
	case t.passError == old:
	case err != nil:
		t.log.Error("pass failed", "error", err)
	default:
		t.log.Log(context.Background(), LevelNews, "passes work again")
	}
}

// contentChanged ends the backoff of whatever may use the changed content, and reports whether anything may.
func (t *tracker) contentChanged(changed []trigger.Location) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	users := map[string]bool{}
	for address, declared := range t.nodeLocations {
		s, seen := t.latest[address]
		known := slices.Concat(declared, s.locations)
		// A look that has not ended well may have stopped short of some contents.
		mayUseMore := !seen || !s.source && (len(s.locations) == 0 || s.status != reconcile.Converged)
		if overlaps(known, changed) || mentions(s.err, changed) || len(known) == 0 && mayUseMore {
			users[address] = true
		} else if mayUseMore {
			users[address] = false
		}
	}
	maps.DeleteFunc(t.backoff, func(address string, _ retryWait) bool {
		return users[address] || slices.ContainsFunc(t.latest[address].dependsOn, func(dep string) bool { return users[dep] })
	})
	return len(users) > 0 || t.nodeLocations == nil
}

func overlaps(locations []string, changed []trigger.Location) bool {
	return slices.ContainsFunc(locations, func(location string) bool { return config.Concerns(changed, location) })
}

// mentions finds the object for want of which a look failed.
func mentions(message string, changed []trigger.Location) bool {
	return slices.ContainsFunc(changed, func(l trigger.Location) bool { return l.Key != "" && strings.Contains(message, l.Key) })
}

// withText adds an attribute to slog's arguments, unless it is empty.
func withText(attrs []any, key, text string) []any {
	if text == "" {
		return attrs
	}
	return append(attrs, key, text)
}
