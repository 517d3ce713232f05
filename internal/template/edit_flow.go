package template

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// flow writes n on one line. It uses and declares anchors only if share is set,
// which needs the text to go where the walk now stands.
func (w *rewriter) flow(n *Node, share bool) string {
	anchor := n.Anchor
	if n.target != nil {
		anchor = n.target.Anchor
	}
	switch {
	case !share || anchor == "":
	case sameValue(w.anchors[anchor], n):
		return "*" + anchor
	case w.lost[anchor]:
		delete(w.anchors, anchor)
		w.lost[anchor] = false
		defer w.define(anchor, n)
		return "&" + anchor + " " + w.flowContent(n, share)
	}
	return w.flowContent(n, share)
}

func (w *rewriter) flowContent(n *Node, share bool) string {
	var parts []string
	switch n.Kind {
	case Scalar:
		return w.flowScalar(n)
	case List:
		for _, item := range n.Items {
			parts = append(parts, w.flow(item, share))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Map:
		for _, f := range n.Fields {
			parts = append(parts, quoteText(f.Key)+": "+w.flow(f.Value, share))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "null"
}

var (
	// typedText covers all that YAML 1.1 reads as a number, date or boolean.
	typedText = regexp.MustCompile(`^(?i:[-+]?[\d.]([\w.:+ -]*[\w.])?|y|n|yes|no|on|off|true|false)$`)
	wordText  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)
)

// flowScalar keeps the type of a value that is copied from elsewhere.
func (w *rewriter) flowScalar(n *Node) string {
	if n.target != nil {
		n = n.target
	}
	properties, _ := w.properties(n)
	for _, p := range properties {
		if p[0] == '!' {
			return p + " " + quoteText(n.Text)
		}
	}
	if n.Style == Plain && typedText.MatchString(n.Text) {
		return n.Text
	}
	return quoteText(n.Text)
}

func blockKey(key string) string {
	if wordText.MatchString(key) && !typedText.MatchString(key) && !strings.EqualFold(key, "null") {
		return key
	}
	return quoteText(key)
}

// quoteText uses only the escapes that JSON and YAML have in common.
func quoteText(s string) string {
	var b strings.Builder
	for _, c := range s {
		switch {
		case c == '"' || c == '\\':
			b.WriteString(`\` + string(c))
		case c == '\n':
			b.WriteString(`\n`)
		case c <= 0xffff && (!unicode.IsPrint(c) || c == unicode.ReplacementChar):
			fmt.Fprintf(&b, `\u%04x`, c)
		default:
			b.WriteRune(c)
		}
	}
	return `"` + b.String() + `"`
}
