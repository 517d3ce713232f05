package store

import (
	"encoding/json"
	"net/url"
	"strings"
	"time"
)

// Key identifies a record. Every part is known before anything is applied.
type Key struct {
	Kind    string `json:"kind"`
	Account string `json:"account"`
	Region  string `json:"region"`
	Name    string `json:"name"`
}

// String returns the parts joined by slashes, each escaped as a URL path segment.
func (k Key) String() string {
	parts := []string{k.Kind, k.Account, k.Region, k.Name}
	for i, p := range parts {
		parts[i] = url.PathEscape(p)
	}
	return strings.Join(parts, "/")
}

func parseKey(s string) (Key, bool) {
	parts := strings.Split(s, "/")
	if len(parts) != 4 {
		return Key{}, false
	}
	for i, p := range parts {
		var err error
		if parts[i], err = url.PathUnescape(p); err != nil {
			return Key{}, false
		}
	}
	return Key{parts[0], parts[1], parts[2], parts[3]}, true
}

// Record is all that is remembered about one resource.
type Record struct {
	Key Key `json:"key"`
	// Address is only a label: a renamed block keeps its record.
	Address string `json:"address"`
	// Standalone marks a resource that no config declares, and so is never an orphan.
	Standalone bool `json:"standalone,omitempty"`
	// Author is the config that last wrote it.
	Author Author `json:"author,omitzero"`
	// Orphaned is set once a pass has found that the config no longer declares it.
	Orphaned bool `json:"orphaned,omitempty"`
	// DependsOn orders deletions once the config is gone.
	DependsOn []Key `json:"depends_on,omitempty"`

	Live
	// Applied is the last revision that converged.
	Applied *Revision `json:"applied,omitempty"`
	// Revisions lists those that converged, oldest first, to go back to.
	Revisions []Revision `json:"revisions,omitempty"`
	// Hold is the revision that waits for a person.
	Hold *Hold `json:"hold,omitempty"`
	// Echoes counts the operations in a row that answered a change made during the one before.
	Echoes int `json:"echoes,omitempty"`
	// Recipe lets the node of a Standalone resource be made again.
	Recipe json.RawMessage `json:"recipe,omitempty"`
	// Doubt says why what is deployed may differ from Applied. It calls for another update.
	Doubt string `json:"doubt,omitempty"`
	// Pending is the journal: an operation that may or may not have been sent.
	Pending *Operation `json:"pending,omitempty"`
	// Abandoned lists requests that left the journal having started nothing, in case one arrives late.
	Abandoned []Operation `json:"abandoned,omitempty"`
	Failure   *Failure    `json:"failure,omitempty"`
	// Waiting is what the last pass was not allowed to do, unless Hold or Failure says it all.
	Waiting *Waiting `json:"waiting,omitempty"`
	// Error is why the last pass could not look at the resource or start an operation.
	Error string `json:"error,omitempty"`
	// ErrorSince is when passes began to end in an Error.
	ErrorSince time.Time `json:"error_since,omitzero"`
	// History lists what happened, oldest first.
	History []Entry `json:"history,omitempty"`

	version string
}

// Author tells one config's time in charge of a record from another's.
type Author struct {
	// Config is a keyed hash.
	Config string `json:"config"`
	// Turn goes up each time that Config changes.
	Turn int `json:"turn"`
}

// Live is what was last seen of the real resource.
type Live struct {
	// ID is the resource's id in AWS. It is empty while nothing exists.
	ID     string `json:"id,omitempty"`
	Values Values `json:"values,omitzero"`
	// State belongs to the kind of resource.
	State json.RawMessage `json:"state,omitempty"`
}

// Values are what a resource or a source offers to others.
type Values struct {
	// Outputs are a stack's outputs or a custom resource's Data.
	Outputs map[string]Value `json:"outputs,omitempty"`
	// Fields are attributes with fixed names, such as id or sha256.
	Fields map[string]Value `json:"fields,omitempty"`
}

// Value is any JSON value, and whether it must be kept from people's eyes.
type Value struct {
	JSON   json.RawMessage `json:"json"`
	Secret bool            `json:"secret,omitempty"`
}

// StringValue returns s as a Value.
func StringValue(s string, secret bool) Value {
	data, _ := json.Marshal(s) // a string always encodes
	return Value{JSON: data, Secret: secret}
}

// Text returns a string's own text, and the JSON of any other value.
func (v Value) Text() string {
	var s string
	if len(v.JSON) > 0 && v.JSON[0] == '"' && json.Unmarshal(v.JSON, &s) == nil {
		return s
	}
	return string(v.JSON)
}

// Revision is one state of everything that a resource is made from.
type Revision struct {
	Digest   string    `json:"digest"`
	Inputs   []Input   `json:"inputs,omitempty"`
	Contents []Content `json:"contents,omitempty"`
	// Sources describes the content that it uses through other nodes. It is no part of the digest.
	Sources []Content `json:"sources,omitempty"`
	// Provides and Needs name what resources share behind the config's back, such as exports.
	Provides []string `json:"provides,omitempty"`
	Needs    []string `json:"needs,omitempty"`
	// Kept holds the values that others chose, which are no part of the digest.
	Kept map[string]string `json:"kept,omitempty"`
	// Undone marks one of a record's Revisions that a rollback has left.
	Undone bool `json:"undone,omitempty"`
}

// Input is one named part of a revision. Only Name and Value enter the digest.
type Input struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Label is shown in place of Name: the location, for content.
	Label string `json:"label,omitempty"`
	// Secret says that Value is a keyed hash.
	Secret bool `json:"secret,omitempty"`
}

// Content describes a file or an object that a resource uses.
type Content struct {
	// Name is that of the Input which holds its hash.
	Name string `json:"name,omitempty"`
	// Depth is the place in the tree of contents, which is listed parents first.
	Depth    int    `json:"depth,omitempty"`
	Kind     string `json:"kind"`
	Location string `json:"location,omitempty"`
	ETag     string `json:"etag,omitempty"`
	SHA256   string `json:"sha256,omitempty"`
	Tracked  bool   `json:"tracked,omitempty"`
	Pinned   bool   `json:"pinned,omitempty"`
	// Version, Region and Size let it be found again after it has been overwritten.
	Version string `json:"version,omitempty"`
	Region  string `json:"region,omitempty"`
	Size    int64  `json:"size,omitempty"`
	// Reason says why it is not tracked, or not pinned.
	Reason string `json:"reason,omitempty"`
}

// Reason names something that moved. From is empty for what is new, To for what has gone.
type Reason struct {
	Input string `json:"input"`
	From  string `json:"from"`
	To    string `json:"to"`
}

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

// Result is how an entry of the history ended.
type Result string

// The results.
const (
	Succeeded Result = "succeeded"
	NoEffect  Result = "no_effect" // AWS found nothing to update
	Failed    Result = "failed"
	Adopted   Result = "adopted" // it already ran this revision
	Noted     Result = "noted"   // someone else's operation
)

// Entry is one line of a resource's history.
type Entry struct {
	Time    time.Time `json:"time"`
	Action  Action    `json:"action"`
	Result  Result    `json:"result"`
	Digest  string    `json:"digest,omitempty"`
	Token   string    `json:"token,omitempty"`
	Reasons []Reason  `json:"reasons,omitempty"`
	Message string    `json:"message,omitempty"`
}
