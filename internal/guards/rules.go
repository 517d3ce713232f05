package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
)

const rulesDir = "internal/verdict"

// rulebook is the source of the package that has the rules.
type rulebook struct {
	positions *token.FileSet
	functions map[string]*ast.FuncDecl
	list      []ast.Expr
}

// ruleMutants disables each function in the list of rules, and each in a list of checks inside one.
func ruleMutants(root string) (all []mutant, err error) {
	book, err := readRulebook(root)
	if err != nil {
		return nil, err
	}
	for _, entry := range book.list {
		mutants, err := book.disable("", judgeOf(entry))
		if err != nil {
			return nil, err
		}
		all = append(all, mutants...)
	}
	return all, nil
}

func readRulebook(root string) (*rulebook, error) {
	book := &rulebook{positions: token.NewFileSet(), functions: map[string]*ast.FuncDecl{}}
	entries, err := os.ReadDir(filepath.Join(root, rulesDir))
	if err != nil {
		return nil, fmt.Errorf("%w\nRun it from the module's root", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			file, err := parser.ParseFile(book.positions, filepath.Join(root, rulesDir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			ast.Inspect(file, book.note)
		}
	}
	if len(book.list) == 0 {
		return nil, fmt.Errorf("%s has no list named rules", rulesDir)
	}
	return book, nil
}

func (b *rulebook) note(node ast.Node) (descend bool) {
	switch n := node.(type) {
	case *ast.FuncDecl:
		if n.Recv == nil {
			b.functions[n.Name.Name] = n
		}
		return false
	case *ast.ValueSpec:
		if n.Names[0].Name == "rules" && len(n.Values) == 1 {
			if list, ok := n.Values[0].(*ast.CompositeLit); ok {
				b.list = list.Elts
			}
		}
	}
	return true
}

// judgeOf returns the function in an entry of the list, which is its last field.
func judgeOf(entry ast.Expr) ast.Expr {
	switch e := entry.(type) {
	case *ast.CompositeLit:
		if len(e.Elts) > 0 {
			return judgeOf(e.Elts[len(e.Elts)-1])
		}
	case *ast.KeyValueExpr:
		return e.Value
	}
	return entry
}

func (b *rulebook) disable(prefix string, judge ast.Expr) ([]mutant, error) {
	name := types.ExprString(judge)
	fn := b.functions[name]
	if fn == nil {
		return nil, fmt.Errorf("%s: %s is not the name of a function", b.positions.Position(judge.Pos()), name)
	}
	if isEmpty(fn) {
		return []mutant{{name: prefix + name}}, nil
	}
	brace := b.positions.Position(fn.Body.Lbrace)
	source, err := os.ReadFile(brace.Filename)
	if err != nil {
		return nil, err
	}
	all := []mutant{{
		name: prefix + name, file: filepath.Join(rulesDir, filepath.Base(brace.Filename)), packages: engine,
		source: string(source[:brace.Offset+1]) + " return Verdict{};" + string(source[brace.Offset+1:]),
	}}
	for _, check := range checksIn(fn) {
		mutants, err := b.disable(prefix+name+"/", check)
		if err != nil {
			return nil, err
		}
		all = append(all, mutants...)
	}
	return all, nil
}

func isEmpty(fn *ast.FuncDecl) bool {
	only, ok := fn.Body.List[0].(*ast.ReturnStmt)
	if !ok || len(only.Results) != 1 {
		return false
	}
	verdict, ok := only.Results[0].(*ast.CompositeLit)
	return ok && len(verdict.Elts) == 0
}

func checksIn(fn *ast.FuncDecl) (checks []ast.Expr) {
	for node := range ast.Preorder(fn) {
		if list, ok := node.(*ast.CompositeLit); ok && types.ExprString(list.Type) == "[]func(Facts) Verdict" {
			checks = append(checks, list.Elts...)
		}
	}
	return checks
}
