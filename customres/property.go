package customres

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const triggerProperty = "RestackTrigger"

func encode[T any](v T) json.RawMessage {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // strings, and JSON that is known to be valid
	return bytes.TrimSpace(buf.Bytes())
}

func text(s string) Property { return Property{Scalar: encode(s)} }

func (p Property) text() string { return store.Value{JSON: p.Scalar}.Text() }

// render returns p as JSON, with its keys sorted and each scalar as leaf gives it.
func (p Property) render(path string, leaf func(path string, p Property) json.RawMessage) json.RawMessage {
	switch {
	case p.Map != nil:
		entries := make(map[string]json.RawMessage, len(p.Map))
		for _, key := range slices.Sorted(maps.Keys(p.Map)) {
			entries[key] = p.Map[key].render(fmt.Sprintf("%s/%q", path, key), leaf)
		}
		return encode(entries)
	case p.List != nil:
		items := make([]json.RawMessage, len(p.List))
		for i, item := range p.List {
			items[i] = item.render(fmt.Sprint(path, "/", i), leaf)
		}
		return encode(items)
	case p.Unknown:
		return json.RawMessage("null")
	}
	return leaf(path, p)
}

func asTyped(_ string, p Property) json.RawMessage { return p.Scalar }

// asString is how CloudFormation passes every scalar.
func asString(_ string, p Property) json.RawMessage { return encode(p.text()) }

// find returns the first property at or below p for which match holds.
func (p Property) find(match func(Property) bool) (Property, bool) {
	if match(p) {
		return p, true
	}
	below := slices.Clone(p.List)
	for _, key := range slices.Sorted(maps.Keys(p.Map)) {
		below = append(below, p.Map[key])
	}
	for _, child := range below {
		if found, ok := child.find(match); ok {
			return found, true
		}
	}
	return Property{}, false
}

func (p Property) secrets() (texts []string) {
	p.find(func(p Property) bool {
		if p.Secret && !p.Unknown {
			texts = append(texts, p.text())
		}
		return false
	})
	return texts
}

// input returns p as the provider will see it, so that 3 and "3" differ only where it can tell.
func (p Property) input(mode Mode) reconcile.Text {
	_, unknown := p.find(func(p Property) bool { return p.Unknown })
	return reconcile.Text{Secret: len(p.secrets()) > 0, Unknown: unknown, Value: string(p.render("", mode.scalars()))}
}

func (m Mode) scalars() func(string, Property) json.RawMessage {
	if m == Invoke {
		return asTyped
	}
	return asString
}

// own returns a copy of the spec's properties.
func (s Spec) own() Property {
	all := Property{Map: map[string]Property{}}
	maps.Copy(all.Map, s.Properties)
	return all
}

// sent returns the properties as they are sent, with those that restack adds.
func (s Spec) sent(view reconcile.View) Property {
	all := s.own()
	if s.Mode != Invoke {
		all.Map["ServiceToken"] = text(s.ServiceToken.Value)
	}
	if len(s.Triggers) > 0 {
		var fields []string
		for _, key := range slices.Sorted(maps.Keys(s.Triggers)) {
			fields = append(fields, key, view.Input(key, s.Triggers[key]).Value)
		}
		all.Map[triggerProperty] = text(hashing.Fields(fields...))
	}
	return all
}

// inputs are named for the digest.
func (s Spec) inputs(view reconcile.View) []store.Input {
	inputs := []store.Input{
		view.Input("mode", reconcile.Text{Value: string(s.Mode)}),
		view.Input("service_token", s.ServiceToken),
		view.Input("resource_type", reconcile.Text{Value: s.provider().Type}),
	}
	for key, p := range s.Properties {
		inputs = append(inputs, view.Input("resource_properties."+key, p.input(s.Mode)))
	}
	for key, t := range s.Triggers {
		inputs = append(inputs, view.Input(strings.TrimSuffix("triggers."+key, "."), t))
	}
	if s.Mode == Stack && len(s.Attributes) > 0 {
		inputs = append(inputs, view.Input("attributes", reconcile.Text{Value: string(encode(slices.Sorted(slices.Values(s.Attributes))))}))
	}
	return inputs
}
