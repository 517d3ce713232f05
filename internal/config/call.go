package config

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func (e *evaluator) call(x *hclsyntax.FunctionCallExpr, s *scope) *term {
	before := e.standIns
	args := e.evalAll(x.Args, s)
	if (x.Name == "try" || x.Name == "can") && e.standIns > before {
		// A real element may fail where its stand-in does not.
		return anything.with(usesOf(args...), nil)
	}
	if !x.ExpandFinal {
		return e.invoke(x.Range(), x.Name, args)
	}
	first, last := args[:len(args)-1], args[len(args)-1:]
	return e.when(last, usesOf(first...), func(e *evaluator, t []*term) *term {
		if !t[0].isList() {
			return failure(problemAt(x.Range(), "only a list can be expanded with `...`, not "+t[0].typeName(), ""))
		}
		return e.invoke(x.Range(), x.Name, slices.Concat(first, t[0].elements()))
	})
}

func (e *evaluator) invoke(at hcl.Range, name string, args []*term) *term {
	switch {
	case name == "try" && len(args) > 0:
		return try(args)
	case name == "can" && len(args) == 1:
		return can(args[0])
	case name == "try" || name == "can":
		return failure(problemAt(at, "wrong number of arguments to "+name, ""))
	}
	if bad := failures(args...); bad != nil {
		return bad
	}
	if t := e.rearrange(at, name, args); t != nil {
		return t
	}
	return e.library(at, name, args)
}

func (e *evaluator) library(at hcl.Range, name string, args []*term) *term {
	return e.compute(at, args, func(e *evaluator, values []cty.Value) (cty.Value, hcl.Diagnostics) {
		call := hclsyntax.FunctionCallExpr{Name: name, Args: literals(values)}
		return call.Value(&hcl.EvalContext{Functions: e.module.functions})
	})
}

// try is secret if an attempt was, since its failure says something about the secret.
func try(attempts []*term) *term {
	first, rest := attempts[0], attempts[1:]
	switch {
	case len(rest) == 0:
		return first
	case first.failed():
		return try(rest).with(nil, first.secrets)
	case !first.pending:
		return first
	}
	fallback := try(rest)
	return lateTerm(usesOf(first, fallback), func(e *evaluator) *term {
		t := e.finish(first)
		if t.failed() {
			return fallback.with(nil, t.secrets)
		}
		if !t.value.IsWhollyKnown() {
			return unknown.with(nil, t.secrets)
		}
		return t
	})
}

func can(t *term) *term {
	switch {
	case t.pending:
		return lateTerm(t.uses, func(e *evaluator) *term { return can(e.finish(t)) })
	case !t.failed() && !t.value.IsWhollyKnown():
		return unknown
	}
	return constant(cty.BoolVal(!t.failed())).with(t.uses, t.secretTexts())
}

// A mover is a function that only moves elements about. It works on terms, so
// that each element keeps its own edges and secrecy. It returns nil for
// arguments that it does not expect, which the library then judges.
type mover struct {
	// min and max bound the number of arguments, and opaque says that the last
	// of max is passed on without a look.
	min, max int
	opaque   bool
	move     func(hcl.Range, []*term) *term
}

const many = 1 << 30

var movers = map[string]mover{
	"concat":  {1, many, false, concatTerms},
	"element": {2, 2, false, elementTerm},
	"flatten": {1, 1, false, flattenTerm},
	"keys":    {1, 1, false, keysTerm},
	"length":  {1, 1, false, lengthTerm},
	"lookup":  {2, 3, true, lookupTerm},
	"merge":   {0, many, false, mergeTerms},
	"values":  {1, 1, false, valuesTerm},
	"zipmap":  {2, 2, false, zipTerms},
}

func (e *evaluator) rearrange(at hcl.Range, name string, args []*term) *term {
	m, ok := movers[name]
	if !ok || len(args) < m.min || len(args) > m.max {
		return nil
	}
	n := len(args)
	if m.opaque && n == m.max {
		n--
	}
	return e.when(args[:n], usesOf(args[n:]...), func(e *evaluator, forced []*term) *term {
		all := slices.Concat(forced, args[n:])
		if t := m.move(at, all); t != nil {
			return t
		}
		if name == "zipmap" && all[1].isList() {
			// A key is late. cty would refuse a set, and type the result of a list, where zipTerms does neither.
			all[1] = listTerm(all[1].items).with(all[1].uses, all[1].secrets)
		}
		return e.library(at, name, all)
	})
}

func concatTerms(_ hcl.Range, lists []*term) *term {
	var items []*term
	for _, list := range lists {
		if !list.isList() {
			return nil
		}
		items = append(items, list.items...)
	}
	return listTerm(items)
}

func elementTerm(_ hcl.Range, args []*term) *term {
	n := len(args[0].items)
	if i, ok := args[1].integer(); ok && args[0].isList() && n > 0 {
		return args[0].items[(i%n+n)%n]
	}
	return nil
}

func flattenTerm(at hcl.Range, args []*term) *term {
	if !args[0].isList() {
		return nil
	}
	var items []*term
	var via []*uses
	for _, item := range args[0].items {
		switch {
		case !item.known() || item.isList() && item.secret():
			return nil // the length is late, or secret
		case !item.isList():
			items = append(items, item)
			continue
		}
		inner := flattenTerm(at, []*term{item})
		if inner == nil {
			return nil
		}
		items, via = append(items, inner.items...), append(via, item.via, inner.via)
	}
	return listTerm(items).with(union(via...), nil)
}

func keysTerm(_ hcl.Range, args []*term) *term {
	if !args[0].isMap() {
		return nil
	}
	items := make([]*term, len(args[0].keys))
	for i, key := range args[0].keys {
		items[i] = stringTerm(key)
	}
	return listTerm(items)
}

func valuesTerm(_ hcl.Range, args []*term) *term {
	if !args[0].isMap() {
		return nil
	}
	return listTerm(args[0].items)
}

func lengthTerm(_ hcl.Range, args []*term) *term {
	if !args[0].isMap() && !args[0].isList() {
		return nil
	}
	return numberTerm(len(args[0].items))
}

func lookupTerm(at hcl.Range, args []*term) *term {
	if _, ok := args[1].scalar(); !ok || !args[0].isMap() {
		return nil
	}
	t := element(at, args[0], args[1])
	if t.failed() && len(args) == 3 {
		return args[2]
	}
	return t
}

func mergeTerms(at hcl.Range, parts []*term) *term {
	entries := map[string]*term{}
	for _, part := range parts {
		if !part.isMap() && !part.isNull() {
			return failure(problemAt(at, fmt.Sprintf("only maps can be merged, not %s", part.typeName()), `Write it as { Key = "value" }.`))
		}
		for i, key := range part.keys {
			entries[key] = part.items[i]
		}
	}
	return mapTerm(entries)
}

func zipTerms(at hcl.Range, args []*term) *term {
	keys, values := args[0], args[1]
	if keys.hidden {
		return failure(secretKey(at))
	}
	if !keys.isList() || !values.isList() || len(keys.items) != len(values.items) {
		return nil
	}
	entries := map[string]*term{}
	for i, key := range keys.items {
		name, ok := key.scalar()
		if !ok {
			return nil
		}
		entries[cty.NormalizeString(name)] = values.items[i]
	}
	return mapTerm(entries).with(keys.uses, nil)
}
