package config

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// checkSyntax finds the mistakes that evaluation would miss in a branch not
// taken or a block with no instances, and that try() would swallow.
func (m *module) checkSyntax() {
	for _, attr := range m.settings {
		m.checkExpression(attr.Expr, nil)
	}
	for _, attr := range m.defaults {
		m.checkExpression(attr.Expr, []string{"count", "each"})
	}
	for _, l := range m.locals {
		m.checkExpression(l.expr, nil)
	}
	for _, b := range m.notifications {
		for _, attr := range b.own {
			m.checkExpression(attr.Expr, nil)
		}
	}
	for _, w := range m.windows {
		for _, attr := range w.own {
			m.checkExpression(attr.Expr, nil)
		}
	}
	for _, b := range m.blocks {
		var bound []string
		if m.attribute(b, "count") != nil {
			bound = append(bound, "count")
		}
		if m.attribute(b, "for_each") != nil {
			bound = append(bound, "each")
		}
		for _, attr := range b.own {
			m.checkExpression(attr.Expr, bound)
		}
	}
}

func (m *module) checkExpression(expr hclsyntax.Expression, bound []string) {
	m.add(checkNumbers(expr, m.sources[expr.Range().Filename])...)
	for _, ref := range expr.Variables() {
		if !slices.Contains(bound, ref.RootName()) {
			m.add(m.checkReference(ref)...)
		}
	}
	_ = hclsyntax.VisitAll(expr, func(n hclsyntax.Node) hcl.Diagnostics {
		if call, ok := n.(*hclsyntax.FunctionCallExpr); ok {
			m.add(m.checkFunction(call)...)
		}
		return nil
	})
}

func (m *module) checkFunction(call *hclsyntax.FunctionCallExpr) []problem {
	if _, ok := m.functions[call.Name]; ok || call.Name == "try" || call.Name == "can" {
		return nil
	}
	hint := choices(call.Name, append(sortedKeys(m.functions), "can", "try"))
	if slices.Contains([]string{"timestamp", "plantimestamp", "uuid", "bcrypt"}, call.Name) {
		hint = "Its value would differ on each pass, and update the stack for ever. Pass a variable, or use a source's sha256."
	}
	return []problem{problemAt(call.NameRange, fmt.Sprintf("unknown function %q", call.Name), hint)}
}

// checkReference checks that the first two names of ref, such as var.env, are declared.
func (m *module) checkReference(ref hcl.Traversal) []problem {
	root, at := ref.RootName(), ref.SourceRange()
	name := secondName(ref)
	var declared bool
	var known func() []string
	switch blocks, isKind := m.labelled[root]; {
	case root == "var":
		declared, known = m.variables[name] != nil, func() []string { return sortedKeys(m.variables) }
	case root == "local":
		declared, known = m.locals[name] != nil, func() []string { return sortedKeys(m.locals) }
	case root == windowName:
		declared, known = m.windows[name] != nil, func() []string { return sortedKeys(m.windows) }
	case isKind:
		declared, known = blocks[name] != nil, func() []string { return sortedKeys(blocks) }
	case root == "count":
		return []problem{problemAt(at, "count is not available here", "It is for the other arguments of a block that sets count.")}
	case root == "each":
		return []problem{problemAt(at, "each is not available here", "It is for the other arguments of a block that sets for_each.")}
	default:
		roots := append(kindNames(), windowName, "var", "local", "count", "each")
		return []problem{problemAt(at, fmt.Sprintf("unknown name %q", root), "If it is text, quote it. "+choices(root, roots))}
	}
	switch {
	case declared:
		return nil
	case name == "":
		return []problem{problemAt(at, root+" needs a name", fmt.Sprintf("Write it as %s.NAME.", root))}
	case len(m.problems) > maxProblems:
		known = func() []string { return nil } // it will not be shown, and sorting is not free
	}
	advice := choices(name, known())
	if root == "var" {
		advice += fmt.Sprintf(" To declare it, add: variable %q {}", name)
	}
	return []problem{problemAt(at, fmt.Sprintf("%s.%s is not declared", root, name), advice)}
}

func secondName(ref hcl.Traversal) string {
	if len(ref) < 2 {
		return ""
	}
	switch step := ref[1].(type) {
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		name, _ := constant(step.Key).scalar()
		return name
	}
	return ""
}

// plainNumber matches the numbers that are printed as they were written.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,99})(\.[0-9]{0,39}[1-9])?$`)

func checkNumbers(expr hclsyntax.Expression, source []byte) []problem {
	var problems []problem
	_ = hclsyntax.VisitAll(expr, func(n hclsyntax.Node) hcl.Diagnostics {
		if literal, ok := n.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.Number {
			if written := literal.SrcRange.SliceBytes(source); !plainNumber.Match(written) {
				problems = append(problems, changedNumber(literal.SrcRange, string(written)))
				literal.Val = cty.Zero // 1e999999999 must never be printed
			}
		}
		return nil
	})
	return problems
}

func changedNumber(at hcl.Range, written string) problem {
	return problem{
		at: at, summary: "this number would not keep its text, so quote it",
		detail: fmt.Sprintf("Write %q. A number loses its leading and trailing zeros, and its exponent.", written), quotes: true,
	}
}
