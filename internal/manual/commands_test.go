package manual

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// commands returns the arguments of each call of restack in a script, wherever it stands.
func commands(t *testing.T, b block) [][]string {
	t.Helper()
	script, err := syntax.NewParser().Parse(strings.NewReader(b.text), b.place)
	must(t, err)
	shell := &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if name == "IFS" {
			return ""
		}
		return "value"
	})}
	var found [][]string
	syntax.Walk(script, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if ok && len(call.Args) > 0 && slices.Contains([]string{"restack", "restackctl"}, call.Args[0].Lit()) {
			args, err := expand.Fields(shell, call.Args[1:]...)
			must(t, err)
			found = append(found, args)
		}
		return true
	})
	return found
}

var exampleCommand = regexp.MustCompile(`(?m)^[#\s-]+(restack (?:deploy|apply|graph|plan) .*)$`)

// exampleScripts returns the commands in the examples' comments and pipelines.
func exampleScripts(t *testing.T) []block {
	t.Helper()
	var found []block
	for _, path := range slices.Concat(glob(t, "examples/*.yaml"), glob(t, "examples/*/*.hcl"), glob(t, "examples/*/*.yml")) {
		for _, match := range exampleCommand.FindAllSubmatch(readFile(t, path), -1) {
			found = append(found, block{place: path, text: string(match[1])})
		}
	}
	return found
}

func TestCommandsParse(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "restack")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, root+"/cmd/restack").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	// With --help the grammar is checked and nothing is run.
	parse := func(args ...string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), binary, append(args, "--help")...)
		cmd.Dir, cmd.Env = t.TempDir(), []string{"AWS_EC2_METADATA_DISABLED=true"}
		return cmd.CombinedOutput()
	}
	for _, args := range [][]string{{"aply"}, {"apply", "--chnaged", "x"}, {"history", "stack.a", "extra"}} {
		if _, err := parse(args...); err == nil {
			t.Fatalf("--help hides the mistake in %q", args)
		}
	}
	checked := 0
	for _, b := range append(blocks(t, "sh"), exampleScripts(t)...) {
		for _, args := range commands(t, b) {
			checked++
			if out, err := parse(args...); err != nil {
				t.Errorf("%s: restack %s: %v\n%s", b.place, strings.Join(args, " "), err, out)
			}
		}
	}
	if checked < 15 {
		t.Errorf("found only %d commands", checked)
	}
}
