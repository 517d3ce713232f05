package awsfake

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

type kind int

const (
	absent kind = iota // also null and AWS::NoValue
	scalar
	sequence
	mapping
)

// value is a part of a template. Scalars keep their text, and short tags are
// in their long form.
type value struct {
	kind   kind
	text   string
	items  []value
	fields map[string]value
}

func text(s string) value { return value{kind: scalar, text: s} }

func texts(list []string) value {
	v := value{kind: sequence}
	for _, s := range list {
		v.items = append(v.items, text(s))
	}
	return v
}

func (v value) get(name string) value { return v.fields[name] }

func (v value) at(i int) value {
	if i < 0 || i >= len(v.items) {
		return value{}
	}
	return v.items[i]
}

// strings reads a list, or a scalar as a list of one.
func (v value) strings() []string {
	if v.kind == scalar {
		return []string{v.text}
	}
	var list []string
	for _, item := range v.items {
		list = append(list, item.text)
	}
	return list
}

// call reports whether v is an intrinsic function.
func (v value) call() (name string, arg value, ok bool) {
	if len(v.fields) == 1 {
		for name, arg := range v.fields {
			return name, arg, name == "Ref" || strings.HasPrefix(name, "Fn::")
		}
	}
	return "", value{}, false
}

func (v value) walk(visit func(value)) {
	visit(v)
	for _, item := range v.items {
		item.walk(visit)
	}
	for _, field := range v.fields {
		field.walk(visit)
	}
}

// flatten keys each scalar by its path, such as "Tags.0.Key".
func (v value) flatten() map[string]string {
	flat := map[string]string{}
	v.flattenInto(flat, "")
	return flat
}

func (v value) flattenInto(flat map[string]string, path string) {
	if v.kind == scalar {
		flat[strings.TrimPrefix(path, ".")] = v.text
	}
	for i, item := range v.items {
		item.flattenInto(flat, path+"."+strconv.Itoa(i))
	}
	for name, field := range v.fields {
		field.flattenInto(flat, path+"."+name)
	}
}

// MarshalJSON writes every scalar as a string, as a provider gets it.
func (v value) MarshalJSON() ([]byte, error) {
	switch v.kind {
	case sequence:
		return json.Marshal(append([]value{}, v.items...))
	case mapping:
		return json.Marshal(v.fields)
	default:
		return json.Marshal(v.text)
	}
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

// parseDocument tries JSON first, as YAML refuses its tabs and surrogate pairs.
func parseDocument(body []byte) (value, error) {
	body = bytes.TrimPrefix(body, []byte("\xef\xbb\xbf"))
	if json.Valid(body) {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		var document any
		err := decoder.Decode(&document)
		return fromJSON(document), err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(body, &document); err != nil || len(document.Content) == 0 {
		return value{}, err
	}
	return fromYAML(document.Content[0])
}

func fromJSON(decoded any) value {
	switch decoded := decoded.(type) {
	case nil:
		return value{}
	case []any:
		v := value{kind: sequence}
		for _, item := range decoded {
			v.items = append(v.items, fromJSON(item))
		}
		return v
	case map[string]any:
		v := value{kind: mapping, fields: map[string]value{}}
		for name, field := range decoded {
			v.fields[name] = fromJSON(field)
		}
		return v
	}
	return text(fmt.Sprint(decoded))
}

func fromYAML(n *yaml.Node) (value, error) {
	children := make([]value, len(n.Content))
	for i, child := range n.Content {
		var err error
		if children[i], err = fromYAML(child); err != nil {
			return value{}, err
		}
	}
	v := text(n.Value)
	switch {
	case n.Kind == yaml.AliasNode:
		return value{}, errors.New("YAML aliases are not allowed in CloudFormation templates")
	case n.Kind == yaml.SequenceNode:
		v = value{kind: sequence, items: children}
	case n.Kind == yaml.MappingNode:
		v = value{kind: mapping, fields: map[string]value{}}
		for pair := range slices.Chunk(children, 2) {
			v.fields[pair[0].text] = pair[1]
		}
	case n.Tag == "!!null":
		v = value{}
	}
	return withTag(n.Tag, v), nil
}

func withTag(tag string, v value) value {
	name, ok := strings.CutPrefix(tag, "!")
	if !ok || name == "" || name[0] == '!' {
		return v
	}
	if name != "Ref" && name != "Condition" {
		name = "Fn::" + name
	}
	return value{kind: mapping, fields: map[string]value{name: v}}
}
