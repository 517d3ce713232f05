package paramfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/restack/restack/internal/template"
)

// group reads parameters or tags, from a map or from an aws cli list.
type group struct {
	noun                 string
	name                 *regexp.Regexp
	keyField, valueField string
	otherFields          []string
}

const usePreviousField = "UsePreviousValue"

var (
	// ResolvedValue comes with the output of describe-stacks.
	parameterGroup = group{"parameter", parameterName, "ParameterKey", "ParameterValue", []string{usePreviousField, "ResolvedValue"}}
	tagGroup       = group{"tag", regexp.MustCompile(`^.+$`), "Key", "Value", nil}
)

func (g group) read(n *template.Node, add func(entry) error) error {
	if n.Kind == template.Scalar {
		return errorAt(n.Line, "expected a map or list of "+g.noun+"s", `Write "Key: Value" or "Key=Value" on each line, or use JSON`)
	}
	// PowerShell writes a list of one object as the object alone.
	if n.Get(parameterGroup.keyField) != nil {
		n = &template.Node{Kind: template.List, Items: []*template.Node{n}}
	}
	if err := addEach(allFields(n), g.fieldEntry, add); err != nil {
		return err
	}
	return addEach(n.Items, g.itemEntry, add)
}

func addEach[T line | template.Field | *template.Node](all []T, read func(T) (entry, error), add func(entry) error) error {
	for _, one := range all {
		e, err := read(one)
		if err != nil {
			return err
		}
		if err := add(e); err != nil {
			return err
		}
	}
	return nil
}

func (g group) newEntry(key string, line int) (entry, error) {
	if !g.name.MatchString(key) {
		return entry{}, errorAt(line, "the key is not a "+g.noun+" name", "Use letters and digits, and check the punctuation round it")
	}
	return entry{key: key, line: line}, nil
}

func (g group) fieldEntry(f template.Field) (entry, error) {
	e, err := g.newEntry(f.Key, f.Line)
	if err == nil {
		e.value, err = valueText(e, f.Value)
	}
	return e, err
}

func (g group) itemEntry(item *template.Node) (entry, error) {
	if item.Kind == template.Map {
		return g.objectEntry(item)
	}
	key, value, ok := strings.Cut(item.Text, "=")
	if !ok {
		return entry{}, errorAt(item.Line, "a list item is not a "+g.noun, g.itemFix())
	}
	if m := shorthand.FindStringSubmatch(item.Text); m != nil && g.keyField == key {
		return entry{key: m[1], value: m[2], usePrevious: m[3] != "", line: item.Line}, nil
	}
	e, err := g.newEntry(strings.TrimSpace(key), item.Line)
	e.value = value
	return e, err
}

func (g group) itemFix() string {
	return `Write each item as "Key=Value" or {"` + g.keyField + `": ..., "` + g.valueField + `": ...}`
}

func (g group) objectEntry(object *template.Node) (entry, error) {
	if err := g.checkObject(object); err != nil {
		return entry{}, err
	}
	key, value := object.Get(g.keyField), object.Get(g.valueField)
	e, err := g.newEntry(key.Text, key.Line)
	if err != nil {
		return e, err
	}
	if e.usePrevious, err = usePrevious(e, object.Get(usePreviousField)); err != nil {
		return e, err
	}
	switch {
	case e.usePrevious && value != nil && value.JSON() != `""` && value.Kind != template.Null:
		err = errorAt(e.line, e.key+" has both a value and "+usePreviousField, "Remove one of them")
	case e.usePrevious:
	case value == nil:
		err = errorAt(e.line, e.key+" has no "+g.valueField, `Add one; "" is an empty value`)
	default:
		e.value, err = valueText(e, value)
	}
	return e, err
}

func (g group) checkObject(object *template.Node) error {
	known := append([]string{g.keyField, g.valueField}, g.otherFields...)
	for _, f := range object.Fields {
		if !slices.Contains(known, f.Key) {
			return unknownKey(f, known, g.itemFix())
		}
	}
	for _, f := range object.Shadowed {
		if last := object.Get(f.Key); last.JSON() != f.Value.JSON() {
			return conflict(entry{key: f.Key, line: last.Line}, f.Line)
		}
	}
	if object.Get(g.keyField) == nil {
		return errorAt(object.Line, "a list item has no "+g.keyField, g.itemFix())
	}
	return nil
}

func usePrevious(e entry, flag *template.Node) (bool, error) {
	switch {
	case flag == nil || flag.Kind == template.Null || strings.EqualFold(flag.Text, "false"):
		return false, nil
	case strings.EqualFold(flag.Text, "true"):
		return true, nil
	}
	return false, errorAt(flag.Line, usePreviousField+" of "+e.key+" is not a boolean", "Write true or false")
}

// valueText returns a scalar's text, or a list of scalars joined with commas.
func valueText(e entry, value *template.Node) (string, error) {
	items := []*template.Node{value}
	if value.Kind == template.List {
		items = value.Items
	}
	parts := make([]string, len(items))
	for i, item := range items {
		switch {
		case item.Kind == template.Scalar:
			parts[i] = item.Text
		case item.Kind == template.Null:
			return "", errorAt(e.line, e.key+" has a missing or null value", `Write "" for an empty value, put quotes round one that starts with # or &, or remove the key`)
		case item.Style == template.Short:
			return "", errorAt(e.line, "the value of "+e.key+" starts with !, which YAML reads as a tag", "Put quotes round it; functions such as !Ref do not work here")
		case item.Kind == template.Map:
			return "", errorAt(e.line, "the value of "+e.key+" holds a map, but only text can be sent", "Put quotes round it to send it as JSON text")
		default:
			return "", errorAt(e.line, "the value of "+e.key+" is a list of lists", "Write one flat list")
		}
	}
	return strings.Join(parts, ","), nil
}
