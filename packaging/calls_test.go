package packaging

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const sdk = "github.com/aws/aws-sdk-go-v2/"

// sdkCalls are the SDK's helpers that make a call with an input of their own.
var sdkCalls = map[string]string{
	"credentials/stscreds.NewAssumeRoleProvider": "sts:AssumeRole",
}

// notProduct matches hidden directories, and those that exist for tests and the demo.
var notProduct = regexp.MustCompile(`/(\.[^/]+|testdata|internal/(awsfake|bench|compat|demo|e2e|manual|passtest|sim))$`)

func productFiles(t *testing.T) (files []string) {
	t.Helper()
	// A walk, unlike go list, tells the test cache which directories were read.
	err := filepath.WalkDir("..", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && notProduct.MatchString(name):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			files = append(files, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// productCalls maps each "service:Operation" to a file that can call it.
func productCalls(t *testing.T) map[string]string {
	t.Helper()
	calls := map[string]string{}
	for _, name := range productFiles(t) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, call := range callsIn(file) {
			calls[call] = name
		}
	}
	return calls
}

// callsIn counts any mention of an input type, so that var and new are found as well as literals.
func callsIn(file *ast.File) (calls []string) {
	imports := sdkImports(file)
	ast.Inspect(file, func(node ast.Node) bool {
		if describesEveryStack(node) {
			calls = append(calls, "cloudformation:ListStacks")
		}
		selector, ok := node.(*ast.SelectorExpr)
		if !ok {
			return true
		}
		ident, ok := selector.X.(*ast.Ident)
		if !ok {
			return true
		}
		pkg, name := imports[ident.Name], selector.Sel.Name
		if operation, isInput := strings.CutSuffix(name, "Input"); isInput && path.Dir(pkg) == "service" {
			calls = append(calls, path.Base(pkg)+":"+operation)
		} else if call, ok := sdkCalls[pkg+"."+name]; ok {
			calls = append(calls, call)
		}
		return true
	})
	return calls
}

// describesEveryStack finds a DescribeStacks with no name, which IAM also treats as ListStacks.
func describesEveryStack(node ast.Node) bool {
	literal, ok := node.(*ast.CompositeLit)
	if !ok || literal.Type == nil || !strings.HasSuffix(types.ExprString(literal.Type), ".DescribeStacksInput") {
		return false
	}
	return !slices.ContainsFunc(literal.Elts, func(field ast.Expr) bool {
		pair, ok := field.(*ast.KeyValueExpr)
		return ok && types.ExprString(pair.Key) == "StackName"
	})
}

// sdkImports maps a file's names for SDK packages to their paths within the SDK.
func sdkImports(file *ast.File) map[string]string {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		pkg, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), sdk)
		if !ok {
			continue
		}
		name := path.Base(pkg)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		imports[name] = pkg
	}
	return imports
}

func TestCallsIn(t *testing.T) {
	const source = `package p
import (
	cf "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)
var put s3.PutObjectInput
var one, all, other = cf.DescribeStacksInput{StackName: name}, cf.DescribeStacksInput{}, middleware.FinalizeInput{}`
	file, err := parser.ParseFile(token.NewFileSet(), "p.go", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"s3:PutObject", "cloudformation:DescribeStacks", "cloudformation:ListStacks", "cloudformation:DescribeStacks"}
	if got := callsIn(file); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
