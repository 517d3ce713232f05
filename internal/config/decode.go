package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/reconcile"
)

// A value is an argument or a part of one, with its name and place for errors.
type value struct {
	*term
	name string
	at   hcl.Range
	expr hclsyntax.Expression
}

func valueOf(attr *hclsyntax.Attribute, t *term) value {
	return value{t, attr.Name, attr.Expr.Range(), attr.Expr}
}

func (v value) problem(what, hint string) problem { return problemAt(v.at, v.name+" "+what, hint) }

func (v value) tooLate() problem {
	var names []string
	for _, ref := range v.uses.references() {
		if ref.path != "name" && len(names) < 3 {
			names = append(names, ref.to.address+"."+ref.path)
		}
	}
	return v.problem("must be known before anything is applied, but depends on "+strings.Join(names, ", "), "Build it from variables, locals and the names of stacks.")
}

// A decoder turns one instance's terms into Go values, and collects what is wrong with them.
type decoder struct {
	instance  *instance
	evaluator *evaluator
	// readFiles is off while loading, since files may change before they are used.
	readFiles bool

	problems  []problem
	secrets   []string
	locations []string
	// parameterFiles are absolute.
	parameterFiles []string
	// partial says that something is known only after apply.
	partial bool
}

func (in *instance) decoder(up reconcile.Upstream) *decoder {
	return &decoder{instance: in, evaluator: in.module.evaluator(up), readFiles: true}
}

func (d *decoder) refuse(v value, what, hint string) {
	d.problems = append(d.problems, v.problem(what, hint))
}

func (d *decoder) secretTexts() []string {
	return slices.DeleteFunc(sortedSet(d.secrets), func(s string) bool { return s == "" })
}

func (d *decoder) masked() []problem {
	problems := slices.Clone(d.problems)
	for i, p := range problems {
		problems[i].summary, problems[i].detail = secret.Mask(p.summary, d.secrets), secret.Mask(p.detail, d.secrets)
	}
	return problems
}

func (d *decoder) err() error { return d.instance.module.report(d.masked()) }

func (d *decoder) argument(name string) value { return d.finish(d.instance.argument(name)) }

func (d *decoder) finish(v value) value {
	v.term = d.evaluator.finish(v.term)
	d.problems = append(d.problems, v.problems...)
	d.secrets = append(d.secrets, v.secretTexts()...)
	d.partial = d.partial || !v.value.IsWhollyKnown()
	return v
}

func (d *decoder) require(name, example string) {
	in := d.instance
	if v := in.argument(name); d.evaluator.force(v.term).isNull() {
		d.problems = append(d.problems, problemAt(v.at, fmt.Sprintf("%s has no %s", in.address, name), fmt.Sprintf("Add one, such as %s = %q.", name, example)))
	}
}

// text takes a string, a number or a bool. Anything else counts as unknown, so that one error is all it causes.
func (d *decoder) text(v value) reconcile.Text {
	s, ok := v.scalar()
	if !ok && v.known() {
		hint := ""
		if !v.isNull() {
			hint = "To pass it as JSON text, wrap it in jsonencode()."
		}
		d.refuse(v, "must be a string, a number or a bool, not "+v.typeName(), hint)
	}
	return d.noted(reconcile.Text{Value: s, Secret: v.hidden, Unknown: !ok})
}

func (d *decoder) noted(t reconcile.Text) reconcile.Text {
	if t.Secret {
		d.secrets = append(d.secrets, t.Value)
	}
	return t
}

// plain is text that is printed or stored, and so cannot be secret. It is false if it is unknown.
func (d *decoder) plain(v value) (string, bool) {
	if v.hidden {
		d.refuse(v, "cannot be secret", "It is printed and stored in the clear.")
		return "", false
	}
	t := d.text(v)
	return t.Value, !t.Unknown
}

