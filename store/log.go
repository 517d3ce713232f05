package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// An operation is logged by its record's history, in the write that records its outcome.
// Each key also has an item for what people asked, and for the history that its record is about to lose.
const (
	// logPrefix lies among the marks, so that any release backs it up and restores it. No mark's name has a slash.
	logPrefix = markPrefix + "log/"
	// logLength is how many routine entries an item keeps, and how many of the rest.
	logLength = 100
	// longestText bounds a message or a reason, in bytes.
	longestText = 1000
)

// Event is what an entry of the log is about: one of these, or an [Action].
type Event string

// What a person can ask for, and how a resource enters and leaves the state without an operation.
const (
	EventApprove  Event = "approve"
	EventRollback Event = "rollback"
	EventCancel   Event = "cancel"
	EventPause    Event = "pause"
	EventResume   Event = "resume"
	EventAdopt    Event = "adopt"
	EventForget   Event = "forget"
	// EventNote is for what restack only saw, such as someone else's operation.
	EventNote Event = "note"
)

// Running is the result in the log of an operation that is still in the journal.
const Running Result = "in_progress"

// LogEntry is one line of the log.
type LogEntry struct {
	Time    time.Time `json:"time"`
	Key     Key       `json:"key,omitzero"`
	Address string    `json:"address"`
	Event   Event     `json:"event"`
	// Result and Token are set for an operation.
	Result  Result `json:"result,omitempty"`
	Token   string `json:"token,omitempty"`
	Digest  string `json:"digest,omitempty"`
	Message string `json:"message,omitempty"`
	// By is zero for what others did, and for what was recorded before there was a log.
	By Actor `json:"by,omitzero"`

	_ [0]func() // not comparable, so that it may gain any field
}

// Log adds what this process has just done to the log. The digest may be empty.
// A failure only goes to Options.Warn, since the deed stands.
func (s *Store) Log(ctx context.Context, key Key, address string, event Event, digest string) {
	s.addToLog(ctx, key, []LogEntry{{Time: time.Now().UTC(), Address: address, Event: event, Digest: digest, By: s.Actor(ctx, key)}})
}

// LogHistory copies entries of a record's history to the log, where they outlive it. It fails as Log does.
func (s *Store) LogHistory(ctx context.Context, key Key, address string, history []Entry) {
	s.addToLog(ctx, key, logOfHistory(address, history))
}

func (s *Store) addToLog(ctx context.Context, key Key, added []LogEntry) {
	if len(added) == 0 {
		return
	}
	err := s.swap(ctx, logPrefix+key.String(), func(it item) ([]byte, bool) {
		entries, _ := s.decodeLog(it) // a missing or damaged one starts anew
		plain, _ := json.Marshal(trimLog(mergeLogs(entries, added)))
		return plain, true
	})
	if err != nil && s.warn != nil {
		s.warn(fmt.Errorf("log %s: %w", added[0].Address, err))
	}
}

func (s *Store) decodeLog(it item) (entries []LogEntry, err error) {
	plain, err := s.key.open(it.name, it.data)
	if err == nil && json.Unmarshal(plain, &entries) != nil {
		return nil, fmt.Errorf("%s is %w", it.name, ErrDamaged)
	}
	return entries, err
}

func logOfHistory(address string, history []Entry) []LogEntry {
	entries := make([]LogEntry, len(history))
	for i, e := range history {
		entry := LogEntry{Time: e.Time, Address: address, Event: Event(e.Action), Result: e.Result, Token: e.Token, Digest: e.Digest, Message: e.Message, By: e.By}
		switch e.Result {
		case Adopted:
			entry.Event, entry.Result = EventAdopt, ""
		case Noted:
			entry.Event, entry.Result = EventNote, ""
		}
		entries[i] = entry
	}
	return entries
}

// mergeLogs returns the entries of both, oldest first, each once.
func mergeLogs(known, added []LogEntry) []LogEntry {
	all := slices.Clone(known)
	for _, e := range added {
		if !slices.ContainsFunc(all, e.same) {
			e.Message, e.By.Reason = cut(e.Message), cut(e.By.Reason)
			all = append(all, e)
		}
	}
	slices.SortStableFunc(all, func(a, b LogEntry) int { return a.Time.Compare(b.Time) })
	return all
}

// same goes by the token if there is one, since a crash may have an outcome recorded twice.
func (e LogEntry) same(other LogEntry) bool {
	return e.Event == other.Event && e.Result == other.Result && e.Token == other.Token && (e.Token != "" || e.Time.Equal(other.Time))
}

func cut(text string) string {
	if len(text) <= longestText {
		return text
	}
	return strings.ToValidUTF8(text[:longestText], "") + "..."
}

// trimLog keeps two counts, so that no number of routine updates pushes out what a person did.
func trimLog(entries []LogEntry) (kept []LogEntry) {
	counts := map[bool]int{}
	for _, e := range slices.Backward(entries) {
		routine := e.By.Reason == "" && (e.Event == Event(Create) || e.Event == Event(Update) || e.Event == EventNote)
		if counts[routine]++; counts[routine] <= logLength {
			kept = append(kept, e)
		}
	}
	slices.Reverse(kept)
	return kept
}

// leavesSomething reports whether dropping a record is news: it is not empty, and does not end in a deletion.
func leavesSomething(rec *Record) bool {
	if n := len(rec.History); n > 0 {
		return rec.History[n-1].Action != Delete || rec.History[n-1].Result == Failed
	}
	return rec.ID != ""
}
