package notify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// recovered is never sent. It removes the mark, so that the same trouble is news if it comes back.
const recovered Event = "recovered"

// An occurrence is one event at one address.
type occurrence struct {
	event Event
	// id is the same wherever and whenever the occurrence is seen. It is empty for recovered.
	id       string
	resource resource
}

// lasting says that every pass sees it again. An update is in the result of only the pass that recorded it.
func (o occurrence) lasting() bool { return o.event != Updated }

// occurrences returns what r tells of, oldest first.
func occurrences(r reconcile.Result) []occurrence {
	var all []occurrence
	for i, e := range r.History {
		res := describe(r, e.Action, e.Digest, e.Reasons)
		switch {
		case e.Result == store.Succeeded && slices.Contains([]store.Action{store.Create, store.Update, store.Delete}, e.Action):
			all = append(all, occurrence{Updated, hash(Updated, e.Digest, e.Token+stamp(e.Time)), res})
		case e.Result == store.Failed && (r.Status != reconcile.Failed || slices.ContainsFunc(r.History[i+1:], isOperation)):
			res.Error = cut(e.Message, maxError) // otherwise the status tells of it
			all = append(all, occurrence{Failed, hash(Failed, e.Digest, stamp(e.Time)), res})
		}
	}
	res := describe(r, r.Action, r.Digest, r.Reasons)
	switch {
	case r.Status == reconcile.Converged:
		return append(all, occurrence{event: recovered, resource: resource{Address: r.Address}})
	case r.Status == reconcile.Waiting && r.Err == nil:
		return append(all, occurrence{Waiting, hash(Waiting, r.Digest, ""), res})
	case r.Status == reconcile.Waiting:
		res.Error = cut(r.Err.Error(), maxError)
		return append(all, occurrence{Failed, hash(Failed, r.Digest, gist(res.Error)), res})
	case r.Status != reconcile.Failed && string(r.Status) != string(Held):
		return all
	case errors.Is(r.Err, context.Canceled) && len(r.History) == 0:
		return all // restack was stopped, and nothing failed
	case r.Err != nil:
		res.Error = cut(r.Err.Error(), maxError)
	}
	event, when := Event(r.Status), gist(res.Error)
	if !r.Since.IsZero() {
		when = stamp(r.Since)
	}
	return append(all, occurrence{event, hash(event, r.Digest, when), res})
}

func isOperation(e store.Entry) bool { return e.Result == store.Succeeded || e.Result == store.Failed }

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func hash(event Event, digest, when string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %q %q", event, digest, when)))
}

// volatile matches what differs between two tries that fail alike: request ids, and the local port.
var volatile = regexp.MustCompile(`(?i)(request|host)[ _-]?id\W+[\w/+=-]+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|:\d+->`)

func gist(message string) string { return volatile.ReplaceAllString(firstLine(message), "") }

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return line
}

// describe copies what may be sent, which a result's values may not.
func describe(r reconcile.Result, action store.Action, digest string, reasons []store.Reason) resource {
	res := resource{
		Address: r.Address, Name: r.Key.Name, Account: r.Key.Account, Region: r.Key.Region,
		Action: cmp.Or(action, store.None), Digest: digest, Reasons: []store.Reason{}, Notes: []string{},
	}
	for _, reason := range reasons[:min(len(reasons), maxItems)] {
		res.Reasons = append(res.Reasons, store.Reason{Input: cut(reason.Input, maxItem), From: onlyHash(reason.From), To: onlyHash(reason.To)})
	}
	for _, note := range r.Notes[:min(len(r.Notes), maxItems)] {
		res.Notes = append(res.Notes, cut(note, maxItem))
	}
	return res
}

var contentHash = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// onlyHash drops any other value, since a parameter's may be another stack's output.
func onlyHash(value string) string { return contentHash.FindString(value) }
