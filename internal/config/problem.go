package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/internal/text"
)

// maxProblems is how many are reported at once.
const maxProblems = 50

// A problem is a mistake in the config. Its summary never holds a secret.
type problem struct {
	at      hcl.Range
	summary string
	detail  string
	// quotes says that the detail may repeat some of the source.
	quotes bool
}

func problemAt(at hcl.Range, summary, detail string) problem {
	return problem{at: at, summary: summary, detail: detail}
}

// problemFrom takes an error's first line as the summary.
func problemFrom(at hcl.Range, err error) problem {
	summary, detail, _ := strings.Cut(err.Error(), "\n")
	return problemAt(at, summary, detail)
}

func tooLarge(at hcl.Range) problem {
	return problemAt(at, fmt.Sprintf("this value is larger than %d MB", maxValueSize>>20), "Look for values that repeat each other.")
}

const tooMuchWorkSummary = "the config takes too many steps to evaluate"

func tooMuchWork(at hcl.Range) problem {
	return problemAt(at, tooMuchWorkSummary, fmt.Sprintf("The limit is %d. Look for loops within loops, or within a block with many instances.", maxSteps))
}

func fromDiagnostics(diags hcl.Diagnostics, fallback hcl.Range) []problem {
	var problems []problem
	for _, d := range diags {
		if d.Severity != hcl.DiagError {
			continue
		}
		p := problem{at: fallback, summary: strings.ToLower(d.Summary[:1]) + d.Summary[1:], detail: d.Detail, quotes: true}
		if d.Summary == "Invalid character" {
			p.summary += "; look for a no-break space, or a single or curly quote"
		}
		if d.Subject != nil && d.Subject.Filename != "" {
			p.at = *d.Subject
		}
		problems = append(problems, p)
	}
	return problems
}

// addProblems keeps one problem for each place, or a mistake would be repeated for each instance.
func addProblems(list, more []problem) []problem {
	for _, p := range more {
		same := func(q problem) bool {
			return q.at == p.at && (p.at.Filename != "" && q.topic() == p.topic() || q == p) ||
				q.summary == tooMuchWorkSummary && p.summary == q.summary
		}
		if len(list) <= maxProblems && !slices.ContainsFunc(list, same) {
			list = append(list, p)
		}
	}
	return list
}

var instanceKey = regexp.MustCompile(`\[[^\]]*\]|\d+`)

// topic is the summary without what differs between instances.
func (p problem) topic() string { return instanceKey.ReplaceAllString(p.summary, "") }

// choices suggests one of the known names, and lists them.
func choices(name string, known []string) string {
	const shown = 20
	if len(known) == 0 {
		return "There are none."
	}
	list := "There are: " + strings.Join(known[:min(shown, len(known))], ", ")
	if len(known) > shown {
		list += fmt.Sprintf(" and %d more", len(known)-shown)
	}
	// Comparing with thousands of names, for each of thousands of instances, would take minutes.
	if best := text.Suggest(name, known[:min(200, len(known))]); best != "" {
		if len(known) > shown { // a cut list would only bury the suggestion
			return fmt.Sprintf("Did you mean %q?", best)
		}
		return fmt.Sprintf("Did you mean %q? %s.", best, list)
	}
	return list + "."
}

func origin(at hcl.Range) string {
	if at.Start.Line == 0 {
		return at.Filename
	}
	return fmt.Sprintf("%s:%d", at.Filename, at.Start.Line)
}

// report returns the problems as one error, or nil.
func (m *module) report(problems []problem) error {
	if len(problems) == 0 {
		return nil
	}
	problems = addProblems(nil, problems)
	slices.SortStableFunc(problems, func(a, b problem) int {
		return cmp.Or(strings.Compare(a.at.Filename, b.at.Filename), a.at.Start.Byte-b.at.Start.Byte)
	})
	var parts []string
	for _, p := range problems[:min(maxProblems, len(problems))] {
		parts = append(parts, m.render(p))
	}
	if len(problems) > maxProblems {
		parts = append(parts, "There are more problems.")
	}
	return errors.New(strings.Join(parts, "\n\n"))
}

func (m *module) render(p problem) string {
	secrets := m.secrets
	out := secret.Mask(p.summary, secrets)
	if p.at.Filename != "" {
		out = origin(p.at) + ": " + out
	}
	line, shown := sourceLine(m.sources[p.at.Filename], p.at.Start.Line)
	if shown {
		out += fmt.Sprintf("\n  %d | %.200s", p.at.Start.Line, secret.Mask(line, secrets))
	}
	switch {
	case p.quotes && !shown && p.at.Start.Line > 0:
		out += "\nThe line is not shown, because it may hold a secret. Check its quotes and brackets: text goes in double quotes."
	case p.detail != "":
		out += "\n" + secret.Mask(p.detail, secrets)
	}
	return out
}

var blockStart = regexp.MustCompile(`^\s*(settings|defaults|locals|[a-z_]+\s+"?[\w-]+"?)\s*\{`)

var opensNotification = regexp.MustCompile(`^\s*notifications?\s*["{\s]\s*[^=\s]|^\s*notifications?\s*\{`)

// sourceLine withholds the lines of a sensitive variable and of a notification. It goes
// by the text, because a block with a syntax error has no tree.
func sourceLine(source []byte, n int) (string, bool) {
	lines := bytes.Split(source, []byte("\n"))
	if source == nil || n < 1 || n > len(lines) {
		return "", false
	}
	first, last := n-1, n
	opens := func(word string) bool { return bytes.HasPrefix(bytes.TrimSpace(lines[first]), []byte(word)) }
	for first > 0 && !blockStart.Match(lines[first]) && !opens("variable") && !opensNotification.Match(lines[first]) {
		first--
	}
	for last < len(lines) && !blockStart.Match(lines[last]) {
		last++
	}
	if opensNotification.Match(lines[first]) || bytes.Contains(bytes.Join(lines[first:last], nil), []byte("sensi")) && !isPlainBlock(lines[first]) {
		return "", false
	}
	return strings.TrimSpace(string(lines[n-1])), true
}

// isPlainBlock reports whether line opens a block that is certainly not a variable.
func isPlainBlock(line []byte) bool {
	words := strings.Fields(string(line))
	return len(words) > 0 && (words[0] == "locals" || words[0] == "defaults" || words[0] == "settings" || kindNamed(words[0]) != nil)
}
