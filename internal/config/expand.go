package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// lazy is a named value, evaluated when it is first needed.
type lazy struct {
	name string
	at   hcl.Range
	term *term
	busy bool
}

func (m *module) once(l *lazy, evaluate func() *term) *term {
	if l.term != nil {
		return l.term
	}
	if l.busy {
		var path []string
		for _, waiting := range m.evaluating[slices.Index(m.evaluating, l):] {
			path = append(path, waiting.name)
		}
		p := cycle(l.at, append(path, l.name))
		m.add(p) // try() must not swallow it
		return failure(p)
	}
	l.busy, m.evaluating = true, append(m.evaluating, l)
	l.term = evaluate()
	l.busy, m.evaluating = false, m.evaluating[:len(m.evaluating)-1]
	m.add(l.term.problems...)
	return l.term
}

func (e *evaluator) reference(ref hcl.Traversal, s *scope) *term {
	m := e.module
	if t := e.bound(s, ref.RootName(), nil); t != nil {
		return e.traverse(t, ref[1:])
	}
	if problems := m.checkReference(ref); problems != nil {
		return failure(problems...)
	}
	var t *term
	switch root, name := ref.RootName(), secondName(ref); root {
	case "var":
		t = m.variable(name)
	case "local":
		t = e.local(name)
	case windowName:
		t = stringTerm(m.windows[name].name)
	default:
		t = e.block(m.labelled[root][name])
	}
	return e.traverse(t, ref[2:])
}

func (m *module) variable(name string) *term {
	v := m.variables[name]
	return m.once(&v.lazy, func() *term { return m.evaluateVariable(v).labelled(v.name) })
}

func (e *evaluator) local(name string) *term {
	l := e.module.locals[name]
	return e.module.once(&l.lazy, func() *term { return e.eval(l.expr, nil) })
}

func (e *evaluator) block(b *block) *term {
	return e.module.once(&b.lazy, func() *term { return e.expand(b) })
}

// instances evaluates everything, so that nothing is left to change once passes share the module.
func (e *evaluator) instances() []*instance {
	m := e.module
	for _, name := range sortedKeys(m.variables) {
		m.variable(name)
	}
	for _, name := range sortedKeys(m.locals) {
		e.local(name)
	}
	var all []*instance
	for _, b := range m.blocks {
		if !e.block(b).failed() {
			all = append(all, b.instances...)
		}
	}
	for _, in := range all {
		for _, name := range in.block.kind.arguments {
			if name != "count" && name != "for_each" {
				if v, ok := e.argument(in, name); ok {
					in.arguments = append(in.arguments, v)
					m.add(v.problems...)
				}
			}
		}
	}
	return all
}

// attribute returns the block's own argument, or else the default.
func (m *module) attribute(b *block, name string) *hclsyntax.Attribute {
	if attr := b.own[name]; attr != nil {
		return attr
	}
	return m.fallback(b, name)
}

func (m *module) fallback(b *block, name string) *hclsyntax.Attribute {
	if b.kind.resource || slices.Contains(identityArguments, name) || name == "artifact_bucket" {
		return m.defaults[name]
	}
	return nil
}

// argument evaluates one argument with its default. Null is absent.
func (e *evaluator) argument(in *instance, name string) (value, bool) {
	own, fallback := in.block.own[name], e.module.fallback(in.block, name)
	if own == nil {
		own, fallback = fallback, nil
	}
	if own == nil {
		return value{}, false
	}
	v := valueOf(own, e.eval(own.Expr, in.scope))
	switch {
	case fallback == nil:
	case name == "tags":
		v.term = e.invoke(v.at, "merge", []*term{e.eval(fallback.Expr, in.scope), v.term})
	case v.isNull():
		v = valueOf(fallback, e.eval(fallback.Expr, in.scope).with(v.uses, nil))
	case v.late != nil:
		other := e.eval(fallback.Expr, in.scope)
		v.term = e.when([]*term{v.term}, other.uses, func(_ *evaluator, t []*term) *term {
			if t[0].isNull() {
				return other
			}
			return t[0]
		})
	}
	return v, true
}

