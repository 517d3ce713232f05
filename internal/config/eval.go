package config

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/restack/restack/reconcile"
)

// Limits, so that a mistake is refused before it fills the memory.
const (
	maxInstances = 50_000
	maxEdges     = 1_000_000
	maxValueSize = 16 << 20
	maxSteps     = 3_000_000
)

// An evaluator turns expressions into terms while loading, and finishes terms
// afterwards. Each Resolve has its own.
type evaluator struct {
	module *module
	up     reconcile.Upstream
	forced map[*late]*term
	// shared keeps expressions that read no binding, so that n instances do not each build a list of n.
	shared map[hclsyntax.Expression]*term
	// outermost is the least depth of a binding that has been read.
	outermost int
	// standIns counts the reads of bindings that stand in for an element of a late collection.
	standIns int
	steps    int
}

func (m *module) evaluator(up reconcile.Upstream) *evaluator {
	return &evaluator{module: m, up: up, forced: map[*late]*term{}, shared: map[hclsyntax.Expression]*term{}}
}

// scope binds count, each, the variables of for, and the element of a splat.
type scope struct {
	name   string
	symbol *hclsyntax.AnonSymbolExpr
	term   *term
	parent *scope
	depth  int
	// standIn says that term is, or may be made from, [anything].
	standIn bool
}

func (s *scope) bind(name string, t *term) *scope {
	if s == nil {
		return &scope{name: name, term: t, depth: 1}
	}
	return &scope{name: name, term: t, parent: s, depth: s.depth + 1}
}

func (e *evaluator) bound(s *scope, name string, symbol *hclsyntax.AnonSymbolExpr) *term {
	for ; s != nil; s = s.parent {
		if s.name == name && s.symbol == symbol {
			e.outermost = min(e.outermost, s.depth)
			if s.standIn && s.term.pending {
				e.standIns++
			}
			return s.term
		}
	}
	return nil
}

func (e *evaluator) eval(expr hclsyntax.Expression, s *scope) *term {
	if t, ok := e.shared[expr]; ok {
		return t
	}
	if e.steps++; e.exhausted() {
		return failure(tooMuchWork(expr.Range()))
	}
	before := e.outermost
	e.outermost = math.MaxInt
	t := e.walk(expr, s)
	if t.size > maxValueSize {
		t = failure(tooLarge(expr.Range()))
	}
	if s != nil && e.outermost > s.depth {
		e.shared[expr] = t
	}
	e.outermost = min(e.outermost, before)
	return t
}

func (e *evaluator) exhausted() bool { return e.steps > maxSteps }

func (e *evaluator) evalAll(exprs []hclsyntax.Expression, s *scope) []*term {
	terms := make([]*term, len(exprs))
	for i, expr := range exprs {
		terms[i] = e.eval(expr, s)
	}
	return terms
}

func (e *evaluator) walk(expr hclsyntax.Expression, s *scope) *term {
	switch x := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return constant(x.Val)
	case *hclsyntax.ParenthesesExpr:
		return e.eval(x.Expression, s)
	case *hclsyntax.TemplateWrapExpr:
		return e.eval(x.Wrapped, s)
	case *hclsyntax.ScopeTraversalExpr:
		return e.reference(x.Traversal, s)
	case *hclsyntax.RelativeTraversalExpr:
		return e.traverse(e.eval(x.Source, s), x.Traversal)
	case *hclsyntax.IndexExpr:
		return e.index(x.BracketRange, e.eval(x.Collection, s), e.eval(x.Key, s))
	case *hclsyntax.AnonSymbolExpr:
		return e.bound(s, "", x)
	case *hclsyntax.TupleConsExpr:
		return listTerm(e.evalAll(x.Exprs, s))
	case *hclsyntax.ObjectConsExpr:
		return e.object(x, s)
	case *hclsyntax.ObjectConsKeyExpr:
		return e.objectKey(x, s)
	case *hclsyntax.ConditionalExpr:
		return e.choose(x.Condition.Range(), e.eval(x.Condition, s),
			func() *term { return e.eval(x.TrueResult, s) },
			func() *term { return e.eval(x.FalseResult, s) })
	case *hclsyntax.ForExpr:
		return e.loop(x, s)
	case *hclsyntax.SplatExpr:
		return e.splat(x, s)
	case *hclsyntax.FunctionCallExpr:
		return e.call(x, s)
	}
	return e.operator(expr, s)
}

