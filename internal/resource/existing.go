package resource

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Existing is a stack or a stack set as AWS describes it.
type Existing struct {
	Parameters, Tags map[string]string
	// Resolved holds the values that its SSM-typed parameters got, by their names in SSM.
	Resolved     map[string]string
	Capabilities []string
	// Settings holds those of the kind's own inputs that can be read back.
	Settings map[string]string
	Deployed Deployed
	// Operation names the last one that succeeded, and Since is when that began.
	Operation string
	Since     time.Time
}

// differences lists what an update would set, other than content, and e cannot be shown to have.
func (s *Templated) differences(e Existing, t template.Summary, m Merged, own map[string]reconcile.Text) []store.Reason {
	var reasons []store.Reason
	add := func(name string, want reconcile.Text, live string, isLive bool) {
		r := store.Reason{Input: name, To: cmp.Or(want.Value, `""`)}
		if isLive {
			r.From = cmp.Or(live, `""`)
		}
		if want.Secret {
			if r.To = secret.Masked; isLive {
				r.From = secret.Masked
			}
		}
		reasons = append(reasons, r)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Parameters)) {
		want, isList := s.Parameters[name], slices.ContainsFunc(t.Parameters, func(p template.Parameter) bool { return p.Name == name && strings.Contains(p.Type, "List") })
		want.Secret = want.Secret || slices.Contains(e.Deployed.NoEcho, name)
		if live, isLive := e.Parameters[name]; !isLive || live == cfn.NoEchoValue && want.Secret || asRead(live, isList) != asRead(want.Value, isList) {
			add("parameters."+name, want, live, isLive)
		}
	}
	for _, p := range t.Parameters {
		_, isSet := s.Parameters[p.Name]
		_, isKept := m.Values[p.Name]
		if live, isLive := e.Parameters[p.Name]; isLive && !isSet && !isKept && p.Default != nil && !isDefault(live, *p.Default) && !isDefault(*p.Default, live) {
			add("parameters."+p.Name, reconcile.Text{Value: *p.Default, Secret: p.NoEcho}, live, true)
		}
	}
	compare := func(prefix string, wanted map[string]reconcile.Text, values map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if live, isLive := values[key]; !isLive || live != wanted[key].Value {
				add(strings.TrimSuffix(prefix+key, "."), wanted[key], live, isLive)
			}
		}
	}
	compare("tags.", s.Tags, e.Tags)
	compare("triggers.", s.Triggers, nil)
	compare("", thoseSet(own), e.Settings)
	return reasons
}

var spacedComma = regexp.MustCompile(`\s*,\s*`)

// asRead returns a parameter's value as CloudFormation reads it.
func asRead(value string, isList bool) string {
	if isList {
		return spacedComma.ReplaceAllString(strings.TrimSpace(value), ",")
	}
	return value
}

func thoseSet(own map[string]reconcile.Text) map[string]reconcile.Text {
	set := maps.Clone(own)
	maps.DeleteFunc(set, func(_ string, v reconcile.Text) bool { return v.Value == "" })
	return set
}

// Unmanaged returns the tags and settings of e that others chose, named as inputs are.
// managed lists the names that restack has set before.
func (s *Templated) Unmanaged(e Existing, own map[string]reconcile.Text, managed []string) map[string]string {
	values := map[string]string{}
	for key, v := range e.Tags {
		if _, isSet := s.Tags[key]; !isSet {
			values["tags."+key] = v
		}
	}
	for name, v := range e.Settings {
		if v != "" && own[name].Value == "" {
			values[name] = v
		}
	}
	maps.DeleteFunc(values, func(name, _ string) bool { return slices.Contains(managed, name) })
	if len(values) == 0 {
		return nil
	}
	return values
}

// GiveBack is for a rollback, once its inputs have been named. It sets each tag that restack has taken over
// since to the value that others had chosen, and returns the same of the kind's own settings.
func (s *Templated) GiveBack(r *store.Revision, managed []string) (settings map[string]string) {
	if r == nil {
		return nil
	}
	tags, settings := map[string]reconcile.Text{}, map[string]string{}
	for _, name := range managed {
		value, had := r.Unmanaged[name]
		if key, isTag := strings.CutPrefix(name, "tags."); had && isTag {
			tags[key] = reconcile.Text{Value: value}
		} else if had {
			settings[name] = value
		}
	}
	maps.Copy(tags, s.Tags)
	s.Tags = tags
	return settings
}

// ManagedNames names as inputs the tags, and the settings that are true.
func ManagedNames(tags []string, settings map[string]bool) (names []string) {
	for _, key := range tags {
		names = append(names, "tags."+key)
	}
	for name, managed := range settings {
		if managed {
			names = append(names, name)
		}
	}
	return names
}
