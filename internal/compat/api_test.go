// Package compat checks what a release promises to later ones: the exported
// API, and stored state.
package compat

import (
	"flag"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	module   = "github.com/restack/restack/"
	baseline = "../../.ci/api.txt"
)

var (
	updateAPI = flag.Bool("update-api", false, "rewrite the API baseline")
	// unnameable matches a type that a program outside the module cannot write down.
	unnameable = regexp.MustCompile(`/internal/|\w\.[a-z]\w*([^\w./-]|$)`)
)

func TestAPI(t *testing.T) {
	var now []string
	for _, pkg := range load(t, "customres", "reconcile", "store", "trigger") {
		now = append(now, listAPI(pkg)...)
	}
	for _, line := range now {
		if unnameable.MatchString(line) {
			t.Errorf("%s\nThis uses an internal or unexported type: give it a public one", line)
		}
	}
	if *updateAPI {
		must(t, os.WriteFile(baseline, []byte(strings.Join(now, "\n")+"\n"), 0o644))
	}
	for _, line := range missing(strings.Split(strings.TrimSpace(string(read(t, baseline))), "\n"), now) {
		t.Errorf("gone or changed: %s\nPrograms may use it: keep it, and add a new name beside it", line)
	}
}

func TestOnlyBreakingChangesFail(t *testing.T) {
	const old = `const C = 1; type S struct{ A int }; func (S) M(a int) {}; type I interface{ M(int) }; func F(a ...int) {}`
	list := func(source string) []string {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "p.go", "package p; "+source, 0)
		must(t, err)
		pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
		must(t, err)
		return listAPI(pkg)
	}
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{"A int", "A, B int", false},
		{"M(a int)", "M(b int)", false},
		{"const", "func G() {}; const", false},
		{"C = 1", "C = 2", true},
		{"A int", "A int64", true},
		{"A int", "A int; b []int", true},
		{"(S)", "(*S)", true},
		{"M(int)", "M(int); N()", true},
		{"M(int)", "M(int); n()", true},
		{"...int", "[]int", true},
		{"func F", "func f", true},
	} {
		gone := missing(list(old), list(strings.Replace(old, c.from, c.to, 1)))
		if (len(gone) > 0) != c.breaks {
			t.Errorf("from %q to %q loses %q", c.from, c.to, gone)
		}
	}
}

// load reads the compiler's own description of the packages.
func load(t *testing.T, names ...string) (packages []*types.Package) {
	t.Helper()
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, fmt.Errorf("go list -export %s: %w", path, err)
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	for _, name := range names {
		pkg, err := from.Import(module + name)
		must(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

// listAPI returns a sorted line for each thing that a program can rely on.
func listAPI(pkg *types.Package) (lines []string) {
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		var facts []string
		switch obj := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			facts = []string{"const " + spell(obj.Type()) + " = " + obj.Val().ExactString()}
		case *types.Var:
			facts = []string{"var " + spell(obj.Type())}
		case *types.Func:
			facts = []string{spell(obj.Type())}
		case *types.TypeName:
			facts = append(shape(obj.Type()), methods(obj.Type())...)
		}
		for _, fact := range facts {
			lines = append(lines, pkg.Name()+"."+name+" "+fact)
		}
	}
	slices.Sort(lines)
	return lines
}

func shape(t types.Type) []string {
	switch u := t.Underlying().(type) {
	case *types.Interface:
		// One line, because a new method breaks those who implement it.
		var all []string
		for m := range u.Methods() {
			all = append(all, m.Name()+" "+spell(m.Type()))
		}
		return []string{"interface { " + strings.Join(all, "; ") + " }"}
	case *types.Struct:
		facts := []string{"struct"}
		if types.Comparable(t) {
			facts = append(facts, "comparable")
		}
		for f := range u.Fields() {
			if f.Exported() {
				facts = append(facts, "field "+f.Name()+" "+spell(f.Type()))
			}
			if f.Exported() && f.Embedded() {
				facts = append(facts, "embeds "+f.Name())
			}
		}
		return facts
	default:
		return []string{"type " + spell(u)}
	}
}

func methods(t types.Type) (facts []string) {
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if !m.Obj().Exported() {
			continue
		}
		facts = append(facts, "method "+m.Obj().Name()+" "+spell(m.Type()))
		if types.NewMethodSet(t).Lookup(nil, m.Obj().Name()) != nil {
			facts = append(facts, "method "+m.Obj().Name()+" needs no pointer")
		}
	}
	return facts
}

func spell(t types.Type) string {
	return types.TypeString(anonymous(t), func(p *types.Package) string {
		if strings.Contains(p.Path(), "/internal/") {
			return p.Path()
		}
		return strings.TrimPrefix(p.Path(), module)
	})
}

// anonymous drops the names of parameters, which no caller depends on.
func anonymous(t types.Type) types.Type {
	sig, ok := t.(*types.Signature)
	if !ok || sig.TypeParams().Len() > 0 {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", anonymous(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(sig.Params()), strip(sig.Results()), sig.Variadic())
}

// missing returns the lines of old that now lacks.
func missing(old, now []string) []string {
	return slices.DeleteFunc(slices.Clone(old), func(line string) bool { return slices.Contains(now, line) })
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
