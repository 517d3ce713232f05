package template

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// source recovers byte spans. The YAML library gives only where a node starts,
// as a line and a column counted in characters.
type source struct {
	body  []byte
	chars []int32 // byte offset of each character
	lines []int   // index in chars of each line's first
}

func newSource(body []byte, start int) *source {
	s := &source{body: body, chars: make([]int32, 0, len(body)), lines: []int{0}}
	for i, c := range string(body[start:]) {
		s.chars = append(s.chars, int32(start+i))
		if isBreak(c) && (c != '\r' || s.at(start+i+1) != '\n') {
			s.lines = append(s.lines, len(s.chars))
		}
	}
	return s
}

// isBreak knows the line breaks of YAML 1.1, which the library counts.
func isBreak(c rune) bool {
	return c == '\n' || c == '\r' || c == '\u0085' || c == '\u2028' || c == '\u2029'
}

func isBlank(c rune) bool { return c == ' ' || c == '\t' || isBreak(c) }

func (s *source) at(pos int) byte {
	if pos < len(s.body) {
		return s.body[pos]
	}
	return 0
}

func (s *source) offset(line, column int) int {
	if line >= 1 && line <= len(s.lines) {
		if i := s.lines[line-1] + max(column, 1) - 1; i < len(s.chars) {
			return int(s.chars[i])
		}
	}
	return len(s.body)
}

func (s *source) lineAt(offset int) int {
	char, _ := slices.BinarySearch(s.chars, int32(offset))
	line, _ := slices.BinarySearch(s.lines, char+1)
	return line
}

func (s *source) tabIndented(line int) bool {
	return bytes.HasPrefix(bytes.TrimLeft(s.body[s.offset(line, 1):], " "), []byte("\t"))
}

// until returns the first position from pos whose character satisfies stop.
func (s *source) until(pos int, stop func(rune) bool) int {
	if i := bytes.IndexFunc(s.body[pos:], stop); i >= 0 {
		return pos + i
	}
	return len(s.body)
}

func (s *source) skipBlanks(pos int) int {
	return s.until(pos, func(c rune) bool { return !isBlank(c) })
}

// nextToken skips blanks and comments.
func (s *source) nextToken(pos int) int {
	for pos = s.skipBlanks(pos); s.at(pos) == '#'; {
		pos = s.skipBlanks(s.until(pos, isBreak))
	}
	return pos
}

// content returns where y's own tag and anchor end, and where its value starts.
func (s *source) content(y *yaml.Node, pos int) (propertiesEnd, start int) {
	propertiesEnd = pos
	tag, anchor := y.Kind == yaml.ScalarNode || y.Style&yaml.TaggedStyle != 0, y.Anchor != ""
	for {
		switch {
		case anchor && s.at(pos) == '&':
			anchor, propertiesEnd = false, min(pos+len("&")+len(y.Anchor), len(s.body))
		case tag && s.at(pos) == '!':
			tag, propertiesEnd = false, s.tagEnd(pos)
		default:
			return propertiesEnd, pos
		}
		pos = s.nextToken(propertiesEnd)
	}
}

func (s *source) tagEnd(pos int) int {
	if s.at(pos+1) == '<' {
		return s.until(pos, isBlank)
	}
	return s.until(pos, func(c rune) bool { return isBlank(c) || strings.ContainsRune(",]}", c) })
}

func (s *source) scalar(y *yaml.Node, pos int) (Style, Span) {
	propertiesEnd, start := s.content(y, pos)
	switch {
	case y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return Quoted, Span{start, s.quotedEnd(start)}
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		return Block, Span{start, s.textEnd(s.until(start, isBreak), y.Value)}
	case y.Value == "":
		return Plain, Span{propertiesEnd, propertiesEnd}
	}
	return Plain, Span{start, s.textEnd(start, y.Value)}
}

func (s *source) quotedEnd(start int) int {
	quote := s.at(start)
	for i := start + 1; i < len(s.body); i++ {
		switch c := s.body[i]; {
		case quote == '"' && c == '\\', quote == '\'' && c == quote && s.at(i+1) == quote:
			i++
		case c == quote:
			return i + 1
		}
	}
	return len(s.body)
}

// textEnd finds the end of an unquoted scalar, whose value differs from its
// source only in white space.
func (s *source) textEnd(pos int, value string) int {
	for _, c := range value {
		if !isBlank(c) {
			pos = min(s.skipBlanks(pos)+utf8.RuneLen(c), len(s.body))
		}
	}
	return pos
}

func (s *source) collection(y *yaml.Node, pos int, children []*Node) (Style, Span) {
	_, start := s.content(y, pos)
	end := start
	if len(children) > 0 {
		end = max(end, children[len(children)-1].Span.End)
	}
	if y.Style&yaml.FlowStyle == 0 {
		return Block, Span{start, end}
	}
	// The map in [key: value] has no brackets of its own.
	if y.Kind == yaml.MappingNode && s.at(start) != '{' {
		return Flow, Span{start, end}
	}
	for end < len(s.body) && s.at(end) != ']' && s.at(end) != '}' {
		end = s.nextToken(end + 1)
	}
	return Flow, Span{start, min(end+1, len(s.body))}
}
