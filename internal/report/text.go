// Package report prints results and progress, for people and as JSON.
package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/fatih/color"
	"golang.org/x/term"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/store"
)

// Stream is somewhere to print. It remembers the first error in writing.
type Stream struct {
	w        io.Writer
	terminal bool
	colour   bool
	err      error
}

// NewStream returns a Stream that uses colour if w is a terminal that wants it.
func NewStream(w io.Writer) *Stream {
	terminal := IsTerminal(w) && os.Getenv("TERM") != "dumb"
	return &Stream{w: w, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// IsTerminal reports whether a person is at the other end of w.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Write implements io.Writer.
func (s *Stream) Write(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.w.Write(p)
	}
	return n, s.err
}

// Err returns the first error in writing.
func (s *Stream) Err() error { return s.err }

// Line prints the parts, joined by spaces, as one line.
func (s *Stream) Line(parts ...string) {
	_, _ = io.WriteString(s, strings.Join(parts, " ")+"\n") // kept for Err
}

// Error prints an error. Its further lines, which say what to do, are indented.
func (s *Stream) Error(subject string, err error) {
	s.Line(s.paint(color.FgRed, subject+":"), indent(err.Error(), "  "))
}

func (s *Stream) paint(attribute color.Attribute, text string) string {
	if !s.colour {
		return text
	}
	c := color.New(attribute)
	c.EnableColor()
	return c.Sprint(text)
}

func indent(text, by string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Clean(line)
	}
	return strings.Join(lines, "\n"+by)
}

// Clean escapes control characters, so that text from a template or from AWS
// can neither steer the terminal nor pose as a line of its own.
func Clean(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

var hashes = regexp.MustCompile(`\b([0-9a-f]{12})[0-9a-f]{52}\b`)

// Short cuts a hash, or any long value, down to what a person needs.
func Short(value string) string {
	const longest = 80
	value = hashes.ReplaceAllString(value, "$1")
	if runes := []rune(value); len(runes) > longest {
		value = string(runes[:longest]) + "..."
	}
	return Clean(value)
}

// place shows a file below the working directory by its relative path.
func place(location string) string {
	if dir, err := os.Getwd(); err == nil && filepath.IsAbs(location) {
		if rel, err := filepath.Rel(dir, location); err == nil && filepath.IsLocal(rel) {
			location = rel
		}
	}
	return Clean(location)
}

func wordReason(r store.Reason) string {
	input := place(r.Input)
	switch {
	case r.From == "" && r.To == "":
		return input
	case r.From == "":
		return input + ": " + Short(r.To)
	case r.To == "":
		return input + ": removed"
	case r.From == secret.Masked && r.To == secret.Masked:
		return input + ": changed " + secret.Masked
	}
	return fmt.Sprintf("%s: %s -> %s", input, Short(r.From), Short(r.To))
}

func count(n int, what string) string { return strconv.Itoa(n) + " " + what }
