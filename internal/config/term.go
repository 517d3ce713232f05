package config

import (
	"maps"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
)

// A term is an expression, evaluated as far as it can be before anything is
// deployed. What is left of it names the outputs that it waits for, so edges
// and values come from one walk and cannot disagree. Terms never change once built.
//
// Secrecy and edges live here because cty's marks are dropped by some
// functions and spread by conditions.
type term struct {
	// value is cty.DynamicVal wherever it is late or unknown.
	value cty.Value
	// exact is a string as it came from outside, before cty normalised its Unicode.
	exact string
	// items are a collection's elements, and keys a map's keys, sorted.
	items []*term
	keys  []string
	// size bounds the work of walking the value, shared parts included.
	size int

	// late, if set, finishes the term once the outputs are known.
	late *late
	// pending says that the term or a part of it is late.
	pending bool

	// secrets is non-empty if the term as a whole is secret, and lists what it was made from.
	secrets []string
	// hidden says that the term or a part of it is secret.
	hidden bool

	// uses is all that the term refers to. via is what each of its parts inherits.
	uses, via *uses

	// label names a block, an instance or its outputs.
	label string
	// outputsOf is set on an instance's outputs, and urlOf on a source's url.
	outputsOf, urlOf *instance
	// source is set on a source as a whole.
	source *instance

	problems []problem
}

type late struct{ finish func(*evaluator) *term }

// uses is a set of references, as a graph so that a union costs nothing.
type uses struct {
	ref  *reference
	more []*uses
}

// reference is one value of an instance, such as outputs.Arn.
type reference struct {
	to   *instance
	path string
}

func union(sets ...*uses) *uses {
	var kept []*uses
	for _, u := range sets {
		if u != nil && (len(kept) == 0 || kept[len(kept)-1] != u) {
			kept = append(kept, u)
		}
	}
	switch len(kept) {
	case 0:
		return nil
	case 1:
		return kept[0]
	}
	return &uses{more: kept}
}

func usesOf(terms ...*term) *uses {
	var sets []*uses
	for _, t := range terms {
		if t.uses != nil {
			sets = append(sets, t.uses)
		}
	}
	return union(sets...)
}

func (u *uses) references() []reference {
	if u == nil {
		return nil
	}
	var refs []reference
	seen := map[*uses]bool{u: true}
	for queue := []*uses{u}; len(queue) > 0; queue = queue[1:] {
		if ref := queue[0].ref; ref != nil {
			refs = append(refs, *ref)
		}
		for _, next := range queue[0].more {
			if !seen[next] {
				seen[next] = true
				queue = append(queue, next)
			}
		}
	}
	return refs
}

var (
	unknown = constant(cty.DynamicVal)
	null    = constant(cty.NullVal(cty.DynamicPseudoType))
	// someSecret marks a secret whose texts are those of its parts.
	someSecret = []string{""}
)

// elementSize is what a value counts for, apart from its text.
const elementSize = 16

func constant(v cty.Value) *term {
	t := &term{value: v, size: elementSize}
	switch {
	case !v.IsKnown() || v.IsNull():
	case v.Type() == cty.String:
		t.size += len(v.AsString())
	case v.CanIterateElements():
		for k, element := range v.Elements() {
			item := constant(element)
			t.items = append(t.items, item)
			t.size += item.size
			if t.isMap() {
				t.keys = append(t.keys, k.AsString())
			}
		}
	}
	return t
}

func stringTerm(s string) *term {
	return &term{value: cty.StringVal(s), exact: s, size: elementSize + len(s)}
}

func numberTerm(n int) *term { return constant(cty.NumberIntVal(int64(n))) }

func lateTerm(u *uses, finish func(*evaluator) *term) *term {
	return &term{value: cty.DynamicVal, size: elementSize, late: &late{finish}, pending: true, uses: u}
}

func failure(problems ...problem) *term { return &term{value: cty.DynamicVal, problems: problems} }

// failures returns the problems of all the terms as one term, or nil.
func failures(terms ...*term) *term {
	var problems []problem
	var secrets []string
	for _, t := range terms {
		if t.failed() {
			problems = addProblems(problems, t.problems)
			secrets = addSecrets(secrets, t.secrets)
		}
	}
	if problems == nil {
		return nil
	}
	return failure(problems...).with(nil, secrets)
}

