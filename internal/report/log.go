package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Log prints a line for each entry.
func (s *Stream) Log(entries []store.LogEntry) {
	if len(entries) == 0 {
		s.Line("Nothing is logged.")
		return
	}
	// An address alone will not do for what was deployed to two places.
	first, shared := map[string]store.Key{}, map[string]bool{}
	for _, e := range entries {
		first[e.Address] = cmp.Or(first[e.Address], e.Key)
		shared[e.Address] = shared[e.Address] || first[e.Address] != e.Key
	}
	rows := [][]string{{"TIME", "ADDRESS", "EVENT", "REVISION", "CALLER", "HOST", "REASON"}}
	for _, e := range entries {
		name, event, revision := e.Address, strings.TrimSpace(string(e.Event)+" "+strings.ReplaceAll(string(e.Result), "_", " ")), Short(e.Digest)
		if shared[name] {
			name += where(e.Key)
		}
		if e.Event == store.EventNote {
			event, _, _ = strings.Cut(e.Message, "\n")
		}
		if e.Event == store.Event(store.Delete) {
			revision = ""
		}
		row := []string{e.Time.UTC().Format(time.RFC3339), name, event, revision, e.By.Caller, e.By.Host, e.By.Reason}
		for i, cell := range row {
			row[i] = cmp.Or(strings.ReplaceAll(Clean(cell), "\t", " "), "-")
		}
		rows = append(rows, row)
	}
	s.table(rows)
}

type logEntry struct {
	Time time.Time `json:"time"`
	identity
	Event   store.Event `json:"event"`
	Result  *string     `json:"result"`
	Digest  *string     `json:"digest"`
	Token   *string     `json:"token"`
	Message *string     `json:"message"`
	Caller  *string     `json:"caller"`
	Host    *string     `json:"host"`
	Reason  *string     `json:"reason"`
}

// LogJSON prints the entries as one document.
func LogJSON(s *Stream, entries []store.LogEntry) error {
	doc := struct {
		FormatVersion int        `json:"format_version"`
		Entries       []logEntry `json:"entries"`
	}{formatVersion, []logEntry{}}
	for _, e := range entries {
		doc.Entries = append(doc.Entries, logEntry{
			Time: e.Time.UTC(), identity: identify(e.Address, e.Key), Event: e.Event,
			Result: orNull(string(e.Result)), Digest: orNull(e.Digest), Token: orNull(e.Token), Message: orNull(e.Message),
			Caller: orNull(e.By.Caller), Host: orNull(e.By.Host), Reason: orNull(e.By.Reason),
		})
	}
	return JSON(s, doc)
}

// Obstacles prints, below a resource's name, why it is not simply converged.
func (s *Stream) Obstacles(r reconcile.Result) {
	said := r.Notes
	if r.Err != nil {
		said = slices.Concat([]string{r.Err.Error()}, said)
	}
	for _, text := range said {
		s.Line(" ", indent(text, "  "))
	}
}
