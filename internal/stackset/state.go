package stackset

import (
	"encoding/json"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/store"
)

// The names of the roles' inputs, which are part of the digest.
const (
	adminRoleInput     = "administration_role_arn"
	executionRoleInput = "execution_role_name"
	roleTemplateInput  = "execution_role_template"
)

// state is a stack set's part of its record.
type state struct {
	Access access `json:"access"`
	// Own is the id of the set that restack has written to or adopted. No other is deleted.
	Own     string  `json:"own,omitempty"`
	Managed managed `json:"managed,omitzero"`
	// Baseline holds a keyed hash of each managed value, as restack left it.
	Baseline map[string]string `json:"baseline,omitempty"`
	Deployed resource.Deployed `json:"deployed,omitzero"`
	Content  bundle.Memory     `json:"content,omitzero"`
	Met      resource.Met      `json:"met,omitzero"`
	// Vacant lists each unit/region that was deployed to and shows no instance, as an empty unit does.
	Vacant []string `json:"vacant,omitempty"`
	Cover  cover    `json:"cover,omitzero"`
	// Units are those last listed, and Owed each unit/region that has been listed since and not yet deployed to.
	Units []string `json:"units,omitempty"`
	Owed  []string `json:"owed,omitempty"`
}

// access lets a set be deleted after it has left the config.
type access struct {
	Identity      awsclient.Identity `json:"identity"`
	CallAs        string             `json:"call_as,omitempty"`
	Preferences   cfn.Preferences    `json:"preferences,omitzero"`
	DeleteTimeout time.Duration      `json:"delete_timeout,omitempty"`
}

// cover is the accounts that AWS last found under some units, at any depth.
type cover struct {
	Units    []string `json:"units,omitempty"`
	Accounts []string `json:"accounts,omitempty"`
}

// managed is what restack has set, and so must undo when the config drops it.
type managed struct {
	Parameters    []string `json:"parameters,omitempty"`
	Tags          []string `json:"tags,omitempty"`
	AdminRole     bool     `json:"admin_role,omitempty"`
	ExecutionRole bool     `json:"execution_role,omitempty"`
}

// values returns what is managed, named as the inputs of a revision are.
// A NoEcho parameter reads as asterisks, so a change to it cannot be seen.
func (s *state) values(set *cfn.Set) map[string]string {
	values := map[string]string{"template": s.Deployed.Fingerprint}
	for _, key := range s.Managed.Parameters {
		values["parameters."+key] = set.Parameters[key]
	}
	for _, key := range s.Managed.Tags {
		values["tags."+key] = set.Tags[key]
	}
	if s.Managed.AdminRole {
		values[adminRoleInput] = set.AdminRole
	}
	if s.Managed.ExecutionRole {
		values[executionRoleInput] = set.ExecutionRole
	}
	return values
}

// leave takes the set as restack's own work.
func (s *state) leave(set *cfn.Set, hash func(string) string) {
	s.Baseline = s.values(set)
	for name, v := range s.Baseline {
		s.Baseline[name] = hash(v)
	}
}

// live returns what to record of the set with that id, which is empty if there is none.
func (s *state) live(id string) store.Live {
	data, _ := json.Marshal(s) // plain fields always encode
	if id == "" {
		return store.Live{State: data}
	}
	return store.Live{ID: id, Values: store.Values{Fields: map[string]store.Value{"id": store.StringValue(id, false)}}, State: data}
}