func listTerm(items []*term) *term {
	values := make([]cty.Value, len(items))
	for i, item := range items {
		values[i] = item.value
	}
	return collection(cty.TupleVal(values), nil, items)
}

func mapTerm(entries map[string]*term) *term {
	keys := sortedKeys(entries)
	items := make([]*term, len(keys))
	values := make(map[string]cty.Value, len(keys))
	for i, k := range keys {
		items[i], values[k] = entries[k], entries[k].value
	}
	return collection(cty.ObjectVal(values), keys, items)
}

func collection(v cty.Value, keys []string, items []*term) *term {
	if bad := failures(items...); bad != nil {
		return bad
	}
	t := &term{value: v, keys: keys, items: items, size: elementSize, uses: usesOf(items...)}
	for _, item := range items {
		t.size += item.size
		t.pending = t.pending || item.pending
		t.hidden = t.hidden || item.hidden
	}
	return t
}

func (t *term) failed() bool { return len(t.problems) > 0 }
func (t *term) secret() bool { return len(t.secrets) > 0 }
func (t *term) known() bool  { return t.value.IsKnown() }
func (t *term) isNull() bool { return t.value.IsNull() }
func (t *term) isSet() bool  { return t.value.Type().IsSetType() }

func (t *term) isMap() bool {
	ty := t.value.Type()
	return !t.isNull() && (ty.IsObjectType() || ty.IsMapType())
}

func (t *term) isList() bool {
	ty := t.value.Type()
	return !t.isNull() && (ty.IsTupleType() || ty.IsListType() || ty.IsSetType())
}

func (t *term) typeName() string {
	switch {
	case t.isNull():
		return "null"
	case t.isMap():
		return "a map"
	case t.isList():
		return "a list"
	}
	return "a " + t.value.Type().FriendlyName()
}

// with returns t as chosen by something that has these references and secrets.
func (t *term) with(u *uses, secrets []string) *term {
	if u == nil && len(secrets) == 0 {
		return t
	}
	c := *t
	c.uses, c.via = union(t.uses, u), union(t.via, u)
	c.secrets = addSecrets(t.secrets, secrets)
	c.hidden = t.hidden || c.secret()
	return &c
}

func (t *term) labelled(label string) *term {
	c := *t
	c.label = label
	return &c
}

func (t *term) item(i int) *term { return t.items[i].with(t.via, t.secrets) }

func (t *term) elements() []*term {
	items := make([]*term, len(t.items))
	for i := range items {
		items[i] = t.item(i)
	}
	return items
}

// key is what a for expression calls the key of element i.
func (t *term) key(i int) *term {
	switch {
	case t.isMap():
		return stringTerm(t.keys[i]).with(t.via, t.secrets)
	case t.isSet():
		return t.item(i)
	}
	return numberTerm(i).with(t.via, t.secrets)
}

// secretTexts returns the secrets in t, and those that it was made from.
func (t *term) secretTexts() []string {
	if !t.hidden {
		return nil
	}
	texts := slices.Clone(t.secrets)
	if t.secret() && t.known() && !t.isNull() && t.value.Type() == cty.String {
		s, _ := t.scalar()
		texts = append(texts, s)
	}
	for i := range t.items {
		texts = append(texts, t.item(i).secretTexts()...)
	}
	return sortedSet(texts)
}

func addSecrets(a, b []string) []string {
	switch {
	case len(b) == 0:
		return a
	case len(a) == 0:
		return b
	}
	return sortedSet(slices.Concat(a, b))
}

// scalar returns the text of a known string, number or bool.
func (t *term) scalar() (string, bool) {
	if !t.known() || t.isNull() {
		return "", false
	}
	switch t.value.Type() {
	case cty.String:
		if t.exact != "" {
			return t.exact, true
		}
		return t.value.AsString(), true
	case cty.Number:
		n := t.value.AsBigFloat()
		if i, accuracy := n.Int64(); accuracy == 0 {
			return strconv.FormatInt(i, 10), true
		}
		return n.Text('f', -1), true
	case cty.Bool:
		return strconv.FormatBool(t.value.True()), true
	}
	return "", false
}

func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
