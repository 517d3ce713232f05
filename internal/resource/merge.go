package resource

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Merged is what becomes of the parameters that the config does not set.
type Merged struct {
	// Values holds each that someone else chose, as a description shows it.
	Values map[string]string
	// Previous names those that the resource still has, in the template's order. The others are sent again.
	Previous []string
}

// Merge keeps each parameter of t that restack does not set, has not managed, and someone evidently chose.
// A rollback, or a resource that is made again, gets back what its revision had kept. live is nil if nothing exists.
func (s *Templated) Merge(t template.Summary, view reconcile.View, live map[string]string, was Deployed, managed []string) (m Merged) {
	var earlier map[string]string
	if view.Replay != nil {
		earlier = view.Replay.Kept
	} else if live == nil && view.Record.Applied != nil {
		earlier = view.Record.Applied.Kept
	}
	for _, p := range t.Parameters {
		value, isLive := live[p.Name]
		if _, isSet := s.Parameters[p.Name]; isSet {
			if s.keepsParameter(p.Name, value, isLive) {
				m.Previous = append(m.Previous, p.Name)
			}
			continue
		}
		old, wasKept := earlier[p.Name]
		isManaged := slices.Contains(managed, p.Name)
		// A NoEcho value that restack has set since is today's secret.
		isSecret := old == cfn.NoEchoValue || p.NoEcho && s.goesBack(view)
		keeps := slices.Contains(s.Keep, p.Name) || !isManaged && was.chosen(p, value) || isSecret
		switch {
		case isLive && keeps:
			m.Previous = append(m.Previous, p.Name)
		case wasKept && old != cfn.NoEchoValue:
			value = old
		case wasKept && view.Replay != nil && live != nil && !onlyOurWork(view.Record):
			s.lacking = cmp.Or(s.lacking, fmt.Errorf("that revision's parameter %s was a secret, and the stack no longer has it, so it would get its default\n"+
				"Put the old template back, set the parameter, and apply", p.Name))
			continue
		default:
			continue
		}
		if m.Values == nil {
			m.Values = map[string]string{}
		}
		m.Values[p.Name] = value
	}
	return m
}

// onlyOurWork reports whether restack created the resource and has seen nobody else update it. A secret that it kept was then the default.
func onlyOurWork(rec *store.Record) bool {
	return slices.ContainsFunc(rec.History, func(e store.Entry) bool { return e.Action == store.Create && e.Result == store.Succeeded }) &&
		!slices.ContainsFunc(rec.History, func(e store.Entry) bool { return e.Result == store.Noted })
}

// chosen reports whether a live value is more than the default that d had for it.
func (d Deployed) chosen(p template.Parameter, value string) bool {
	fallback, had := d.Defaults[p.Name]
	return !had || !isDefault(value, fallback) || value == cfn.NoEchoValue || p.Default == nil
}

// Notes name them for the plan.
func (m Merged) Notes() []string {
	var notes []string
	if len(m.Previous) > 0 {
		notes = append(notes, "keeps the deployed value of "+strings.Join(m.Previous, ", "))
	}
	if restored := m.restored(); len(restored) > 0 {
		notes = append(notes, "restores the earlier value of "+strings.Join(slices.Sorted(maps.Keys(restored)), ", "))
	}
	return notes
}

func (m Merged) restored() map[string]string {
	values := maps.Clone(m.Values)
	maps.DeleteFunc(values, func(name, _ string) bool { return slices.Contains(m.Previous, name) })
	return values
}

// Sent returns the parameters that are sent with a value.
func (s *Templated) Sent(m Merged) map[string]string {
	sent := Plain(s.Parameters)
	maps.DeleteFunc(sent, func(name, _ string) bool { return slices.Contains(m.Previous, name) })
	maps.Copy(sent, m.restored())
	return sent
}

// Values returns the parameters that the template will really have.
func (s *Templated) Values(m Merged) map[string]template.Value {
	values := LiveValues(m.Values)
	for name, v := range s.Parameters {
		switch values[name] = (template.Value{Text: v.Value}); {
		case v.Unknown && slices.Contains(m.Previous, name):
			values[name] = keptNoEcho(name)
		case v.Unknown:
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
			values[name] = keptNoEcho(name)
		}
	}
	return values
}

func keptNoEcho(name string) template.Value {
	return template.Value{Unknown: "parameter " + name + " keeps a NoEcho value"}
}

// MergeTags keeps the live tags that others set. It returns nil if there is none to send or remove.
func (s *Templated) MergeTags(live map[string]string, managed []string) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, live)
	maps.DeleteFunc(tags, func(key, _ string) bool { return slices.Contains(managed, key) })
	for key, v := range s.Tags {
		value, isLive := live[key]
		if _, isKept := s.kept["tags."+key]; isKept && isLive {
			tags[key] = value
		} else if !v.Unknown {
			tags[key] = v.Value
		}
	}
	if len(tags) == 0 && len(managed) == 0 {
		return nil
	}
	return tags
}

// Union returns the names in either list, sorted and each once.
func Union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
