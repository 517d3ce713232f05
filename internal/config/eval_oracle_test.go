package config

import (
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

var errDocumented = errors.New("documented as refused")

// hclFunctions are restack's functions as HCL can call them, with no movers.
func hclFunctions() map[string]function.Function {
	all := maps.Clone(pure)
	all["try"], all["can"] = tryfunc.TryFunc, tryfunc.CanFunc
	// cty answers for a null only if it has a type, and all nulls are equal.
	all["contains"] = variadic(2, 2, func(args []cty.Value) (cty.Value, error) {
		if args[1].IsNull() {
			return stdlib.Contains(args[0], cty.NullVal(cty.String))
		}
		return stdlib.Contains(args[0], args[1])
	})
	all["length"] = variadic(1, 1, func(args []cty.Value) (cty.Value, error) {
		if !args[0].IsNull() && args[0].CanIterateElements() {
			return cty.NumberIntVal(int64(args[0].LengthInt())), nil
		}
		s, err := convert.Convert(args[0], cty.String)
		if err != nil {
			return cty.NilVal, err
		}
		return stdlib.Strlen(s)
	})
	return all
}

// documentedFunctions differ from hclFunctions as docs/terraform.md says.
func documentedFunctions() map[string]function.Function {
	all := hclFunctions()
	// Terraform's lookup needs no default and takes a null one, which cty's does not.
	all["lookup"] = variadic(2, 3, func(args []cty.Value) (cty.Value, error) {
		key, err := convert.Convert(args[1], cty.String)
		if err != nil {
			return cty.NilVal, err
		}
		if _, err := stdlib.Lookup(args[0], key, cty.True); err != nil {
			return cty.NilVal, err
		}
		v, diags := hcl.Index(args[0], key, nil)
		switch {
		case !diags.HasErrors():
			return v, nil
		case len(args) == 3:
			return args[2], nil
		}
		return cty.NilVal, diags
	})
	plain := &hcl.EvalContext{Functions: maps.Clone(all)}
	for name := range movers {
		all[name] = variadic(0, many, func(args []cty.Value) (cty.Value, error) {
			args = slices.Clone(args)
			for i := range args {
				if name == "merge" && constant(args[i]).isList() {
					return cty.NilVal, errDocumented // cty lets an empty list by, after a null
				}
				if name != "lookup" || i < 2 {
					args[i] = untyped(args[i])
				}
			}
			v, diags := (&hclsyntax.FunctionCallExpr{Name: name, Args: literals(args)}).Value(plain)
			if diags.HasErrors() {
				return cty.NilVal, diags
			}
			return v, nil
		})
	}
	return all
}

// untyped returns v as if it were written with brackets or braces, or as null.
func untyped(v cty.Value) cty.Value {
	switch ty := v.Type(); {
	case !v.IsKnown():
	case v.IsNull():
		return cty.NullVal(cty.DynamicPseudoType)
	case ty.IsListType() || ty.IsSetType():
		return cty.TupleVal(v.AsValueSlice())
	case ty.IsMapType():
		return cty.ObjectVal(v.AsValueMap())
	}
	return v
}

// An oracle is HCL's evaluator, with one adjustment for each difference that docs/terraform.md lists.
type oracle struct {
	// elementFailed says that an element or a default was an error, which goes unseen if it is late and unused.
	elementFailed bool
	// negativeZero says that a number was -0, which HCL spells with its sign as a key.
	negativeZero bool
}

func (o *oracle) value(expr hclsyntax.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	var nodes []hclsyntax.Node
	_ = hclsyntax.VisitAll(expr, func(n hclsyntax.Node) hcl.Diagnostics {
		nodes = append(nodes, n)
		return nil
	})
	for _, n := range nodes {
		o.adjust(n)
	}
	return expr.Value(ctx)
}

func (o *oracle) adjust(n hclsyntax.Node) {
	switch x := n.(type) {
	case *hclsyntax.ConditionalExpr:
		x.Condition = strictCondition(x.Condition)
		x.TrueResult, x.FalseResult = onlyIf(x.Condition, true, x.TrueResult), onlyIf(x.Condition, false, x.FalseResult)
	case *hclsyntax.BinaryOpExpr:
		switch x.Op {
		case hclsyntax.OpLogicalAnd, hclsyntax.OpLogicalOr:
			x.LHS = strictCondition(x.LHS)
			x.RHS = onlyIf(x.LHS, x.Op == hclsyntax.OpLogicalAnd, strictCondition(x.RHS))
		case hclsyntax.OpAdd, hclsyntax.OpSubtract, hclsyntax.OpMultiply, hclsyntax.OpDivide, hclsyntax.OpModulo:
			x.Op = o.arithmetic(x.Op)
		}
	case *hclsyntax.UnaryOpExpr:
		if x.Op == hclsyntax.OpNegate {
			x.Op = o.arithmetic(x.Op)
		}
	case *hclsyntax.SplatExpr:
		source := x.Source
		x.Source = adjusted{source, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
			v, diags := source.Value(ctx)
			if v.Type().IsMapType() && !v.IsNull() {
				return v, diags
			}
			return untyped(v), diags
		}}
		x.Each = o.element(x.Each)
	case *hclsyntax.ForExpr:
		if x.ValExpr = o.element(x.ValExpr); x.CondExpr != nil {
			x.CondExpr = forEachElement(x.ValVar, strictCondition(x.CondExpr))
		}
	case *hclsyntax.TupleConsExpr:
		for i := range x.Exprs {
			x.Exprs[i] = o.element(x.Exprs[i])
		}
	case *hclsyntax.ObjectConsExpr:
		written := slices.Clone(x.Items)
		for i, item := range written {
			x.Items[i] = hclsyntax.ObjectConsItem{KeyExpr: newKey(item.KeyExpr, written[:i]), ValueExpr: o.element(item.ValueExpr)}
		}
	case *hclsyntax.FunctionCallExpr:
		if x.Name == "lookup" && len(x.Args) == 3 {
			x.Args[2] = o.element(x.Args[2])
		}
	}
}

