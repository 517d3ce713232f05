// Package template reads CloudFormation templates, YAML or JSON, without I/O.
//
// Start at [Parse] and [Template.Summary]. [Template.Scan] finds what a template
// pulls in, and [Template.Pin] rewrites it. [ParseTree] reads any document into
// a tree of [Node], where scalars keep their text and every node knows its
// bytes in the original body.
package template

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/restack/restack/internal/text"
)

// MaxSize is the largest template that CloudFormation takes, in bytes.
const MaxSize = 1_000_000

// Template is a parsed template.
type Template struct {
	Root     *Node // a Map, except perhaps from [Template.Include]
	body     []byte
	fragment *fragment // nil for a whole template
}

const checkLocation = "Check that the location names the template itself"

// Parse reads a template. It keeps body, which must not change afterwards.
func Parse(body []byte) (*Template, error) {
	if err := refuseContent(body); err != nil {
		return nil, err
	}
	root, err := ParseTree(body)
	if err != nil {
		return nil, err
	}
	if err := checkShape(root); err != nil {
		return nil, err
	}
	return &Template{Root: root, body: body}, nil
}

func refuseContent(body []byte) error {
	if len(body) > MaxSize {
		return fmt.Errorf("the template is larger than CloudFormation's limit of 1 MB (%d bytes)\nSplit it into nested stacks", MaxSize)
	}
	return refuseMarkup(body)
}

var (
	markupStart = regexp.MustCompile(`^<[!?A-Za-z]`)
	htmlTag     = regexp.MustCompile(`(?i)<(!doctype html|html|head|body|title|meta|script|div|h1)\b`)
	xmlCode     = regexp.MustCompile(`<Code>(\w{1,64})</Code>`)
)

// refuseMarkup names what servers send, with status 200, in place of a file.
func refuseMarkup(body []byte) error {
	body = bytes.TrimLeft(body, bom+" \t\r\n")
	if !markupStart.Match(body) {
		return nil
	}
	if htmlTag.Match(body) {
		return errors.New("this is an HTML page, not a template\nUse the address of the raw file, and check that it needs no login")
	}
	if code := xmlCode.FindSubmatch(body); code != nil {
		return fmt.Errorf("this is an XML error document (%s), not a template\n%s", code[1], checkLocation)
	}
	return errors.New("this is an XML document, not a template\n" + checkLocation)
}

func checkShape(root *Node) error {
	switch {
	case root.Kind == Null:
		return errors.New("the template is empty\nCheck that it was saved or uploaded in full")
	case root.Kind != Map:
		return errorAt(root.Line, "the top level is not a mapping, so this is not a template", checkLocation)
	case root.Get("Resources") == nil:
		return noResources(root)
	}
	for _, f := range root.Fields {
		optional := (f.Key == "Parameters" || f.Key == "Outputs") && f.Value.Kind != Null
		if (optional || f.Key == "Resources") && f.Value.Kind != Map {
			return errorAt(f.Line, f.Key+" is not a mapping", "Write its entries below it, indented, each under its name")
		}
	}
	return nil
}

func noResources(root *Node) error {
	const problem = "the template has no Resources section"
	for _, f := range root.Fields {
		if text.Suggest(f.Key, []string{"Resources"}) != "" {
			return errorAt(f.Line, problem, fmt.Sprintf("Did you mean Resources in place of %q?", f.Key))
		}
	}
	return errorAt(root.Line, problem, checkLocation)
}
