package stack

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/store"
)

// state is a stack's part of its record.
type state struct {
	// These let a stack be deleted after it has left the config.
	Identity      awsclient.Identity `json:"identity"`
	DeleteTimeout time.Duration      `json:"delete_timeout,omitempty"`

	// Own is the id of the stack that restack has written to or adopted. No other is deleted.
	Own     string  `json:"own,omitempty"`
	Managed managed `json:"managed,omitzero"`
	// Baseline holds a keyed hash of each managed value, as restack left it.
	Baseline map[string]string `json:"baseline,omitempty"`
	// Left and Seen mark the description as restack left it, and as it last saw it.
	Left    string    `json:"left,omitempty"`
	Seen    string    `json:"seen,omitempty"`
	Updated time.Time `json:"updated,omitzero"`
	// Deployed describes the template that the stack had when it was last seen.
	Deployed resource.Deployed `json:"deployed,omitzero"`
	Content  bundle.Memory     `json:"content,omitzero"`
	Met      resource.Met      `json:"met,omitzero"`
	// Tree is what restack last deployed.
	Tree tree `json:"tree,omitzero"`
	// Continued is set once a failed rollback has been continued in vain.
	Continued bool `json:"continued,omitempty"`
}

// managed is what restack has set, and so must undo when the config drops it.
type managed struct {
	Parameters []string `json:"parameters,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	Role       bool     `json:"role,omitempty"`
	Notify     bool     `json:"notify,omitempty"`
	Alarms     bool     `json:"alarms,omitempty"`
	Protection *bool    `json:"protection,omitempty"`
	// Policy is a keyed hash.
	Policy string `json:"policy,omitempty"`
}

// include adds what a call has set, without forgetting what it may have failed to undo.
func (m *managed) include(sent managed) {
	m.Parameters, m.Tags = resource.Union(m.Parameters, sent.Parameters), resource.Union(m.Tags, sent.Tags)
	m.Role, m.Notify, m.Alarms = m.Role || sent.Role, m.Notify || sent.Notify, m.Alarms || sent.Alarms
}

// mark changes with every operation on the stack. The values are for emulators that keep no time.
func mark(s *cfn.Stack) string {
	return hashing.Bytes(fmt.Appendf(nil, "%q %q %q %d %q %q %q", s.ID, s.Status, s.Description, s.Updated.UnixMilli(), s.Parameters, s.Tags, s.Outputs))[:32]
}

// values returns what m covers, named as the inputs of a revision are.
// A NoEcho parameter reads as asterisks, so a change to it cannot be seen.
func (m managed) values(s *cfn.Stack, fingerprint string) map[string]string {
	values := map[string]string{"template": fingerprint}
	for _, key := range m.Parameters {
		if v, ok := s.Parameters[key]; ok {
			values["parameters."+key] = v
		}
	}
	for _, key := range m.Tags {
		values["tags."+key] = s.Tags[key]
	}
	if m.Role {
		values[roleInput] = s.RoleARN
	}
	if m.Notify {
		values[notifyInput] = topics(s)
	}
	return values
}

// forgetStack keeps what could be read, or its loss would pass for a new revision.
func (s *state) forgetStack() {
	*s = state{Identity: s.Identity, DeleteTimeout: s.DeleteTimeout, Content: bundle.Memory{Readable: s.Content.Readable}}
}

// leave takes the stack as restack's own work.
func (s *state) leave(stack *cfn.Stack, hash func(string) string) {
	s.Baseline = s.Managed.values(stack, s.Deployed.Fingerprint)
	for name, v := range s.Baseline {
		s.Baseline[name] = hash(v)
	}
	s.Left, s.Seen, s.Updated = mark(stack), mark(stack), stack.Updated
}

// live returns what to record of a stack. An output stays secret while its
// value does, since the secret in it may be one that has been replaced.
func (s state) live(stack *cfn.Stack, before store.Values, secrets []string) store.Live {
	data, _ := json.Marshal(s) // plain fields always encode
	if stack.Deleted() {
		return store.Live{State: data}
	}
	values := store.Values{Outputs: map[string]store.Value{}, Fields: map[string]store.Value{"id": store.StringValue(stack.ID, false)}}
	// Until the template behind this description has been read, any output may echo a NoEcho parameter.
	if mark(stack) != s.Seen {
		values.Outputs = before.Outputs
		return store.Live{ID: stack.ID, Values: values, State: data}
	}
	for _, key := range slices.Sorted(maps.Keys(stack.Outputs)) {
		text, was := stack.Outputs[key], before.Outputs[key]
		hide := slices.Contains(s.Deployed.SecretOutputs, key) || secret.In(text, secrets) || was.Secret && was.Text() == text
		values.Outputs[key] = store.StringValue(text, hide)
	}
	return store.Live{ID: stack.ID, Values: values, State: data}
}
