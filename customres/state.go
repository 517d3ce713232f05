package customres

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/store"
)

// state is a custom resource's part of its record. Unless there is a wrapper,
// its physical ids exist nowhere else.
type state struct {
	Identity Identity `json:"identity"`
	Timeouts Timeouts `json:"timeouts,omitzero"`
	// Bucket takes responses. It may hold {account} and {region}.
	Bucket    string   `json:"bucket,omitempty"`
	Sensitive []string `json:"sensitive,omitempty"`

	// Wrapper is the id of the wrapping stack. Without one, StackID is made up for the provider.
	Wrapper string `json:"wrapper,omitempty"`
	StackID string `json:"stack_id,omitempty"`
	// Updated and ServiceTimeout are the wrapper's.
	Updated        time.Time     `json:"updated,omitzero"`
	ServiceTimeout time.Duration `json:"service_timeout,omitempty"`
	// Template is the fingerprint of the wrapper as restack left it, and Strayed says that it has another now.
	Template string `json:"template,omitempty"`
	Strayed  bool   `json:"strayed,omitempty"`

	Current *instance                  `json:"current,omitempty"`
	Data    map[string]json.RawMessage `json:"data,omitempty"`
	NoEcho  bool                       `json:"no_echo,omitempty"`
	// Before is what Current was before its last update.
	Before *instance `json:"before,omitempty"`

	// Leftovers have yet to be deleted.
	Leftovers []instance `json:"leftovers,omitempty"`
	// Unanswered timed out. Their answers may still come, with ids that must not be lost.
	Unanswered []message `json:"unanswered,omitempty"`
	// Unsure may have been delivered before its resend was refused. Another try keeps its RequestId.
	Unsure *message `json:"unsure,omitempty"`
	// Doubtful are properties that Current may have in place of its own.
	Doubtful json.RawMessage `json:"doubtful,omitempty"`
	// Latest is the id of the last Create or Update, and Late is set once a late answer has left work to do.
	Latest string `json:"latest,omitempty"`
	Late   bool   `json:"late,omitempty"`
	// Read lists the responses that are stored here, and are to be deleted from the bucket.
	Read []mailbox `json:"read,omitempty"`
}

// instance is one physical resource, with the inputs last applied to it.
type instance struct {
	provider
	ID string `json:"id,omitempty"`
	// Sent are the properties as the provider got them, and Own as the spec gave them.
	Sent    json.RawMessage `json:"sent"`
	Own     json.RawMessage `json:"own"`
	Secrets []string        `json:"secrets,omitempty"`
}

// got reports whether these are the properties that it was sent. Storing them escapes <, > and &.
func (in *instance) got(sent json.RawMessage) bool {
	var was, now bytes.Buffer
	json.HTMLEscape(&was, in.Sent)
	json.HTMLEscape(&now, sent)
	return bytes.Equal(was.Bytes(), now.Bytes())
}

// given lists the secrets that the provider has been given, and may repeat.
func (s *state) given() (texts []string) {
	for _, in := range []*instance{s.Current, s.Before} {
		if in != nil {
			texts = append(texts, in.Secrets...)
		}
	}
	for _, in := range s.Leftovers {
		texts = append(texts, in.Secrets...)
	}
	return texts
}

// secrets adds the Data that is secret in itself.
func (s *state) secrets() []string {
	texts := s.given()
	for _, key := range slices.Sorted(maps.Keys(s.Data)) {
		if s.hides(key) {
			texts = append(texts, store.Value{JSON: s.Data[key]}.Text())
		}
	}
	return texts
}

func (s *state) hides(key string) bool { return s.NoEcho || slices.Contains(s.Sensitive, key) }

func (s *state) outputs() map[string]store.Value {
	outputs, secrets := make(map[string]store.Value, len(s.Data)), s.secrets()
	for key, data := range s.Data {
		v := store.Value{JSON: data}
		v.Secret = s.hides(key) || secret.In(v.Text(), secrets)
		outputs[key] = v
	}
	return outputs
}

func (s *state) live() store.Live {
	live := store.Live{ID: s.Wrapper, State: encode(s)}
	if s.Current == nil {
		return live
	}
	old := s.Before
	if old == nil {
		old = s.Current
	}
	live.ID = s.Current.ID
	live.Values = store.Values{Outputs: s.outputs(), Fields: map[string]store.Value{
		"id":                      store.StringValue(s.Current.ID, secret.In(s.Current.ID, s.secrets())),
		"old_resource_properties": {JSON: old.Own, Secret: len(old.Secrets)+len(s.Current.Secrets) > 0},
	}}
	return live
}

// become makes in the current resource.
func (s *state) become(in instance, data map[string]json.RawMessage, noEcho bool) {
	if s.Before = s.Current; s.Current != nil && s.Current.provider != in.provider {
		s.Before = nil
	}
	s.Current, s.Data, s.NoEcho, s.Doubtful = &in, data, noEcho, nil
	// An invoked function is not told which id to delete, so a Delete for its old resource would hit the new one.
	s.Leftovers = slices.DeleteFunc(s.Leftovers, func(old instance) bool {
		return old.ID == in.ID || in.Mode == Invoke && old.provider == in.provider
	})
}

// abandon lists in for deletion, unless its id is the current one.
func (s *state) abandon(in instance) {
	same := func(other instance) bool { return other.ID == in.ID }
	if in.ID != "" && (s.Current == nil || !same(*s.Current)) && !slices.ContainsFunc(s.Leftovers, same) {
		s.Leftovers = append(s.Leftovers, in)
	}
}

// forget takes in that the provider has deleted the resource with this id.
func (s *state) forget(id string) {
	if s.Leftovers = slices.DeleteFunc(s.Leftovers, func(old instance) bool { return old.ID == id }); s.Current != nil && s.Current.ID == id {
		s.Current, s.Data, s.Doubtful = nil, nil, nil
	}
}

// anySpoken reports whether the provider has, or may have, anything that restack itself asked it for.
func (s *state) anySpoken() bool {
	return s.Wrapper == "" && (s.Current != nil || s.Unsure != nil || len(s.Leftovers)+len(s.Unanswered) > 0)
}
