package manual

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const root = "../.."

type page struct {
	path    string
	blocks  []block
	links   []string
	anchors map[string]bool
}

type block struct{ place, language, text string }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// pages returns the README, then the docs.
func pages(t *testing.T) []page {
	t.Helper()
	var all []page
	for _, path := range append(glob(t, "README.md"), glob(t, "docs/*.md")...) {
		all = append(all, readPage(t, path))
	}
	return all
}

// blocks returns every fenced block in one language.
func blocks(t *testing.T, language string) []block {
	t.Helper()
	var found []block
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			if b.language == language {
				found = append(found, b)
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("the manual has no %s block", language)
	}
	return found
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	source := readFile(t, path)
	p := page{path: path, anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	must(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			p.add(node, source)
		}
		return ast.WalkContinue, nil
	}))
	return p
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

func (p *page) add(node ast.Node, source []byte) {
	switch n := node.(type) {
	case *ast.Link:
		p.links = append(p.links, string(n.Destination))
	case *ast.Heading:
		// This is GitHub's rule. goldmark's own drops underscores.
		title := strings.ToLower(string(n.Lines().Value(source)))
		p.anchors[strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-")] = true
	case *ast.FencedCodeBlock:
		if n.Info != nil {
			line := 1 + bytes.Count(source[:n.Info.Segment.Start], []byte("\n"))
			place := fmt.Sprintf("%s:%d", filepath.Base(p.path), line)
			p.blocks = append(p.blocks, block{place, string(n.Language(source)), string(n.Lines().Value(source))})
		}
	}
}
