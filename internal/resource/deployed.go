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

// Outside ends the name of what someone else has changed.
const Outside = " (changed outside restack)"
