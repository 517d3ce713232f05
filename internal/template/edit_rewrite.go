package template

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// rewriter walks a document in the order it is written, beside the tree that it
// must come to mean, and collects the changes to its text.
type rewriter struct {
	source
	splices []splice
	anchors map[string]*Node // what each anchor means in the result, so far
	lost    map[string]bool  // anchors whose text was removed
}

type splice struct {
	Span
	text string
}

// rewrite reports false if its changes collide.
func rewrite(body []byte, root, want *Node) ([]byte, bool) {
	w := rewriter{source: source{body: body}, anchors: map[string]*Node{}, lost: map[string]bool{}}
	w.sync(root, want, -1)
	slices.SortStableFunc(w.splices, func(a, b splice) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	out, pos := make([]byte, 0, len(body)), 0
	for _, s := range w.splices {
		if s.Start == s.End && s.Start < pos { // a new line among deleted ones
			s.Span = Span{pos, pos}
		}
		if s.Start < pos || s.End < s.Start {
			return nil, false
		}
		out, pos = append(append(out, body[pos:s.Start]...), s.text...), s.End
	}
	return append(out, body[pos:]...), true
}

func (w *rewriter) put(start, end int, text string) {
	w.splices = append(w.splices, splice{Span{start, end}, text})
}

// sync makes the text of n mean want. indent is the column of the block
// mapping whose value n is, or -1.
func (w *rewriter) sync(n, want *Node, indent int) {
	delete(w.anchors, n.Anchor)
	if !w.syncInPlace(n, want, indent) {
		w.replace(n, want, indent)
	}
	w.define(n.Anchor, want)
}

// define leaves alone an anchor of the same name inside the value, which wins.
func (w *rewriter) define(anchor string, value *Node) {
	if anchor != "" && w.anchors[anchor] == nil {
		w.anchors[anchor], w.lost[anchor] = value, false
	}
}

// syncInPlace does nothing and reports false if n must be replaced whole.
func (w *rewriter) syncInPlace(n, want *Node, indent int) bool {
	switch {
	case n.Style == Alias:
		return sameValue(w.anchors[n.target.Anchor], want)
	case n.Kind != want.Kind || n.Text != want.Text || len(n.Items) != len(want.Items):
		return false
	case n.Style == Short:
		if len(want.Fields) != 1 || want.Fields[0].Key != n.Fields[0].Key {
			return false
		}
		w.sync(n.Fields[0].Value, want.Fields[0].Value, indent)
	case n.Kind == Map:
		return w.syncMap(n, want)
	}
	for i, item := range n.Items {
		w.sync(item, want.Items[i], -1)
	}
	return true
}

func (w *rewriter) replace(n, want *Node, indent int) {
	w.lose(n)
	var text string
	if n.Anchor != "" {
		text = "&" + n.Anchor + " " + w.flowContent(want, true)
	} else {
		text = w.flow(want, true)
	}
	switch start := n.Span.Start; {
	case start == n.Span.End:
		text = " " + text
	case indent >= 0 && w.column(start) <= indent: // only a list may be level with its key
		text = "  " + text
	}
	w.put(n.Span.Start, n.Span.End, text+w.headerComment(n))
}

// lose notes the anchors in text that goes. Their next user declares them again.
func (w *rewriter) lose(n *Node) {
	if n.Anchor != "" {
		w.lost[n.Anchor] = true
	}
	for _, child := range n.writtenChildren() {
		w.lose(child)
	}
}

func (n *Node) writtenChildren() []*Node {
	switch {
	case n.Style == Alias:
		return nil
	case n.Style == Short:
		return []*Node{n.Fields[0].Value}
	case n.Kind == Map:
		return n.written
	}
	return n.Items
}

// properties returns n's tag and anchor, and where its content starts.
func (w *rewriter) properties(n *Node) (all []string, start int) {
	for start = n.Span.Start; start < n.Span.End && (w.at(start) == '&' || w.at(start) == '!'); {
		end := w.tagEnd(start)
		all, start = append(all, string(w.body[start:end])), w.nextToken(end)
	}
	return all, min(start, n.Span.End)
}

// blockHeader returns the line from the | or > of a block scalar, else "".
func (w *rewriter) blockHeader(n *Node) string {
	if n.Style == Short {
		n = n.Fields[0].Value
	}
	if n.Kind != Scalar || n.Style != Block {
		return ""
	}
	_, start := w.properties(n)
	return string(w.body[start:w.until(start, isBreak)])
}

func (w *rewriter) headerComment(n *Node) string {
	header := w.blockHeader(n)
	if before, _, found := strings.Cut(header, "#"); found {
		return header[len(strings.TrimRight(before, " \t")):]
	}
	return ""
}

// lastHeader returns the header of the block scalar that n ends with, else "".
func (w *rewriter) lastHeader(n *Node) string {
	if children := n.writtenChildren(); len(children) > 0 {
		return w.lastHeader(children[len(children)-1])
	}
	return w.blockHeader(n)
}

func (w *rewriter) lineStart(pos int) int {
	before := w.body[:pos]
	if start := len(bytes.TrimRightFunc(before, func(c rune) bool { return !isBreak(c) })); start > 0 {
		return start
	}
	return pos - len(bytes.TrimLeft(before, bom))
}

func (w *rewriter) column(pos int) int { return pos - w.lineStart(pos) }

// indentBefore returns the start of the line, if only white space precedes pos.
func (w *rewriter) indentBefore(pos int) (start int, alone bool) {
	start = len(bytes.TrimRight(w.body[:pos], " \t"))
	return start, start == 0 || w.body[start-1] == '\n' || w.body[start-1] == '\r'
}

func (w *rewriter) skipSpaces(pos int) int {
	return w.until(pos, func(c rune) bool { return c != ' ' && c != '\t' })
}

// nextLine returns the start of the line after the one that holds pos.
func (w *rewriter) nextLine(pos int) int {
	pos = w.until(pos, isBreak)
	if w.at(pos) == '\r' {
		pos++
	}
	if w.at(pos) == '\n' {
		pos++
	}
	return pos
}

// newline returns the line ending in use around pos.
func (w *rewriter) newline(pos int) string {
	if end := w.until(pos, isBreak); end < w.nextLine(pos) {
		return string(w.body[end:w.nextLine(pos)])
	}
	if bytes.HasSuffix(w.body[:w.lineStart(pos)], []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}
