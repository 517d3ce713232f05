package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

const environPrefix = "RESTACK_VAR_"

type variable struct {
	lazy
	own       hclsyntax.Attributes
	sensitive bool
	given     *assignment
}

// An assignment is a value from a var file, or else text from a flag or the environment.
type assignment struct {
	at   hcl.Range
	term *term
	text string
}

func (m *module) declareVariable(b *hclsyntax.Block) {
	name := b.Labels[0]
	if first := m.variables[name]; first != nil {
		m.add(twice(first.name, b.TypeRange, first.at))
		return
	}
	v := &variable{lazy: lazy{name: "var." + name, at: b.TypeRange}, own: hclsyntax.Attributes{}}
	m.mergeInto(v.own, b, []string{"default", "description", "sensitive", "type"})
	if attr := v.own["sensitive"]; attr != nil {
		value, _ := attr.Expr.Value(nil)
		truth, ok := constant(value).boolean()
		if v.sensitive = truth || !ok; !ok {
			m.add(problemAt(attr.Expr.Range(), "sensitive must be true or false", ""))
		}
	}
	m.variables[name] = v
}

// assign hands out values, weakest first.
func (m *module) assign(opts Options) []problem {
	var problems []problem
	for _, entry := range opts.Environ {
		key, value, _ := strings.Cut(entry, "=")
		// The environment may serve several configs, so other names are no error.
		if name, ok := strings.CutPrefix(key, environPrefix); ok && m.variables[name] != nil {
			m.variables[name].given = &assignment{at: hcl.Range{Filename: key}, text: value}
		}
	}
	for _, name := range opts.VarFiles {
		problems = append(problems, m.assignFile(name)...)
	}
	for _, entry := range opts.Vars {
		name, value, ok := strings.Cut(entry, "=")
		if !ok || !hclsyntax.ValidIdentifier(name) {
			problems = append(problems, problemAt(hcl.Range{Filename: "--var"}, "a value has no name", "Write it as --var NAME=VALUE."))
			continue
		}
		problems = append(problems, m.give(name, &assignment{at: hcl.Range{Filename: "--var " + name}, text: value})...)
	}
	return problems
}

func (m *module) give(name string, a *assignment) []problem {
	v := m.variables[name]
	if v == nil {
		return []problem{{at: a.at, summary: fmt.Sprintf("the config has no variable %q", name), detail: choices(name, sortedKeys(m.variables))}}
	}
	v.given = a
	return nil
}

func (m *module) assignFile(name string) []problem {
	whole := hcl.Range{Filename: name}
	data, err := readFile(name)
	if err == nil {
		data, err = decodeSource(data)
	}
	if err != nil {
		return []problem{problemAt(whole, "cannot read this var file", err.Error())}
	}
	if path, err := filepath.Abs(name); err == nil {
		m.files.varFiles = append(m.files.varFiles, path)
	}
	attrs, problems := parseVarFile(name, data)
	for _, key := range sortedKeys(attrs) {
		attr := attrs[key]
		problems = append(problems, m.give(key, &assignment{at: attr.NameRange, term: literalTerm(attr.Expr, data)})...)
	}
	return problems
}

func parseVarFile(name string, data []byte) (hcl.Attributes, []problem) {
	var file *hcl.File
	var diags hcl.Diagnostics
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		if problems := checkJSONNumbers(name, data); problems != nil {
			return nil, problems
		}
		file, diags = hcljson.Parse(data, name)
	} else {
		file, diags = hclsyntax.ParseConfig(data, name, hcl.InitialPos)
	}
	if diags.HasErrors() {
		return nil, fromDiagnostics(diags, hcl.Range{Filename: name})
	}
	attrs, diags := file.Body.JustAttributes()
	problems := fromDiagnostics(diags, hcl.Range{Filename: name})
	for i := range problems {
		problems[i].summary = "a var file holds only NAME = VALUE, once for each name"
	}
	return attrs, problems
}

