package template

import (
	"slices"
	"strings"
)

type answer int

const (
	no answer = iota
	maybe
	yes
)

// truth is an answer and, for a maybe, the SSM names that could settle it.
type truth struct {
	answer answer
	needs  []string
}

func certain(b bool) truth {
	if b {
		return truth{answer: yes}
	}
	return truth{answer: no}
}

func (t truth) not() truth { return truth{yes - t.answer, t.needs} }

func (t truth) and(u truth) truth {
	if a := min(t.answer, u.answer); a != maybe {
		return truth{answer: a}
	}
	return truth{maybe, union(t.needs, u.needs)}
}

func (t truth) or(u truth) truth { return t.not().and(u.not()).not() }

func (t truth) pointer() *bool {
	if t.answer == maybe {
		return nil
	}
	return new(t.answer == yes)
}

// union merges two sorted sets.
func union(a, b []string) []string {
	switch {
	case len(b) == 0:
		return a
	case len(a) == 0:
		return b
	}
	return sortedSet(slices.Concat(a, b))
}

func sortedSet(s []string) []string {
	slices.Sort(s)
	return slices.Compact(s)
}

// named decides the condition that n names. No name at all is true.
func (e *evaluator) named(n *Node, s *scope) truth {
	if n == nil || n.Kind == Null {
		return certain(true)
	}
	name := e.name(n, s)
	if t, done := e.decided[name.text]; done {
		return t
	}
	definition, ok := e.conditions[name.text]
	if !ok || name.unknown != "" {
		return truth{maybe, name.needs}
	}
	if e.deciding[name.text] {
		e.fail(errorAt(definition.Line, "condition "+definition.source.key+" depends on itself", "Remove the cycle"))
		return truth{answer: maybe}
	}
	e.deciding[name.text] = true
	t := e.test(definition.Node, definition.scope)
	delete(e.deciding, name.text)
	e.decided[name.text] = t
	return t
}

func (e *evaluator) test(n *Node, s *scope) truth {
	if !e.enter(n) {
		return truth{answer: maybe}
	}
	defer e.leave()
	name, argument := intrinsic(n)
	switch args := argument.items(); {
	case n.Get("Condition") != nil:
		return e.named(n.Get("Condition"), s)
	case name == "Fn::Not" && len(args) == 1:
		return e.test(args[0], s).not()
	case name == "Fn::Equals" && len(args) == 2:
		return equal(e.flat(args[0], s), e.flat(args[1], s))
	case name == "Fn::And":
		return e.fold(args, s, certain(true), truth.and)
	case name == "Fn::Or":
		return e.fold(args, s, certain(false), truth.or)
	}
	value := e.flat(n, s)
	if b, ok := booleans[strings.ToLower(value.text)]; ok {
		return certain(b)
	}
	return truth{maybe, value.needs}
}

// fold stops at the first operand that settles the answer.
func (e *evaluator) fold(operands []*Node, s *scope, t truth, combine func(truth, truth) truth) truth {
	settled := t.not().answer
	for _, operand := range operands {
		if t = combine(t, e.test(operand, s)); t.answer == settled {
			break
		}
	}
	return t
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func equal(a, b result) truth {
	if a.unknown != "" || b.unknown != "" {
		return truth{maybe, union(a.needs, b.needs)}
	}
	// CloudFormation reads an unquoted True or yes as true, so these may be equal.
	x, xIsBool := booleans[strings.ToLower(a.text)]
	y, yIsBool := booleans[strings.ToLower(b.text)]
	if a.text != b.text && xIsBool && yIsBool && x == y {
		return truth{answer: maybe}
	}
	return certain(a.text == b.text)
}