// fixed is plain text that is known before anything is applied. It is false if it is null.
func (d *decoder) fixed(v value) (string, bool) {
	switch {
	case v.failed():
		d.problems = append(d.problems, v.problems...)
	case v.pending:
		d.problems = append(d.problems, v.tooLate())
	case !v.isNull():
		return d.plain(v)
	}
	return "", false
}

func (d *decoder) flag(v value) *bool {
	if truth, ok := v.boolean(); ok {
		return &truth
	}
	if v.known() {
		d.refuse(v, "must be true or false", "")
	}
	return nil
}

// list leaves out nulls, and takes a single value as a list of one.
func (d *decoder) list(v value) []value {
	if v.isMap() {
		d.refuse(v, "must be a list, not a map", `Write it as ["a", "b"].`)
		return nil
	}
	if !v.isList() {
		return []value{v}
	}
	var items []value
	for i, item := range v.elements() {
		if !item.isNull() {
			items = append(items, value{term: item, name: fmt.Sprintf("%s[%d]", v.name, i), at: v.at})
		}
	}
	return items
}

type entry struct {
	key string
	value
}

// entries leaves out nulls. A map that is unknown has none.
func (d *decoder) entries(v value) []entry {
	if !v.isMap() {
		if v.known() {
			d.refuse(v, "must be a map, not "+v.typeName(), `Write it as { Key = "value" }.`)
		}
		return nil
	}
	// The keys of a secret map are names that the template, the server or the provider knows, unless one is itself a secret.
	named := v.name == "parameters" || v.name == "headers" || strings.HasPrefix(v.name, "resource_properties")
	if v.secret() && (!named || slices.ContainsFunc(v.keys, func(k string) bool { return secret.In(k, v.secrets) })) {
		d.problems = append(d.problems, secretKey(v.at))
		return nil
	}
	places := keyPlaces(v.expr)
	var entries []entry
	for i, key := range v.keys {
		at, ok := places[key]
		if !ok {
			at = v.at
		}
		if item := v.item(i); !item.isNull() {
			entries = append(entries, entry{key, value{term: item, name: v.name + "." + key, at: at}})
		}
	}
	return entries
}

func keyPlaces(expr hclsyntax.Expression) map[string]hcl.Range {
	object, ok := expr.(*hclsyntax.ObjectConsExpr)
	if !ok {
		return nil
	}
	places := make(map[string]hcl.Range, len(object.Items))
	for _, item := range object.Items {
		places[hcl.ExprAsKeyword(item.KeyExpr)] = item.KeyExpr.Range()
	}
	return places
}

// fields is entries, for a map whose keys are fixed.
func (d *decoder) fields(v value, known ...string) []entry {
	return slices.DeleteFunc(d.entries(v), func(e entry) bool {
		if slices.Contains(known, e.key) {
			return false
		}
		d.problems = append(d.problems, problemAt(e.at, fmt.Sprintf("%s has no key %q", v.name, e.key), choices(e.key, known)))
		return true
	})
}

// joined is text, or a list of it with commas between.
func (d *decoder) joined(v value) reconcile.Text {
	if !v.isList() {
		return d.text(v)
	}
	var parts []string
	for _, item := range d.list(v) {
		t := d.text(item)
		if t.Unknown {
			return reconcile.Text{Secret: v.hidden, Unknown: true}
		}
		parts = append(parts, t.Value)
	}
	return d.noted(reconcile.Text{Value: strings.Join(parts, ","), Secret: v.hidden})
}

// canonical is a string's own text, and the JSON of any other value.
func (d *decoder) canonical(v value) reconcile.Text {
	if !v.value.IsWhollyKnown() {
		return reconcile.Text{Secret: v.hidden, Unknown: true}
	}
	s, ok := v.scalar()
	if !ok {
		s = v.json()
	}
	return d.noted(reconcile.Text{Value: s, Secret: v.hidden})
}

// json returns a wholly known value with its keys sorted.
func (t *term) json() string {
	data, _ := ctyjson.SimpleJSONValue{Value: t.value}.MarshalJSON() // only what is unknown or infinite fails
	return string(data)
}