func checkJSONNumbers(name string, data []byte) []problem {
	var problems []problem
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	for len(problems) < maxProblems {
		token, err := tokens.Token()
		if err != nil {
			break // HCL reports bad syntax
		}
		if n, ok := token.(json.Number); ok && !plainNumber.MatchString(string(n)) {
			offset := int(tokens.InputOffset())
			at := hcl.Pos{Line: 1 + bytes.Count(data[:offset], []byte("\n")), Byte: offset}
			problems = append(problems, changedNumber(hcl.Range{Filename: name, Start: at, End: at}, string(n)))
		}
	}
	return problems
}

// literalTerm evaluates an expression that may refer to nothing.
func literalTerm(expr hcl.Expression, source []byte) *term {
	if native, ok := expr.(hclsyntax.Expression); ok {
		if problems := checkNumbers(native, source); problems != nil {
			return failure(problems...)
		}
	}
	v, diags := expr.Value(nil)
	if diags.HasErrors() {
		return failure(fromDiagnostics(diags, expr.Range())...)
	}
	return computed(expr.Range(), v, nil, false)
}

func (m *module) evaluateVariable(v *variable) *term {
	want, defaults := cty.DynamicPseudoType, (*typeexpr.Defaults)(nil)
	if attr := v.own["type"]; attr != nil {
		var diags hcl.Diagnostics
		if want, defaults, diags = typeexpr.TypeConstraintWithDefaults(attr.Expr); diags.HasErrors() {
			return failure(fromDiagnostics(diags, attr.Expr.Range())...)
		}
	}
	var t *term
	at := v.at
	if attr := v.own["default"]; attr != nil {
		at = attr.Expr.Range()
		if t = literalTerm(attr.Expr, m.sources[at.Filename]); t.failed() {
			return t
		}
	}
	if v.given != nil {
		at, t = v.given.at, v.given.value(want, t)
	}
	if t == nil {
		name := strings.TrimPrefix(v.name, "var.")
		return failure(problemAt(at, v.name+" has no value", fmt.Sprintf("Give it a default, or use --var %s=VALUE, --var-file or %s%[1]s.", name, environPrefix)))
	}
	if t = v.convert(at, t, want, defaults); v.sensitive {
		t = t.with(nil, someSecret)
		if s, ok := t.scalar(); ok {
			t = t.with(nil, []string{s})
		}
		m.secrets = append(m.secrets, t.secretTexts()...)
	}
	return t
}

func (v *variable) convert(at hcl.Range, t *term, want cty.Type, defaults *typeexpr.Defaults) *term {
	if t.failed() || want == cty.DynamicPseudoType || t.value.Type().Equals(want) {
		return t
	}
	value := t.value
	if defaults != nil {
		value = defaults.Apply(value)
	}
	value, err := convert.Convert(value, want)
	if err == nil {
		if s, ok := t.scalar(); ok && want == cty.Number && !plainNumber.MatchString(s) {
			return failure(problemAt(at, v.name+" is a number, and this value would not keep its text", "Write it without extra zeros or an exponent, or make the type string."))
		}
		return computed(at, value, nil, false)
	}
	hint := "Change the value, or the variable's type."
	if !v.sensitive {
		hint = fmt.Sprintf("The value does not fit: %v.", err)
	}
	return failure(problemAt(at, fmt.Sprintf("%s must be of type %s", v.name, typeexpr.TypeString(want)), hint))
}

// value reads text as the variable's type, or else as that of its default, where the text survives.
func (a *assignment) value(want cty.Type, fallback *term) *term {
	if a.term != nil {
		return a.term
	}
	if want == cty.DynamicPseudoType && fallback != nil {
		want = fallback.value.Type()
	}
	switch {
	case want == cty.Bool && slices.Contains([]string{"true", "false"}, a.text):
	case want == cty.Number && plainNumber.MatchString(a.text):
	case want.IsPrimitiveType() || want == cty.DynamicPseudoType:
		return stringTerm(a.text)
	}
	expr, diags := hclsyntax.ParseExpression([]byte(a.text), a.at.Filename, hcl.InitialPos)
	if !diags.HasErrors() {
		if t := literalTerm(expr, []byte(a.text)); !t.failed() {
			return t
		}
	}
	return failure(problemAt(a.at, "this is not a list or a map in HCL", `Write it as ["a", "b"] or {Key = "value"}, with quotes round text and round numbers such as "1.10".`))
}