func (o *oracle) arithmetic(op *hclsyntax.Operation) *hclsyntax.Operation {
	return &hclsyntax.Operation{Type: op.Type, Impl: function.New(&function.Spec{
		Params: op.Impl.Params(),
		Type:   function.StaticReturnType(op.Type),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			v, err := op.Impl.Call(args)
			if err != nil {
				return v, err
			}
			n := v.AsBigFloat()
			if n.IsInf() {
				return cty.NilVal, errDocumented
			}
			o.negativeZero = o.negativeZero || n.Sign() == 0 && n.Signbit()
			return v, nil
		},
	})}
}

// adjusted is an expression with another way to its value.
type adjusted struct {
	hclsyntax.Expression
	value func(*hcl.EvalContext) (cty.Value, hcl.Diagnostics)
}

func (a adjusted) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return a.value(ctx) }

func (o *oracle) element(expr hclsyntax.Expression) hclsyntax.Expression {
	// The forms give this name only to a value that is never late in its turn.
	if refs := expr.Variables(); len(refs) == 1 && refs[0].RootName() == "settled" {
		return expr
	}
	return adjusted{expr, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		v, diags := expr.Value(ctx)
		o.elementFailed = o.elementFailed || diags.HasErrors()
		return v, diags
	}}
}

func refusing(expr hclsyntax.Expression, bad func(*hcl.EvalContext, cty.Value) bool) hclsyntax.Expression {
	return adjusted{expr, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		v, diags := expr.Value(ctx)
		if !diags.HasErrors() && v.IsKnown() && bad(ctx, v) {
			diags = hcl.Diagnostics{{Severity: hcl.DiagError, Summary: errDocumented.Error()}}
		}
		if diags.HasErrors() {
			return cty.DynamicVal, diags
		}
		return v, nil
	}}
}

func strictCondition(expr hclsyntax.Expression) hclsyntax.Expression {
	return refusing(expr, func(_ *hcl.EvalContext, v cty.Value) bool {
		return !equalAs(cty.String, v, cty.True) && !equalAs(cty.String, v, cty.False)
	})
}

func newKey(key hclsyntax.Expression, earlier []hclsyntax.ObjectConsItem) hclsyntax.Expression {
	return refusing(key, func(ctx *hcl.EvalContext, v cty.Value) bool {
		return slices.ContainsFunc(earlier, func(item hclsyntax.ObjectConsItem) bool {
			other, _ := item.KeyExpr.Value(ctx)
			return equalAs(cty.String, v, other)
		})
	})
}

// onlyIf hides a branch that is not taken, and its type, from HCL.
func onlyIf(condition hclsyntax.Expression, want bool, branch hclsyntax.Expression) hclsyntax.Expression {
	return adjusted{branch, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		if v, _ := condition.Value(ctx); !equalAs(cty.Bool, v, cty.BoolVal(want)) {
			return cty.DynamicVal, nil
		}
		return branch.Value(ctx)
	}}
}

// forEachElement skips the trial of a filter that HCL makes before it has an element.
func forEachElement(name string, filter hclsyntax.Expression) hclsyntax.Expression {
	return adjusted{filter, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		if !ctx.Variables[name].IsKnown() {
			return cty.DynamicVal, nil
		}
		return filter.Value(ctx)
	}}
}

func equalAs(ty cty.Type, a, b cty.Value) bool {
	a, errA := convert.Convert(a, ty)
	b, errB := convert.Convert(b, ty)
	return errA == nil && errB == nil && a.RawEquals(b)
}
