package main

import (
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEveryGuardIsStillFound(t *testing.T) {
	all, err := load("../..", nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, m := range all {
		if slices.Index(names(all), m.name) != i {
			t.Errorf("two are named %s", m.name)
		}
		if _, err := parser.ParseFile(token.NewFileSet(), m.file, m.source, 0); m.source != "" && err != nil {
			t.Errorf("%s: %v", m.name, err)
		}
	}
	if some, err := load("../..", []string{"dependency/untriedContent", "send-lease"}); err != nil || len(some) != 2 {
		t.Errorf("picked %v: %v", names(some), err)
	}
	if _, err := load("../..", []string{"unheard-of"}); err == nil {
		t.Error("an unknown name was accepted")
	}
}

// smallModule has a rule that its test covers, one that it does not, and an empty one.
func smallModule(t *testing.T) string {
	root := t.TempDir()
	for name, source := range map[string]string{
		"go.mod": "module small\ngo 1.26\n",
		rules: `package verdict
type Verdict struct{ Stop bool }
var rules = []struct{ reason string; judge func() Verdict }{{"a", tested}, {"b", untested}, {reason: "c", judge: empty}}
func tested() Verdict { return Verdict{Stop: true} }
func untested() Verdict { return Verdict{Stop: true} }
func empty() Verdict { return Verdict{} }`,
		rulesDir + "/rules_test.go": `package verdict
import "testing"
func TestBroken(t *testing.T) { t.Fail() }
func TestTested(t *testing.T) { if !tested().Stop { t.Fail() } }`,
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestRun(t *testing.T) {
	root := smallModule(t)
	mutants, err := ruleMutants(root)
	if err != nil {
		t.Fatal(err)
	}
	mutants = append(mutants, mutant{name: "typo", file: rules, source: "package verdict\nvar _ = typo"})
	for i := range mutants {
		mutants[i].packages = []string{"./" + rulesDir}
	}
	var out strings.Builder
	if err := run(t.Context(), &out, tester{root: root}, mutants); err == nil || !strings.Contains(err.Error(), "fails unedited: TestBroken") {
		t.Fatalf("with a failing test: %v", err)
	}
	if err := run(t.Context(), &out, tester{root, "Broken"}, mutants); err == nil || err.Error() != "2 of 4 were not caught: untested typo" {
		t.Errorf("got %v", err)
	}
	got, _, _ := strings.Cut(strings.Join(strings.Fields(out.String()), " "), ":")
	want := "caught tested ./internal/verdict TestTested MISSED untested the tests pass without it " +
		"empty empty it has nothing to disable ERROR typo it does not compile"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOldTextMustBeThereOnce(t *testing.T) {
	root := smallModule(t)
	for _, old := range []string{"absent", "Stop: true"} {
		if _, err := (guard{file: rules, old: old}).mutant(root); err == nil {
			t.Errorf("%q was accepted", old)
		}
	}
}

func TestOnlyATestsFailureCounts(t *testing.T) {
	for output, want := range map[string]string{
		"panic: test timed out after 2m0s": "TestA (timed out)",
		"panic: boom":                      "TestA (panic: boom)",
		"signal: killed":                   "",
	} {
		r, err := readEvents([]byte(`{"Action":"output","Test":"TestA","Output":"` + output + `\n"} {"Action":"fail"}`))
		if err != nil || r.failure != want {
			t.Errorf("%s: got %q, %v", output, r.failure, err)
		}
	}
}
