package template

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Likeness is how far a template is known to be one that AWS has returned.
type Likeness int

// The likenesses, from least to most.
const (
	Differs Likeness = iota
	// Alike means the same but for characters that AWS returns as question marks.
	Alike
	Same
)

// Like compares the meaning of two documents. Unlike a [Fingerprint], it passes over no difference
// that could reach a resource. returned may have question marks for what is not ASCII.
func Like(body, returned []byte) Likeness {
	a, errA := ParseTree(body)
	b, errB := ParseTree(returned)
	if errA != nil || errB != nil {
		return Differs
	}
	return like(a, b, nil)
}

func like(a, b *Node, path []string) Likeness {
	if len(path) > 0 && path[len(path)-1] == "Fn::GetAtt" {
		a, b = attributeList(a), attributeList(b)
	}
	if b == nil || a.Kind != b.Kind || len(a.Items) != len(b.Items) || len(a.Fields) != len(b.Fields) {
		return Differs
	}
	result := Same
	if a.Kind == Scalar {
		if result = likeScalar(a, b); result == Alike && isProse(path) {
			return Same
		}
	}
	for i, item := range a.Items {
		result = min(result, like(item, b.Items[i], append(path, "")))
	}
	for _, f := range a.Fields {
		other := b.Get(f.Key)
		if other == nil {
			if i := slices.IndexFunc(b.Fields, func(g Field) bool { return returnedAs(f.Key, g.Key) }); i >= 0 {
				if other = b.Fields[i].Value; !isProse(path) {
					result = min(result, Alike)
				}
			}
		}
		result = min(result, like(f.Value, other, append(path, f.Key)))
	}
	return result
}

func attributeList(n *Node) *Node {
	if resource, attribute, dotted := strings.Cut(n.text(), "."); dotted {
		return &Node{Kind: List, Items: []*Node{scalar(resource), scalar(attribute)}}
	}
	return n
}

// retyped matches what YAML 1.1 reads as other text unless it is quoted, as yes, 012 and 1.10.
var retyped = regexp.MustCompile(`^((?i:yes|no|on|off)|True|TRUE|False|FALSE|[-+]?(0[0-9_]+|0[xb][0-9a-fA-F_]+|[0-9]+\.[0-9]+0|[0-9]+(_[0-9]+)+))$`)

func likeScalar(a, b *Node) Likeness {
	switch {
	case a.Text == b.Text && (a.unquoted() == b.unquoted() || !retyped.MatchString(a.Text)):
		return Same
	case a.Text != b.Text && returnedAs(a.Text, b.Text):
		return Alike
	}
	return Differs
}

func (n *Node) unquoted() bool {
	if n.target != nil {
		return n.target.unquoted()
	}
	return n.Style == Plain
}

var unreturned = regexp.MustCompile(`[?[:^ascii:]]+`)

func returnedAs(text, returned string) bool {
	notASCII := func(r rune) bool { return r >= utf8.RuneSelf }
	return strings.ContainsFunc(text, notASCII) && !strings.ContainsFunc(returned, notASCII) &&
		unreturned.ReplaceAllString(text, "?") == unreturned.ReplaceAllString(returned, "?")
}

// isProse reports whether the text at path is only for people, so that no update would follow a change to it.
func isProse(path []string) bool {
	return len(path) > 0 && (path[0] == "Description" || path[0] == "Metadata") ||
		len(path) == 3 && path[0] == "Parameters" && strings.HasSuffix(path[2], "Description")
}
