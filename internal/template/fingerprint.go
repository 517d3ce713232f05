package template

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Fingerprint hashes what a template means, so that a body that was sent can be
// compared with what GetTemplate returns. Layout, key order, quoting and the
// form of intrinsics do not count. Nor do '?' and non-ASCII characters, since
// AWS returns the second as the first; so it cannot stand in for a content hash.
func Fingerprint(body []byte) string {
	stripped := strip(string(body))
	root, err := ParseTree([]byte(stripped))
	if err != nil {
		return digest("text:" + strings.TrimSpace(strings.ReplaceAll(stripped, "\r\n", "\n")))
	}
	return digest(canonical(root).JSON())
}

// fingerprint saves a second parse where stripping would change nothing.
func (t *Template) fingerprint() string {
	if slices.ContainsFunc(t.body, isLost) {
		return Fingerprint(t.body)
	}
	return digest(canonical(t.Root).JSON())
}

func digest(s string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(s))) }

func isLost(c byte) bool { return c == '?' || c >= utf8.RuneSelf }

func strip(s string) string { return string(slices.DeleteFunc([]byte(s), isLost)) }

// canonical strips text once more, since escapes can spell any character.
func canonical(n *Node) *Node {
	c := &Node{Kind: n.Kind, Text: strip(n.Text)}
	for _, item := range n.Items {
		c.Items = append(c.Items, canonical(item))
	}
	for _, f := range n.Fields {
		value := canonical(f.Value)
		if resource, attribute, dotted := strings.Cut(value.Text, "."); dotted && f.Key == "Fn::GetAtt" {
			value = &Node{Kind: List, Items: []*Node{{Kind: Scalar, Text: resource}, {Kind: Scalar, Text: attribute}}}
		}
		c.Fields = append(c.Fields, Field{Key: strip(f.Key), Value: value})
	}
	slices.SortStableFunc(c.Fields, func(a, b Field) int { return strings.Compare(a.Key, b.Key) })
	return c
}
