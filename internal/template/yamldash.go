package template

import (
	"bytes"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The library refuses the bare dash in !Join [-, [a, b]], which YAML 1.1 allows.
// So it reads one private-use character in its place, which keeps the columns.
const dashStandIn = "\uf8fe"

var (
	bareDash       = regexp.MustCompile(`[\s\[,]-[,\]}]`)
	standInWritten = regexp.MustCompile(`(?i)\x{f8fe}|\\u(0000)?f8fe`)
)

func loadWithDashes(src *source, content []byte) (*yaml.Node, error) {
	doc, err := loadDocument(src, content)
	if err == nil || !bareDash.Match(content) || standInWritten.Match(content) {
		return doc, err
	}
	for range 2 { // in [-,-] the matches overlap
		content = bareDash.ReplaceAllFunc(content, func(m []byte) []byte {
			return bytes.Replace(m, []byte("-"), []byte(dashStandIn), 1)
		})
	}
	if doc, err = loadDocument(src, content); doc != nil {
		restoreDashes(doc)
	}
	return doc, err
}

func restoreDashes(y *yaml.Node) {
	y.Value = strings.ReplaceAll(y.Value, dashStandIn, "-")
	for _, child := range y.Content {
		restoreDashes(child)
	}
}
