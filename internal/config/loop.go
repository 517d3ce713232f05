package config

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// anything stands for an element of a late collection, to find what the body of a loop uses.
var anything = lateTerm(nil, func(*evaluator) *term { return unknown })

func (e *evaluator) objectKey(x *hclsyntax.ObjectConsKeyExpr, s *scope) *term {
	if ref, ok := x.Wrapped.(*hclsyntax.ScopeTraversalExpr); ok && !x.ForceNonLiteral && len(ref.Traversal) > 1 {
		return failure(problemAt(x.Range(), "this key is ambiguous", "Quote it if it is text, or put it in parentheses if it is a reference."))
	}
	if name := hcl.ExprAsKeyword(x.Wrapped); name != "" && !x.ForceNonLiteral {
		return constant(cty.StringVal(name))
	}
	return e.eval(x.Wrapped, s)
}

func (e *evaluator) object(x *hclsyntax.ObjectConsExpr, s *scope) *term {
	keys, values := make([]*term, len(x.Items)), make([]*term, len(x.Items))
	for i, item := range x.Items {
		keys[i], values[i] = e.eval(item.KeyExpr, s), e.eval(item.ValueExpr, s)
	}
	at := func(i int) hcl.Range { return x.Items[i].KeyExpr.Range() }
	return e.when(keys, usesOf(values...), func(_ *evaluator, keys []*term) *term { return pair(at, keys, values, false) })
}

// pair makes a map. With group set, each key has a list of its values.
func pair(at func(int) hcl.Range, keys, values []*term, group bool) *term {
	groups := make(map[string][]*term, len(keys))
	for i, key := range keys {
		name, ok := key.scalar()
		name = cty.NormalizeString(name)
		switch {
		case !ok:
			return failure(problemAt(at(i), "a key must be a string, not "+key.typeName(), ""))
		case key.secret():
			return failure(secretKey(at(i)))
		case groups[name] != nil && !group:
			return failure(problemAt(at(i), fmt.Sprintf("the key %q is set twice", name), "Remove one, or group the values of a for expression with `...`."))
		}
		groups[name] = append(groups[name], values[i])
	}
	entries := make(map[string]*term, len(groups))
	for name, items := range groups {
		if entries[name] = items[0]; group {
			entries[name] = listTerm(items)
		}
	}
	return mapTerm(entries)
}

func secretKey(at hcl.Range) problem {
	return problemAt(at, "a key cannot be secret", "Keys are printed and stored. Make only the values secret.")
}

func (e *evaluator) loop(x *hclsyntax.ForExpr, s *scope) *term {
	before := e.standIns
	over := e.eval(x.CollExpr, s)
	standIn := e.standIns > before
	var body *uses
	if over.late != nil {
		body = e.rehearse(x, s)
	}
	return e.when([]*term{over}, body, func(e *evaluator, t []*term) *term {
		over := t[0]
		if !over.isList() && !over.isMap() {
			return failure(problemAt(x.CollExpr.Range(), "for needs a list or a map, not "+over.typeName(), ""))
		}
		rows := make([]row, len(over.items))
		for i := range rows {
			if rows[i] = e.row(x, s, over.key(i), over.item(i), standIn); e.exhausted() {
				return failure(tooMuchWork(x.Range()))
			}
		}
		return e.gather(x, rows)
	})
}

// rehearse returns what the turns of a loop over a late collection may use. It must reach
// all that a real turn can, or an edge is lost and the loop is shared between scopes that differ.
func (e *evaluator) rehearse(x *hclsyntax.ForExpr, s *scope) *uses {
	before := e.standIns
	r := e.row(x, s, anything, anything, true)
	e.standIns = before // r's terms go no further
	return usesOf(r.keep, r.key, r.value)
}

// row is one turn of a for expression.
type row struct{ keep, key, value *term }

var always = constant(cty.True)

func (e *evaluator) row(x *hclsyntax.ForExpr, s *scope, key, value *term, standIn bool) row {
	if x.KeyVar != "" {
		s = s.bind(x.KeyVar, key)
		s.standIn = standIn
	}
	s = s.bind(x.ValVar, value)
	s.standIn = standIn
	r := row{always, null, null}
	if x.CondExpr != nil {
		r.keep = e.eval(x.CondExpr, s)
	}
	if keep, ok := r.keep.boolean(); ok && !keep {
		return r
	}
	if x.KeyExpr != nil {
		r.key = e.eval(x.KeyExpr, s)
	}
	r.value = e.eval(x.ValExpr, s)
	return r
}

func (e *evaluator) gather(x *hclsyntax.ForExpr, rows []row) *term {
	conditions := make([]*term, len(rows))
	var parts []*term
	for i, r := range rows {
		conditions[i] = r.keep
		parts = append(parts, r.key, r.value)
	}
	return e.when(conditions, usesOf(parts...), func(e *evaluator, conditions []*term) *term {
		var keys, values []*term
		for i, condition := range conditions {
			keep, ok := condition.boolean()
			if !ok {
				return failure(notCondition(x.CondExpr.Range(), condition))
			}
			if keep {
				keys, values = append(keys, rows[i].key), append(values, rows[i].value)
			}
		}
		if x.KeyExpr == nil {
			return listTerm(values)
		}
		at := func(int) hcl.Range { return x.KeyExpr.Range() }
		return e.when(keys, usesOf(values...), func(_ *evaluator, keys []*term) *term { return pair(at, keys, values, x.Group) })
	})
}

func (e *evaluator) splat(x *hclsyntax.SplatExpr, s *scope) *term {
	each := func(e *evaluator, item *term) *term {
		inner := s.bind("", item)
		inner.symbol = x.Item
		return e.eval(x.Each, inner)
	}
	over := e.eval(x.Source, s)
	var body *uses
	if over.late != nil {
		body = each(e, anything).uses
	}
	return e.when([]*term{over}, body, func(e *evaluator, t []*term) *term {
		var items []*term
		if t[0].isList() {
			items = t[0].elements()
		} else if !t[0].isNull() {
			items = []*term{t[0]}
		}
		for i, item := range items {
			items[i] = each(e, item)
		}
		return listTerm(items)
	})
}
