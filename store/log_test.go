package store

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func readLog(t *testing.T, s *Store) []LogEntry {
	t.Helper()
	snapshot, err := s.Snapshot(t.Context())
	must(t, err)
	entries, err := s.ReadLog(t.Context(), snapshot)
	must(t, err)
	return entries
}

func wantEvents(t *testing.T, s *Store, want ...Event) {
	t.Helper()
	var got []Event
	for _, e := range readLog(t, s) {
		got = append(got, e.Event)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the log has %v, want %v", got, want)
	}
}

func drop(t *testing.T, s *Store) {
	t.Helper()
	lock, err := s.Lock(t.Context(), appKey)
	must(t, err)
	defer lock.Release()
	must(t, lock.Delete(t.Context(), nil))
}

func TestLogOutlivesTheRecord(t *testing.T) {
	eachBackend(t, func(t *testing.T, open func() *Store) {
		rec, err := open().Get(t.Context(), appKey)
		must(t, err)
		rec.History = []Entry{{Time: time.Now().Add(-time.Hour), Action: Create, Result: Succeeded, Token: "t"}}
		write(t, open(), rec)
		open().Log(WithReason(t.Context(), "freeze"), appKey, "stack.app", EventPause, "")
		wantEvents(t, open(), "create", EventPause)
		drop(t, open())
		wantEvents(t, open(), "create", EventPause, EventForget)
		if log := readLog(t, open()); log[0].By != (Actor{}) || log[1].By.Reason != "freeze" || log[1].By.Caller == "" || log[1].Key != appKey {
			t.Fatalf("got %+v", log)
		}
	})
}

func TestLogIsBoundedAndNoiseSparesWhatPeopleDid(t *testing.T) {
	s, _ := newFile(t)
	s.Log(WithReason(t.Context(), strings.Repeat("é", 5000)), appKey, "stack.app", EventPause, "")
	var noise []Entry
	for i := range 3 * logLength {
		noise = append(noise, Entry{Time: time.Now(), Action: Update, Result: Failed, Token: fmt.Sprint(i)})
	}
	s.LogHistory(t.Context(), appKey, "stack.app", noise)
	log := readLog(t, s)
	if len(log) != logLength+1 || log[0].Event != EventPause || len(log[0].By.Reason) > longestText+3 || log[logLength].Token != noise[len(noise)-1].Token {
		t.Fatalf("got %d entries, from %+v", len(log), log[0])
	}
}

func TestLogIsBackedUpAndChecked(t *testing.T) {
	s, opts := newFile(t)
	ctx, file := t.Context(), filepath.Join(t.TempDir(), "backup")
	s.Log(ctx, appKey, "stack.app", EventPause, "")
	_, err := s.Backup(ctx, file)
	must(t, err)
	_, err = s.backend.put(ctx, logPrefix+appKey.String(), []byte("junk"), anyVersion)
	must(t, err)
	var warnings []error
	s.warn = func(err error) { warnings = append(warnings, err) }
	wantEvents(t, s)
	if problems, err := s.Check(ctx); err != nil || len(problems) != 1 || len(warnings) != 1 {
		t.Fatalf("the check gave %q, %v, and reading %v", problems, err, warnings)
	}
	_, err = Restore(ctx, opts, RestoreOptions{File: file, Force: true})
	must(t, err)
	wantEvents(t, s, EventPause)
}

// logless is a backend that cannot write the log.
type logless struct{ backend }

func (b logless) put(ctx context.Context, name string, data []byte, version string) (string, error) {
	if strings.HasPrefix(name, logPrefix) {
		return "", errReadOnly
	}
	return b.backend.put(ctx, name, data, version)
}

func TestFailureToLogOnlyWarns(t *testing.T) {
	s, _ := newFile(t)
	rec, err := s.Get(t.Context(), appKey)
	must(t, err)
	rec.History = []Entry{{Action: Delete, Result: Succeeded, Token: "t"}}
	write(t, s, rec)
	var warning error
	s.backend, s.warn = logless{s.backend}, func(err error) { warning = err }
	drop(t, s)
	wantError(t, warning, "log stack.app")
	if rec, err := s.Get(t.Context(), appKey); err != nil || rec.Version() != "" {
		t.Fatalf("got %v, %v", rec, err)
	}
}

func TestSweepDropsOnlyTheLogOfWhatHasLongGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, opts := newBucket(t)
		s, ctx := opener(t, opts)(), t.Context()
		gone, back := Key{"stack", "1", "r", "gone"}, Key{"stack", "1", "r", "back"}
		s.Log(ctx, appKey, "stack.app", EventPause, "")
		s.Log(ctx, gone, "stack.gone", EventForget, "")
		s.Log(ctx, back, "stack.back", EventForget, "")
		must(t, s.Sweep(ctx))
		time.Sleep(logLife - 24*time.Hour)
		must(t, s.Sweep(ctx))
		s.Log(ctx, back, "stack.back", EventForget, "")
		time.Sleep(48 * time.Hour)
		must(t, s.Sweep(ctx))
		if log := readLog(t, s); len(log) != 3 || slices.ContainsFunc(log, func(e LogEntry) bool { return e.Key == gone }) {
			t.Fatalf("got %+v", log)
		}
	})
}

func TestReasonLastsAsLongAsWhatItExplains(t *testing.T) {
	s, _ := newFile(t)
	for _, step := range []struct {
		reason          string
		change          func(*Control)
		pause, rollback string
	}{
		{"freeze", func(c *Control) { c.Paused = true }, "freeze", ""},
		{"bad", func(c *Control) { c.Rollback.To = "a" }, "freeze", "bad"},
		{"other", func(c *Control) { *c = Control{Paused: true, Rollback: c.Rollback} }, "freeze", "bad"},
		{"", func(c *Control) { c.Paused, c.Rollback.To = false, "b" }, "", ""},
	} {
		must(t, s.Steer(WithReason(t.Context(), step.reason), appKey, step.change))
		if c, err := s.Control(t.Context(), appKey); err != nil || c.PauseReason != step.pause || c.RollbackReason != step.rollback {
			t.Fatalf("after %q: %+v, %v", step.reason, c, err)
		}
	}
}