// expand makes a block's instances, and returns what a reference to the block means.
func (e *evaluator) expand(b *block) *term {
	probe := &instance{block: b}
	count, hasCount := e.argument(probe, "count")
	each, hasEach := e.argument(probe, "for_each")
	hasCount, hasEach = hasCount && !count.isNull(), hasEach && !each.isNull()
	switch {
	case hasCount && hasEach:
		return failure(problemAt(each.at, b.name+" has both count and for_each", "Keep one."))
	case hasCount:
		return e.expandCount(b, count).labelled(b.name)
	case hasEach:
		return e.expandEach(b, each).labelled(b.name)
	}
	if bad := e.module.reserve(b.at, 1); bad != nil {
		return bad
	}
	return e.instantiate(b, "", "", nil, nil)
}

func (m *module) reserve(at hcl.Range, n int) *term {
	if n > maxInstances-m.expanded {
		return failure(problemAt(at, fmt.Sprintf("the config has more than %d instances", maxInstances), "Check count and for_each, or split the config."))
	}
	m.expanded += n
	return nil
}

func (e *evaluator) expandCount(b *block, count value) *term {
	d := &decoder{}
	if _, ok := d.fixed(count); !ok {
		return failure(d.problems...)
	}
	n, ok := count.integer()
	if !ok || n < 0 {
		return failure(count.problem("must be a whole number, from 0", "For a block that is on or off, write condition ? 1 : 0."))
	}
	if bad := e.module.reserve(count.at, n); bad != nil {
		return bad
	}
	items := make([]*term, n)
	for i := range items {
		index := strconv.Itoa(i)
		s := (*scope)(nil).bind("count", mapTerm(map[string]*term{"index": numberTerm(i)}).labelled("count"))
		items[i] = e.instantiate(b, "["+index+"]", "-"+index, s, count.uses)
	}
	return listTerm(items)
}

func (e *evaluator) expandEach(b *block, each value) *term {
	switch {
	case each.failed():
		return each.term
	case each.late != nil:
		return failure(each.tooLate())
	case each.secret():
		return failure(secretKey(each.at))
	case !each.isMap() && !each.isList():
		return failure(each.problem("must be a map or a list of strings, not "+each.typeName(), ""))
	}
	if bad := e.module.reserve(each.at, len(each.items)); bad != nil {
		return bad
	}
	entries := make(map[string]*term, len(each.items))
	for i := range each.items {
		key := each.item(i)
		if each.isMap() {
			key = each.key(i)
		}
		d := &decoder{}
		name, ok := d.fixed(value{term: key, name: "a key of for_each", at: each.at})
		if !ok && d.problems != nil {
			return failure(d.problems...)
		}
		if !ok || entries[name] != nil {
			return failure(each.problem("has a key that is null or repeated", "Use compact(), distinct() or toset()."))
		}
		s := (*scope)(nil).bind("each", mapTerm(map[string]*term{"key": key, "value": each.item(i)}).labelled("each"))
		entries[name] = e.instantiate(b, "["+strconv.Quote(name)+"]", "-"+name, s, key.uses)
	}
	return mapTerm(entries)
}

func (e *evaluator) instantiate(b *block, index, suffix string, s *scope, because *uses) *term {
	in := &instance{module: e.module, block: b, address: b.name + index, scope: s, because: because}
	b.instances = append(b.instances, in)
	if b.kind.resource {
		in.name = strings.ReplaceAll(b.label+suffix, "_", "-")
		if v, ok := e.argument(in, "name"); ok && !v.isNull() {
			d := &decoder{}
			if in.name, ok = d.fixed(v); !ok {
				return failure(d.problems...)
			}
		}
	}
	return in.offer()
}
