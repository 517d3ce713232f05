package template

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Edit sets, adds or deletes one value.
type Edit struct {
	// Path is keys and list indexes from Root, with intrinsics in long form.
	Path []string
	// Value is a Scalar or a Map of Scalars, always written as strings. Nil
	// deletes the key. A missing last key is added.
	Value *Node
}

// Edit returns the body with the edits made and every other byte kept. An edit
// changes the value at its own path only: an alias that no longer equals its
// anchor is written out. Edits that overlap are an error, unless they are equal.
func (t *Template) Edit(edits []Edit) ([]byte, error) {
	want, err := editedTree(t.Root, edits)
	if err != nil {
		return nil, err
	}
	if sameValue(t.Root, want) {
		return slices.Clone(t.body), nil
	}
	body, ok := rewrite(t.body, t.Root, want)
	if got, err := ParseTree(body); !ok || err != nil || !sameValue(got, want) {
		return nil, errors.New("the template cannot be edited without changing other values\n" +
			"Write the properties that name code and nested templates as plain key: value lines")
	}
	return body, nil
}

// editedTree returns what the result must mean. It shares what is unchanged.
func editedTree(root *Node, edits []Edit) (*Node, error) {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return slices.Compare(a.Path, b.Path) })
	copies := nodeCopies{}
	for i, e := range edits {
		var err error
		if i > 0 && e.contradicts(edits[i-1]) {
			err = errors.New("another edit changes the same value")
		} else if err = e.check(); err == nil {
			root, err = copies.set(root, e.Path, freshValue(e.Value))
		}
		if err != nil {
			return nil, fmt.Errorf("cannot edit %s: %w\nReport this as a bug in restack", strings.Join(e.Path, "."), err)
		}
	}
	return root, nil
}

// contradicts needs earlier to sort before e.
func (e Edit) contradicts(earlier Edit) bool {
	n := len(earlier.Path)
	return n <= len(e.Path) && slices.Equal(earlier.Path, e.Path[:n]) &&
		(n < len(e.Path) || !sameValue(earlier.Value, e.Value))
}

func (e Edit) check() error {
	isText := func(n *Node) bool { return n.Is(Scalar) && utf8.ValidString(n.Text) }
	switch {
	case len(e.Path) == 0:
		return errors.New("the path is empty")
	case e.Value == nil, isText(e.Value),
		e.Value.Is(Map) && !slices.ContainsFunc(e.Value.Fields, func(f Field) bool { return !isText(f.Value) }):
		return nil
	}
	return errors.New("the value is neither UTF-8 text nor a mapping of it")
}

// freshValue forgets where n came from, so that it is written as strings.
func freshValue(n *Node) *Node {
	if n == nil {
		return nil
	}
	fresh := &Node{Kind: n.Kind, Style: Quoted, Text: n.Text}
	for _, f := range n.Fields {
		fresh.Fields = append(fresh.Fields, Field{Key: f.Key, Value: freshValue(f.Value)})
	}
	return fresh
}

// nodeCopies holds the nodes that are private to one path, and so may change.
type nodeCopies map[*Node]bool

func (c nodeCopies) own(n *Node) *Node {
	if c[n] {
		return n
	}
	own := *n
	own.Items, own.Fields = slices.Clone(n.Items), slices.Clone(n.Fields)
	c[&own] = true
	return &own
}

func (c nodeCopies) set(n *Node, path []string, value *Node) (_ *Node, err error) {
	if len(path) == 0 {
		if sameValue(n, value) {
			return n, nil
		}
		return value, nil
	}
	n = c.own(n)
	key, last := path[0], len(path) == 1
	i := n.childIndex(key)
	switch {
	case i < 0 && (!last || n.Kind != Map):
		err = fmt.Errorf("the value on line %d has no %s", n.Line, key)
	case n.Kind == List && last && value == nil:
		err = errors.New("an item of a list cannot be deleted")
	case n.Kind == List:
		n.Items[i], err = c.set(n.Items[i], path[1:], value)
	case i >= 0 && last && value == nil:
		n.Fields = slices.Delete(n.Fields, i, i+1)
	case i >= 0:
		n.Fields[i].Value, err = c.set(n.Fields[i].Value, path[1:], value)
	case value != nil:
		n.Fields = append(n.Fields, Field{Key: key, Value: value})
	}
	return n, err
}

// childIndex returns the place of key in Items or Fields, or a negative number.
func (n *Node) childIndex(key string) int {
	if i, err := strconv.Atoi(key); err == nil && i < len(n.Items) && strconv.Itoa(i) == key {
		return i
	}
	return slices.IndexFunc(n.Fields, func(f Field) bool { return f.Key == key })
}

func (n *Node) valuesByKey() map[string]*Node {
	values := make(map[string]*Node, len(n.Fields))
	for _, f := range n.Fields {
		values[f.Key] = f.Value
	}
	return values
}

// sameValue compares meaning: style and key order do not count.
func sameValue(a, b *Node) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	if a.Kind != b.Kind || a.Text != b.Text || len(a.Fields) != len(b.Fields) {
		return false
	}
	values := b.valuesByKey()
	return slices.EqualFunc(a.Items, b.Items, sameValue) &&
		!slices.ContainsFunc(a.Fields, func(f Field) bool { return !sameValue(f.Value, values[f.Key]) })
}
