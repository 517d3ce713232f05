package template

import "encoding/json"

// Kind says which fields of a Node are in use.
type Kind uint8

// The kinds of node. Numbers, booleans and dates are all scalars.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Style is how a node was written, which decides what text may replace it.
type Style uint8

// The styles of node.
const (
	Plain  Style = iota // an unquoted scalar
	Quoted              // a scalar in single or double quotes
	Block               // a | or > scalar, or an indented list or map
	Flow                // a list or map in brackets
	Short               // a short tag such as !Ref, held as a map of one field
	Alias               // *name; the children are shared with the anchor, and so are their spans
)

// Span is the bytes [Start, End) of the original body. It includes quotes,
// anchor and tag, except that the argument of a Short node starts after both.
type Span struct{ Start, End int }

// Node is a YAML or JSON value with intrinsics in long form, aliases and merge
// keys resolved. Nodes may be shared, so treat them as read-only.
type Node struct {
	Kind     Kind
	Style    Style
	Text     string  // a Scalar's text, never converted
	Items    []*Node // a List's values
	Fields   []Field // a Map's entries in document order, each key once
	Shadowed []Field // entries that lost to a later duplicate key
	Anchor   string  // set where aliases may refer to this node
	Line     int
	Span     Span

	written []*Node // a Map's keys and values in turn, as in the body
	target  *Node   // what an Alias refers to
}

// Field is one entry of a map.
type Field struct {
	Key    string
	Line   int // of the key
	Value  *Node
	Merged bool // came through <<, so Value is written elsewhere
}

// Get follows keys through maps. It returns nil if one is absent or n is nil.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		var next *Node
		for _, f := range n.fields() {
			if f.Key == key {
				next = f.Value
				break
			}
		}
		n = next
	}
	return n
}

// Is reports whether n is present and of that kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// JSON returns n as compact JSON in document order, with scalars as strings.
func (n *Node) JSON() string { return string(n.appendJSON(nil)) }

func (n *Node) appendJSON(b []byte) []byte {
	switch n.Kind {
	case Scalar:
		return appendQuoted(b, n.Text)
	case List:
		b = append(b, '[')
		for i, item := range n.Items {
			if i > 0 {
				b = append(b, ',')
			}
			b = item.appendJSON(b)
		}
		return append(b, ']')
	case Map:
		b = append(b, '{')
		for i, f := range n.Fields {
			if i > 0 {
				b = append(b, ',')
			}
			b = f.Value.appendJSON(append(appendQuoted(b, f.Key), ':'))
		}
		return append(b, '}')
	}
	return append(b, "null"...)
}

func appendQuoted(b []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // cannot fail for a string
	return append(b, quoted...)
}

func (n *Node) fields() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

func (n *Node) items() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

func (n *Node) text() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// hasField reports whether match holds for a map entry at any depth.
func (n *Node) hasField(match func(Field) bool) bool {
	for _, item := range n.items() {
		if item.hasField(match) {
			return true
		}
	}
	for _, f := range n.fields() {
		if match(f) || f.Value.hasField(match) {
			return true
		}
	}
	return false
}

// setFields keeps each key once. The last written wins; merged entries only
// fill gaps, and among them the first wins, as YAML defines.
func (n *Node) setFields(fields []Field) {
	index := make(map[string]int, len(fields))
	for _, f := range fields {
		i, seen := index[f.Key]
		switch {
		case !seen:
			index[f.Key] = len(n.Fields)
			n.Fields = append(n.Fields, f)
		case !f.Merged:
			if !n.Fields[i].Merged {
				n.Shadowed = append(n.Shadowed, n.Fields[i])
			}
			n.Fields[i] = f
		}
	}
}
