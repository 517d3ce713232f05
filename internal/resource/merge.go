package resource

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/store"
)

// Outside ends the name of what someone else has changed.
const Outside = " (changed outside restack)"

// Deployed describes the template that a resource had when it was last seen.
type Deployed struct {
	Fingerprint   string            `json:"fingerprint"`
	Defaults      map[string]string `json:"defaults,omitempty"`
	NoEcho        []string          `json:"no_echo,omitempty"`
	SecretOutputs []string          `json:"secret_outputs,omitempty"`
}

// DeployedFrom describes a template that is sent.
func DeployedFrom(s template.Summary) Deployed {
	d := Deployed{Fingerprint: s.Fingerprint, Defaults: map[string]string{}, SecretOutputs: s.SecretOutputs}
	for _, p := range s.Parameters {
		if p.NoEcho {
			d.NoEcho = append(d.NoEcho, p.Name)
		} else if p.Default != nil {
			d.Defaults[p.Name] = *p.Default
		}
	}
	return d
}

// ReadDeployed describes a template that AWS has returned.
func ReadDeployed(body []byte) Deployed {
	// With no defaults known, every deployed value is kept.
	var summary template.Summary
	if t := ParseDeployed(body); t != nil {
		summary = t.Summary()
	}
	summary.Fingerprint = template.Fingerprint(body)
	return DeployedFrom(summary)
}

// ParseDeployed returns nil for what does not parse. AWS returns a byte-order mark as question marks.
func ParseDeployed(body []byte) *template.Template {
	t, _ := template.Parse([]byte(strings.TrimLeft(string(body), "?")))
	return t
}

// ReadBack returns parameters that were sent as a description would show them.
func (d Deployed) ReadBack(sent map[string]string) map[string]string {
	shown := make(map[string]string, len(sent))
	for key, v := range sent {
		if shown[key] = v; slices.Contains(d.NoEcho, key) {
			shown[key] = cfn.NoEchoValue
		}
	}
	return shown
}

// Kept lists the parameters of t that keep their live value: of those that
// restack does not set, and has not managed, each that someone evidently chose.
func (s *Templated) Kept(t template.Summary, live map[string]string, was Deployed, managed []string) []string {
	var keep []string
	for _, p := range t.Parameters {
		value, isDeployed := live[p.Name]
		if _, isSet := s.Parameters[p.Name]; isSet || !isDeployed {
			continue
		}
		oldDefault, hadDefault := was.Defaults[p.Name]
		chosen := !hadDefault || !isDefault(value, oldDefault) || value == cfn.NoEchoValue || p.Default == nil
		if slices.Contains(s.Keep, p.Name) || chosen && !slices.Contains(managed, p.Name) {
			keep = append(keep, p.Name)
		}
	}
	return keep
}

// Values returns the parameters that the template will really have.
func (s *Templated) Values(live map[string]string, keep []string) map[string]template.Value {
	values := LiveValues(live)
	maps.DeleteFunc(values, func(name string, _ template.Value) bool { return !slices.Contains(keep, name) })
	for name, v := range s.Parameters {
		if values[name] = (template.Value{Text: v.Value}); v.Unknown {
			values[name] = template.Value{Unknown: "parameter " + name + " is known after apply"}
		}
	}
	return values
}

// LiveValues returns a description's parameters as a template sees them.
func LiveValues(live map[string]string) map[string]template.Value {
	values := map[string]template.Value{}
	for name, text := range live {
		if values[name] = (template.Value{Text: text}); text == cfn.NoEchoValue {
			values[name] = template.Value{Unknown: "parameter " + name + " keeps a NoEcho value"}
		}
	}
	return values
}

// MergeTags keeps the live tags that others set. It returns nil if there is none to send or remove.
func (s *Templated) MergeTags(live map[string]string, managed []string) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, live)
	maps.DeleteFunc(tags, func(key, _ string) bool { return slices.Contains(managed, key) && !slices.Contains(s.keepTags, key) })
	if maps.Copy(tags, Plain(s.Tags)); len(tags) == 0 && len(managed) == 0 {
		return nil
	}
	return tags
}

// Changed lists the values that no longer have their keyed hash in baseline. Both are named as inputs are.
func Changed(baseline, now map[string]string, applied *store.Revision, hash func(string) string) []store.Reason {
	var reasons []store.Reason
	for _, name := range slices.Sorted(maps.Keys(baseline)) {
		if hash(now[name]) == baseline[name] {
			continue
		}
		r := store.Reason{Input: name + Outside}
		for _, in := range applied.Inputs {
			if in.Name == name && in.Secret {
				r.From, r.To = secret.Masked, secret.Masked
			} else if in.Name == name && in.Label == "" {
				r.From, r.To = cmp.Or(now[name], `""`), cmp.Or(in.Value, `""`)
			}
		}
		reasons = append(reasons, r)
	}
	return reasons
}

// Union returns the names in either list, sorted and each once.
func Union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
