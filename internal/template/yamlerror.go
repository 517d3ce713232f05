package template

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// syntaxError marks text that is not YAML at all, and so may be broken JSON.
type syntaxError struct {
	error
	line int
}

const quoteFix = "Check the indentation, and put quotes round values that hold ': ' or start with a symbol"

// yamlError rewords the library's error, dropping what it quotes of the body.
func yamlError(src *source, err error) error {
	var load *yaml.LoadError
	if !errors.As(err, &load) {
		return &syntaxError{errors.New("invalid YAML\n" + quoteFix), 0}
	}
	line, problem, fix := load.Mark.Line, load.Message, quoteFix
	if line == 0 {
		line = src.lineAt(load.Mark.Index)
	}
	switch {
	case strings.Contains(problem, "max depth"):
		return tooDeep(line)
	case strings.Contains(problem, "anchor '"):
		problem, fix = "an alias names no earlier anchor", "Define the anchor first, or put quotes round a value that starts with *"
	case strings.HasPrefix(problem, "found character '"), strings.HasPrefix(problem, "cannot construct"):
		problem = "a tag that cannot be used"
	case src.tabIndented(line):
		problem, fix = "a tab is used for indentation", "Indent YAML with spaces"
	case load.ContextMark.Line > 0 && load.ContextMark.Line != line && load.ContextMsg != "":
		problem += fmt.Sprintf(" (%s from line %d)", load.ContextMsg, load.ContextMark.Line)
	}
	return &syntaxError{errorAt(line, "invalid YAML: "+problem, fix), line}
}

// pastedText names what comes along when text is copied from a page or a chat,
// if that is at or just before the line of a syntax error.
func pastedText(content []byte, errorLine int) error {
	n := 0
	for line := range bytes.Lines(content) {
		n++
		line = bytes.TrimLeft(line, " \t")
		switch {
		case n > errorLine:
			return nil
		case n > 1 && n < errorLine-1:
		case bytes.HasPrefix(line, []byte("```")):
			return errorAt(n, "a Markdown code fence is not YAML or JSON", "Remove the ``` lines")
		case bytes.HasPrefix(line, []byte("//")), bytes.HasPrefix(line, []byte("/*")):
			return errorAt(n, "neither JSON nor YAML has // or /* comments", "Remove the comment")
		case bytes.HasPrefix(line, []byte("\u00a0")), bytes.Contains(line, []byte(":\u00a0")), bytes.Contains(line, []byte("\u00a0:")):
			return errorAt(n, "a non-breaking space stands where a space belongs", "Replace it with an ordinary space")
		}
	}
	return nil
}
