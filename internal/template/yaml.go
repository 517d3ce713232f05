package template

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// yamlReader turns the library's nodes into ours. An alias shares its anchor's
// children, so the cost of expanding it is counted but never paid here.
type yamlReader struct {
	src     *source
	anchors map[*yaml.Node]anchored
	size    int // of everything read so far, aliases expanded
	deepest int
}

type anchored struct {
	node         *Node
	size, height int
}

func readYAML(body []byte, start int) (*Node, error) {
	src := newSource(body, start)
	doc, err := loadWithDashes(src, body[start:])
	if err != nil {
		return nil, err
	}
	if doc == nil {
		return &Node{Line: 1}, nil
	}
	r := yamlReader{src: src, anchors: map[*yaml.Node]anchored{}}
	return r.value(doc, 1)
}

// loadDocument returns the only document that is not empty, or nil.
func loadDocument(src *source, content []byte) (found *yaml.Node, err error) {
	// The body may come from anyone's URL; a parser bug must not end a daemon.
	defer func() {
		if recover() != nil {
			found, err = nil, errors.New("the YAML parser could not read this text\nCheck it with a YAML linter")
		}
	}()
	dec := yaml.NewDecoder(bytes.NewReader(content))
	for {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, yamlError(src, err)
		}
		if len(doc.Content) == 0 || isNull(doc.Content[0]) {
			continue
		}
		if found != nil {
			return nil, errorAt(doc.Line, "a second YAML document starts here", "Keep one document in the file")
		}
		found = doc.Content[0]
	}
}

func (r *yamlReader) value(y *yaml.Node, depth int) (*Node, error) {
	if y.Kind == yaml.AliasNode {
		return r.alias(y, depth)
	}
	size, deepest := r.size, r.deepest
	r.deepest = depth
	if err := r.charge(y.Line, nodeCost+len(y.Value), depth); err != nil {
		return nil, err
	}
	n, err := r.tagged(y, depth)
	if err != nil {
		return nil, err
	}
	if y.Anchor != "" {
		n.Anchor = y.Anchor
		r.anchors[y] = anchored{n, r.size - size, r.deepest - depth}
	}
	r.deepest = max(r.deepest, deepest)
	return n, nil
}

func (r *yamlReader) charge(line, size, depth int) error {
	r.size += size
	r.deepest = max(r.deepest, depth)
	if depth > maxDepth {
		return tooDeep(line)
	}
	if r.size > maxExpanded {
		return errorAt(line, fmt.Sprintf("YAML aliases expand past %d MB", maxExpanded/MaxSize), "Use fewer aliases of aliases")
	}
	return nil
}

func (r *yamlReader) alias(y *yaml.Node, depth int) (*Node, error) {
	target, done := r.anchors[y.Alias]
	if !done {
		return nil, errorAt(y.Line, "a YAML alias refers to a value that contains it", "Remove the cycle")
	}
	n, start := *target.node, r.src.offset(y.Line, y.Column)
	n.Style, n.Anchor, n.Line, n.target = Alias, "", y.Line, target.node
	n.Span = Span{start, min(start+len("*")+len(y.Value), len(r.src.body))}
	return &n, r.charge(y.Line, target.size, depth+target.height)
}

// tagged reads y and, if it has a short tag, wraps it in the long form.
func (r *yamlReader) tagged(y *yaml.Node, depth int) (*Node, error) {
	start := r.src.offset(y.Line, y.Column)
	n := &Node{Line: y.Line, Span: Span{start, start}}
	if err := r.fill(n, y, depth); err != nil {
		return nil, err
	}
	name := longName(y)
	if name == "" {
		n.Span.Start = start
		return n, nil
	}
	field := Field{Key: name, Line: y.Line, Value: n}
	return &Node{Kind: Map, Style: Short, Fields: []Field{field}, Line: y.Line, Span: Span{start, n.Span.End}}, nil
}

// fill sets the content of n, and moves its span past any tag and anchor.
func (r *yamlReader) fill(n *Node, y *yaml.Node, depth int) error {
	if y.Kind == yaml.ScalarNode {
		n.Style, n.Span = r.src.scalar(y, n.Span.Start)
		if !isNull(y) {
			n.Kind, n.Text = Scalar, y.Value
		}
		return nil
	}
	children := make([]*Node, len(y.Content))
	for i, c := range y.Content {
		var err error
		if children[i], err = r.value(c, depth+1); err != nil {
			return err
		}
	}
	n.Style, n.Span = r.src.collection(y, n.Span.Start, children)
	if y.Kind == yaml.SequenceNode {
		n.Kind, n.Items = List, children
		return nil
	}
	n.Kind, n.written = Map, children
	return fillMap(n, y, children)
}

func fillMap(n *Node, y *yaml.Node, children []*Node) error {
	var fields []Field
	for i, f := range pairUp(children) {
		key := children[2*i]
		switch {
		case key.Kind == List || key.Kind == Map:
			return errorAt(f.Line, "a key is not plain text", "Put quotes round text that starts with {, [ or !, such as {{resolve:...}}")
		case key.Style == Plain && f.Key == "<<":
			merged, err := mergedFields(f)
			if err != nil {
				return err
			}
			fields = append(fields, merged...)
			continue
		case key.Kind == Null:
			f.Key = y.Content[2*i].Value // IAM has a condition operator named Null
		}
		fields = append(fields, f)
	}
	n.setFields(fields)
	return nil
}

func mergedFields(merge Field) ([]Field, error) {
	sources := []*Node{merge.Value}
	if merge.Value.Kind == List {
		sources = merge.Value.Items
	}
	var fields []Field
	for _, source := range sources {
		if source.Kind != Map {
			return nil, errorAt(merge.Line, "<< can only merge mappings", "Give it an alias of a mapping, or a list of them")
		}
		for _, f := range source.Fields {
			f.Merged = true
			fields = append(fields, f)
		}
	}
	return fields, nil
}

func isNull(y *yaml.Node) bool {
	if y.Kind != yaml.ScalarNode {
		return false
	}
	if y.Style&yaml.TaggedStyle != 0 {
		return y.Tag == "!!null"
	}
	return y.Style == 0 && slices.Contains([]string{"", "~", "null", "Null", "NULL"}, y.Value)
}

// longName returns the key that a short tag stands for, or "" if y has none.
func longName(y *yaml.Node) string {
	name, local := strings.CutPrefix(y.Tag, "!")
	switch {
	case !local || name == "" || name[0] == '!':
		return ""
	case name == "Ref" || name == "Condition" || strings.Contains(name, "::"):
		return name
	}
	return "Fn::" + name
}