// operator leaves arithmetic and templates to HCL, with the operands as literals.
func (e *evaluator) operator(expr hclsyntax.Expression, s *scope) *term {
	type exprs = []hclsyntax.Expression
	var operands exprs
	var rebuild func(exprs) hclsyntax.Expression
	switch x := expr.(type) {
	case *hclsyntax.BinaryOpExpr:
		if x.Op == hclsyntax.OpLogicalAnd || x.Op == hclsyntax.OpLogicalOr {
			return e.logic(x, s)
		}
		operands = exprs{x.LHS, x.RHS}
		rebuild = func(l exprs) hclsyntax.Expression { return &hclsyntax.BinaryOpExpr{LHS: l[0], Op: x.Op, RHS: l[1]} }
	case *hclsyntax.UnaryOpExpr:
		operands = exprs{x.Val}
		rebuild = func(l exprs) hclsyntax.Expression { return &hclsyntax.UnaryOpExpr{Op: x.Op, Val: l[0]} }
	case *hclsyntax.TemplateExpr:
		if x.IsStringLiteral() {
			return e.walk(x.Parts[0], s)
		}
		operands = x.Parts
		rebuild = func(l exprs) hclsyntax.Expression { return &hclsyntax.TemplateExpr{Parts: l} }
	case *hclsyntax.TemplateJoinExpr:
		operands = exprs{x.Tuple}
		rebuild = func(l exprs) hclsyntax.Expression { return &hclsyntax.TemplateJoinExpr{Tuple: l[0]} }
	default:
		return failure(problemAt(expr.Range(), "unsupported expression", ""))
	}
	return e.compute(expr.Range(), e.evalAll(operands, s), func(_ *evaluator, values []cty.Value) (cty.Value, hcl.Diagnostics) {
		return rebuild(literals(values)).Value(nil)
	})
}

func literals(values []cty.Value) []hclsyntax.Expression {
	exprs := make([]hclsyntax.Expression, len(values))
	for i, v := range values {
		exprs[i] = &hclsyntax.LiteralValueExpr{Val: v}
	}
	return exprs
}

func (e *evaluator) logic(x *hclsyntax.BinaryOpExpr, s *scope) *term {
	yes := func() *term { return constant(cty.True) }
	no := func() *term { return constant(cty.False) }
	right := func() *term { return e.choose(x.RHS.Range(), e.eval(x.RHS, s), yes, no) }
	if x.Op == hclsyntax.OpLogicalAnd {
		return e.choose(x.LHS.Range(), e.eval(x.LHS, s), right, no)
	}
	return e.choose(x.LHS.Range(), e.eval(x.LHS, s), yes, right)
}

// choose looks only at the branch that a known condition takes.
func (e *evaluator) choose(at hcl.Range, condition *term, yes, no func() *term) *term {
	var branches *uses
	if condition.late != nil {
		a, b := yes(), no()
		branches = usesOf(a, b)
		yes, no = func() *term { return a }, func() *term { return b }
	}
	return e.when([]*term{condition}, branches, func(_ *evaluator, t []*term) *term {
		switch truth, ok := t[0].boolean(); {
		case !ok:
			return failure(notCondition(at, t[0]))
		case truth:
			return yes()
		}
		return no()
	})
}

func notCondition(at hcl.Range, t *term) problem {
	return problemAt(at, "a condition must be true or false, not "+t.typeName(), `Compare it, as in x != "".`)
}

func (t *term) boolean() (truth, ok bool) {
	s, _ := t.scalar()
	return s == "true", s == "true" || s == "false"
}

func (t *term) integer() (int, bool) {
	v, err := convert.Convert(t.value, cty.Number)
	if err != nil || !v.IsKnown() || v.IsNull() {
		return 0, false
	}
	n, accuracy := v.AsBigFloat().Int64()
	return int(n), accuracy == big.Exact && v.AsBigFloat().IsInt()
}

func (e *evaluator) traverse(t *term, steps hcl.Traversal) *term {
	for _, step := range steps {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			t = e.index(step.SrcRange, t, stringTerm(step.Name))
		case hcl.TraverseIndex:
			t = e.index(step.SrcRange, t, constant(step.Key))
		}
	}
	return t
}

func (e *evaluator) index(at hcl.Range, from, key *term) *term {
	if name, ok := key.scalar(); ok && from.outputsOf != nil && !key.secret() {
		return from.outputsOf.output(at, name).with(union(from.via, key.uses), from.secrets)
	}
	return e.when([]*term{from, key}, possiblePins(from, key), func(_ *evaluator, t []*term) *term { return element(at, t[0], t[1]) })
}

// element leaves it to when to add what the result inherits.
func element(at hcl.Range, from, key *term) *term {
	name, isScalar := key.scalar()
	what := from.label
	if what == "" {
		what = "this value"
	}
	switch {
	case from.isSet():
		return failure(problemAt(at, "a set has no keys or indexes", "Turn it into a list with sort() or tolist()."))
	case !from.isMap() && !from.isList():
		return failure(problemAt(at, fmt.Sprintf("%s is %s, and has no elements", what, from.typeName()), ""))
	case !isScalar:
		return failure(problemAt(at, "a key must be a string or a number, not "+key.typeName(), ""))
	case from.source != nil && slices.Contains(optionalFields, name):
		return from.source.optionalField(at, name)
	case from.isList():
		i, ok := key.integer()
		if ok && i >= 0 && i < len(from.items) {
			return from.items[i]
		}
	default:
		if i, ok := slices.BinarySearch(from.keys, cty.NormalizeString(name)); ok {
			return from.items[i]
		}
	}
	switch {
	case from.secret() || key.secret():
		return failure(problemAt(at, "no such element", "The keys are not shown, because they could quote a secret."))
	case from.isList():
		return failure(problemAt(at, fmt.Sprintf("%s has no element %q", what, name),
			fmt.Sprintf("It is a list of %d. Pick an element by its index, from [0], or all of them with [*].", len(from.items))))
	}
	known := from.keys
	if from.source != nil {
		known = sortedSet(slices.Concat(known, optionalFields))
	}
	return failure(problemAt(at, fmt.Sprintf("%s has no %q", what, name), choices(name, known)))
}
