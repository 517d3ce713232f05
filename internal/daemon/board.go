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

// board is what overlapping passes know together. It logs what changes.
type board struct {
	log      *slog.Logger
	interval time.Duration

	mu       sync.Mutex
	moment   moment
	latest   map[string]standing
	declared map[string][]string // each node's Locations
	rests    backoff
	// passError is the text of the last pass's error.
	passError string
}

// moment counts what can put a pass's view out of date.
type moment struct{ configs, operations int }

// standing is the little that is kept of a result.
type standing struct {
	status               reconcile.Status
	err                  string
	source               bool
	locations, dependsOn []string
}

func newBoard(log *slog.Logger, interval time.Duration) *board {
	return &board{log: log, interval: interval, latest: map[string]standing{}, rests: backoff{}}
}

func (b *board) now() moment {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.moment
}

func (b *board) reloaded(replaced bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.rests)
	if replaced {
		b.moment.configs++
	}
}

func (b *board) declare(nodes []reconcile.Node) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.declared = make(map[string][]string, len(nodes))
	for _, n := range nodes {
		b.declared[n.Address] = n.Locations
	}
}

func (b *board) keep(addresses map[string]bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.latest, func(address string, _ standing) bool { return !addresses[address] })
	maps.DeleteFunc(b.rests, func(address string, _ rest) bool { return !addresses[address] })
}

func (b *board) resting(address string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.rests.resting(address)
}

func (b *board) anyWaiting() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.latest {
		if s.status == reconcile.Blocked || s.status == reconcile.InProgress {
			return true
		}
	}
	return false
}

// ran logs and counts the operations in r.
func (b *board) ran(r reconcile.Result) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range r.History {
		b.moment.operations++
		level := LevelNews
		if e.Result == store.Failed {
			level = slog.LevelError
		}
		b.log.Log(context.Background(), level, "operation ended", withText(
			[]any{"address", r.Address, "action", e.Action, "result", e.Result, "token", e.Token}, "note", e.Message)...)
	}
}

func (b *board) observe(r reconcile.Result, sent bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rests.observe(r, sent, b.interval)
	old, s := b.latest[r.Address], standing{status: r.Status, source: r.Source, dependsOn: r.DependsOn}
	for _, c := range r.Contents {
		s.locations = append(s.locations, c.Location)
	}
	if r.Err != nil {
		s.err = r.Err.Error()
	}
	b.latest[r.Address] = s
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
	b.log.Log(context.Background(), level, "status", withText(attrs, "error", s.err)...)
}

func (b *board) passEnded(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.passError
	if b.passError = ""; err != nil {
		b.passError = err.Error()
	}
	switch {
	case b.passError == old:
	case err != nil:
		b.log.Error("pass failed", "error", err)
	default:
		b.log.Log(context.Background(), LevelNews, "passes work again")
	}
}

// touch ends the rest of whatever may use the changed content, and reports whether anything may.
func (b *board) touch(changed []trigger.Location) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	users := map[string]bool{}
	for address, declared := range b.declared {
		s, seen := b.latest[address]
		known := slices.Concat(declared, s.locations)
		// A look that has not ended well may have stopped short of some contents.
		unsure := !seen || !s.source && (len(s.locations) == 0 || s.status != reconcile.Converged)
		if overlaps(known, changed) || mentions(s.err, changed) || len(known) == 0 && unsure {
			users[address] = true
		} else if unsure {
			users[address] = false
		}
	}
	maps.DeleteFunc(b.rests, func(address string, _ rest) bool {
		return users[address] || slices.ContainsFunc(b.latest[address].dependsOn, func(dep string) bool { return users[dep] })
	})
	return len(users) > 0 || b.declared == nil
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
