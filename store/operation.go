package store

import (
	"encoding/json"
	"time"
)

// Action is what a pass does to a resource.
type Action string

// The actions. Unknown waits on a value that is known only after apply.
const (
	None    Action = "none"
	Create  Action = "create"
	Update  Action = "update"
	Delete  Action = "delete"
	Unknown Action = "unknown"
)

// Operation is a request, whole, with the token under which it is sent.
type Operation struct {
	Token    string          `json:"token"`
	Action   Action          `json:"action"`
	Revision Revision        `json:"revision"`
	Reasons  []Reason        `json:"reasons,omitempty"`
	Request  json.RawMessage `json:"request"`
	// Replays is the digest of the earlier revision that it goes back to.
	Replays string `json:"replays,omitempty"`
	// Echoes becomes the record's.
	Echoes int `json:"echoes,omitempty"`
	// Stamp is how the real resource stood when the request was made. It is empty once a step has changed that.
	Stamp string `json:"stamp,omitempty"`
	// Settings sums up what the request carries beside the revision.
	Settings string `json:"settings,omitempty"`
	// Secrets are masked in whatever the operation reports.
	Secrets []string  `json:"secrets,omitempty"`
	Started time.Time `json:"started"`
	By      Actor     `json:"by,omitzero"`
}

// Hold is a write that needs approval.
type Hold struct {
	Revision Revision `json:"revision"`
	// Stamp is how the real resource stood, and Rules what was asked of the write.
	Stamp   string    `json:"stamp"`
	Rules   string    `json:"rules,omitempty"`
	Action  Action    `json:"action"`
	Reasons []Reason  `json:"reasons,omitempty"`
	Why     []string  `json:"why"`
	Time    time.Time `json:"time"`
	// Forced says that the write was forced, as the one that an approval releases then is.
	Forced bool `json:"forced,omitempty"`
	// FailedPreviews counts the previews in a row that could not be made, and Previewed is the time of the last.
	FailedPreviews int       `json:"failed_previews,omitempty"`
	Previewed      time.Time `json:"previewed,omitzero"`
	// Check is set if it is a check that holds the write, and not a rule.
	Check *FailedCheck `json:"check,omitempty"`
}

// FailedCheck counts the runs of a check in a row that did not let a revision through.
type FailedCheck struct {
	// Command tells one check from another.
	Command string    `json:"command"`
	Count   int       `json:"count"`
	Time    time.Time `json:"time"`
	// Trouble says why the last run gave no answer.
	Trouble string `json:"trouble,omitempty"`
}

// Why says what keeps a resource from being written.
type Why struct {
	// Reason is a stable code, such as paused, dependency, max_failures, retry or hold.
	Reason string `json:"reason"`
	// On is the address that it waits on, and Until the time of the next try. Either may be zero.
	On    string    `json:"on,omitempty"`
	Until time.Time `json:"until,omitzero"`
	// Text is one sentence for people.
	Text string `json:"text"`
}

// Waiting is a write that a pass wanted and was refused, kept so that the state alone can say why.
type Waiting struct {
	Why    Why    `json:"why"`
	Status string `json:"status"`
	// Key is that of the resource that it waits on, and Cause how that stood. Why holds for as long as that does.
	Key     Key      `json:"key,omitzero"`
	Cause   string   `json:"cause,omitempty"`
	Action  Action   `json:"action"`
	Digest  string   `json:"digest,omitempty"`
	Reasons []Reason `json:"reasons,omitempty"`
	// Trouble says why a gate could not be read.
	Trouble string `json:"trouble,omitempty"`
	// Echoes becomes the operation's.
	Echoes int       `json:"echoes,omitempty"`
	Since  time.Time `json:"since"`
}

// Failure counts the failed operations on one revision.
type Failure struct {
	Revision Revision  `json:"revision"`
	Count    int       `json:"count"`
	Time     time.Time `json:"time"`
	Message  string    `json:"message"`
}
