package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/restack/restack/internal/text"
)

const (
	maxDepth = 200
	// maxExpanded bounds any walk of a tree. Each node counts as its text plus
	// nodeCost, so that aliases of empty values are not free.
	maxExpanded = 16 * MaxSize
	nodeCost    = 8

	bom = "\ufeff"
)

// ParseTree reads any one YAML or JSON document in UTF-8. An empty document is
// a Null node. Errors never quote the body, which may hold secrets.
func ParseTree(body []byte) (*Node, error) {
	if bytes.HasPrefix(body, []byte("\xff\xfe")) || bytes.HasPrefix(body, []byte("\xfe\xff")) {
		return nil, errors.New("the text is UTF-16, which CloudFormation does not read\nSave the file as UTF-8")
	}
	// Only checked, not decoded: spans must refer to the original bytes.
	if _, err := text.Decode(body); err != nil {
		return nil, err
	}
	content := bytes.TrimLeft(body, bom)
	start := len(body) - len(content)
	if json.Valid(content) {
		return readJSON(body, start)
	}
	root, err := readYAML(body, start)
	var syntax *syntaxError
	if !errors.As(err, &syntax) {
		return root, err
	}
	if cause := pastedText(content, syntax.line); cause != nil {
		return nil, cause
	}
	if looksLikeJSON(content) {
		return nil, jsonError(content)
	}
	return nil, err
}

func errorAt(line int, problem, fix string) error {
	return fmt.Errorf("line %d: %s\n%s", line, problem, fix)
}

func tooDeep(line int) error {
	return errorAt(line, fmt.Sprintf("values are nested more than %d levels deep", maxDepth), "Flatten the structure")
}
