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
	// Owner is the config that last declared it, and Aim how that was told where. Either may be missing from an old record.
	Owner Owner `json:"owner,omitzero"`
	Aim   *Aim  `json:"aim,omitempty"`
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
	foreign *foreign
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
