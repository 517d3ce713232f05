package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

// jsonReader exists because YAML parsers refuse some valid JSON, such as
// surrogate pairs and tab indentation.
type jsonReader struct {
	body []byte
	dec  *json.Decoder
	base int // where the decoder's input starts in body
	pos  int // end of the last token
	line int
}

func readJSON(body []byte, start int) (*Node, error) {
	r := jsonReader{body: body, dec: json.NewDecoder(bytes.NewReader(body[start:])), base: start, pos: start, line: 1}
	r.dec.UseNumber()
	return r.value(1)
}

// token reads the next token as a node; brackets give a list or map to fill.
func (r *jsonReader) token() (*Node, error) {
	tok, err := r.dec.Token()
	if err != nil {
		return nil, errorAt(r.line, "invalid JSON", "Correct the syntax")
	}
	start := len(r.body) - len(bytes.TrimLeft(r.body[r.pos:], " \t\r\n,:"))
	r.line += bytes.Count(r.body[r.pos:start], []byte("\n"))
	r.pos = r.base + int(r.dec.InputOffset())
	n := &Node{Kind: Scalar, Line: r.line, Span: Span{start, r.pos}}
	switch tok := tok.(type) {
	case nil:
		n.Kind = Null
	case string:
		n.Text, n.Style = tok, Quoted
	case json.Delim:
		n.Kind, n.Style = List, Flow
		if tok == '{' {
			n.Kind = Map
		}
	default:
		n.Text = string(r.body[start:r.pos])
	}
	return n, nil
}

func (r *jsonReader) value(depth int) (*Node, error) {
	if depth > maxDepth {
		return nil, tooDeep(r.line)
	}
	n, err := r.token()
	if err != nil || n.Style != Flow {
		return n, err
	}
	var children []*Node
	for r.dec.More() {
		child, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	if _, err := r.token(); err != nil {
		return nil, err
	}
	n.Span.End = r.pos
	if n.Kind == List {
		n.Items = children
	} else {
		n.written = children
		n.setFields(pairUp(children))
	}
	return n, nil
}

func pairUp(nodes []*Node) []Field {
	fields := make([]Field, 0, len(nodes)/2)
	for i := 0; i+1 < len(nodes); i += 2 {
		fields = append(fields, Field{Key: nodes[i].Text, Line: nodes[i].Line, Value: nodes[i+1]})
	}
	return fields
}

var (
	jsonStart     = regexp.MustCompile(`^[\s\[]*[{\[]\s*"`)
	jsonCharacter = regexp.MustCompile(`^invalid character '.[^']*'`)
)

func looksLikeJSON(content []byte) bool { return jsonStart.Match(content) }

// jsonError describes why content is not JSON, without quoting any of it.
func jsonError(content []byte) error {
	problem, end := "invalid JSON", 0
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal(content, new(json.RawMessage)), &syntax) {
		end = min(max(int(syntax.Offset)-1, 0), len(content))
		if message := syntax.Error(); !strings.Contains(message, "in literal") {
			problem += ": " + jsonCharacter.ReplaceAllString(message, "unexpected character")
		}
	}
	return errorAt(1+bytes.Count(content[:end], []byte("\n")), problem,
		"Look for a missing comma, quote or bracket there, or a file that was cut short")
}
