// Package paramfile reads stack parameters from the files that people have:
// aws cli lists, CodePipeline configurations, Git sync deployment files, plain
// YAML or JSON maps, and Key=Value lines. The content decides which it is.
//
// Values keep their text, and errors never quote one: it may be a secret.
package paramfile

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/internal/text"
)

const maxSize = 1_000_000

// File is the content of a parameter file. Its maps are never nil.
type File struct {
	Parameters  map[string]string
	Tags        map[string]string
	StackPolicy string         // JSON, from a CodePipeline configuration
	UsePrevious []string       // parameters marked UsePreviousValue: true
	Lines       map[string]int // where each parameter is first given
}

// Parse reads data. The name is only used in errors.
func Parse(name string, data []byte) (*File, error) {
	r := reader{
		file:     File{Parameters: map[string]string{}, Tags: map[string]string{}, Lines: map[string]int{}},
		tagLines: map[string]int{},
	}
	if err := r.read(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &r.file, nil
}

type reader struct {
	file     File
	tagLines map[string]int
}

// entry is a key and its value, whichever shape they came in.
type entry struct {
	key, value  string
	line        int
	usePrevious bool
}

func (r *reader) read(data []byte) error {
	if len(data) > maxSize {
		return fmt.Errorf("larger than the limit of 1 MB (%d bytes)\nCheck that this is the parameter file", maxSize)
	}
	data, err := text.Decode(data)
	if err != nil {
		return err
	}
	if lines := significantLines(string(data)); len(lines) == 0 || assignment.MatchString(lines[0].text) {
		return addEach(lines, lineEntry, r.addParameter)
	}
	root, err := template.ParseTree(data)
	if err != nil {
		return err
	}
	return r.readTree(root)
}

// parameterName is wider than CloudFormation's rule, so that a near miss gets a
// suggestion from the template. It keeps stray text from being quoted as a key.
var parameterName = regexp.MustCompile(`^[\pL\pN_.-]{1,255}$`)

func (r *reader) addParameter(e entry) error {
	first, seen := r.file.Lines[e.key]
	if seen {
		if value, set := r.file.Parameters[e.key]; value != e.value || set == e.usePrevious {
			return conflict(e, first)
		}
		return nil
	}
	r.file.Lines[e.key] = e.line
	if e.usePrevious {
		r.file.UsePrevious = append(r.file.UsePrevious, e.key)
	} else {
		r.file.Parameters[e.key] = e.value
	}
	return nil
}

func (r *reader) addTag(e entry) error {
	if first, seen := r.tagLines[e.key]; seen && r.file.Tags[e.key] != e.value {
		return conflict(e, first)
	}
	r.file.Tags[e.key], r.tagLines[e.key] = e.value, e.line
	return nil
}

func conflict(e entry, first int) error {
	return errorAt(e.line, fmt.Sprintf("%s is given twice with different values, first on line %d", e.key, first), "Remove one of them")
}

func errorAt(line int, problem, fix string) error {
	return fmt.Errorf("line %d: %s\n%s", line, problem, fix)
}

// allFields includes duplicates, which templates may have but these files not.
func allFields(n *template.Node) []template.Field {
	fields := slices.Concat(n.Shadowed, n.Fields)
	slices.SortStableFunc(fields, func(a, b template.Field) int { return a.Line - b.Line })
	return fields
}
