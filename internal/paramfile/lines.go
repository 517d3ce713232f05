package paramfile

import (
	"regexp"
	"strings"
)

type line struct {
	text   string
	number int
}

var (
	assignment = regexp.MustCompile(`^(?:export\s+)?([\pL\pN_][\pL\pN_.-]*)\s*=(.*)$`)
	lineBreak  = regexp.MustCompile(`\r\n?|\n`)
	// The aws cli's shorthand would otherwise pass as a parameter named ParameterKey.
	shorthand = regexp.MustCompile(`^ParameterKey=(\w+),\s*(?:ParameterValue=(.*)|UsePreviousValue=((?i)true))$`)
)

// significantLines returns the trimmed lines that are not blank or comments.
func significantLines(content string) []line {
	var lines []line
	for i, s := range lineBreak.Split(content, -1) {
		if s = strings.TrimSpace(s); s != "" && s[0] != '#' {
			lines = append(lines, line{s, i + 1})
		}
	}
	return lines
}

func lineEntry(l line) (entry, error) {
	e := entry{line: l.number}
	if m := shorthand.FindStringSubmatch(l.text); m != nil {
		e.key, e.value, e.usePrevious = m[1], m[2], m[3] != ""
	} else if m := assignment.FindStringSubmatch(l.text); m != nil {
		e.key, e.value = m[1], m[2]
	} else {
		return e, errorAt(l.number, "not a Key=Value line", "Write one Key=Value on each line, and start a comment with #")
	}
	var ok bool
	if e.value, ok = unquote(strings.TrimSpace(e.value)); !ok {
		return e, errorAt(l.number, "the value of "+e.key+" starts with a quote that does not enclose it",
			"Put the whole value, on one line, in a kind of quote that it does not hold, and any comment on a line of its own")
	}
	return e, nil
}

// unquote drops one pair of enclosing quotes. There are no escapes, so a value
// that only starts with a quote is ambiguous.
func unquote(value string) (unquoted string, ok bool) {
	if value == "" || value[0] != '"' && value[0] != '\'' {
		return value, true
	}
	inner, rest, closed := strings.Cut(value[1:], value[:1])
	return inner, closed && rest == ""
}
