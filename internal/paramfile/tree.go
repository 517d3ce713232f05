package paramfile

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/internal/text"
)

// sections are the top-level keys of CodePipeline and Git sync files.
var sections = []string{"Parameters", "Tags", "StackPolicy", "template-file-path", "parameters", "tags"}

func (r *reader) readTree(root *template.Node) error {
	if root.Get("Resources").Is(template.Map) {
		return errorAt(root.Line, "this is a template, not a parameter file", "Name the file that holds the values")
	}
	if !slices.ContainsFunc(root.Fields, isSection) {
		return parameterGroup.read(root, r.addParameter)
	}
	for _, f := range allFields(root) {
		if err := r.readSection(f); err != nil {
			return err
		}
	}
	return nil
}

// isSection tells a section from a parameter that happens to be called Tags.
func isSection(f template.Field) bool {
	if f.Key == "template-file-path" {
		return true
	}
	if !slices.Contains(sections, f.Key) {
		return false
	}
	items := f.Value.Items
	return f.Value.Kind == template.Map || len(items) > 0 && items[0].Kind == template.Map ||
		strings.EqualFold(f.Key, "Parameters") && f.Value.Kind != template.Scalar
}

func (r *reader) readSection(f template.Field) error {
	switch f.Key {
	case "Parameters", "parameters":
		return parameterGroup.read(f.Value, r.addParameter)
	case "Tags", "tags":
		return tagGroup.read(f.Value, r.addTag)
	case "StackPolicy":
		return r.readPolicy(f)
	case "template-file-path":
		return nil // the stack's own configuration names the template
	}
	return unknownKey(f, sections, "Move it under Parameters, or remove it")
}

func (r *reader) readPolicy(f template.Field) error {
	policy := f.Value.Text
	switch {
	case f.Value.Kind == template.Null:
		return nil
	case f.Value.Kind == template.Map:
		policy = f.Value.JSON()
	case !strings.HasPrefix(strings.TrimSpace(policy), "{") || !json.Valid([]byte(policy)):
		return errorAt(f.Line, "StackPolicy is not a policy document", `Write it as {"Statement": [...]}`)
	}
	if r.file.StackPolicy != "" && r.file.StackPolicy != policy {
		return errorAt(f.Line, "StackPolicy is given twice with different values", "Remove one of them")
	}
	r.file.StackPolicy = policy
	return nil
}

func unknownKey(f template.Field, known []string, fix string) error {
	if near := text.Suggest(f.Key, known); near != "" {
		fix = "Did you mean " + near + "?"
	}
	if !parameterName.MatchString(f.Key) {
		return errorAt(f.Line, "unexpected key", fix)
	}
	return errorAt(f.Line, "unexpected key "+f.Key, fix)
}
