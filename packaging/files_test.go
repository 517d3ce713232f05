package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/restack/restack/internal/template"
)

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := filepath.Glob(pattern)
	if err != nil || len(names) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return names
}

func read(t *testing.T, name string) string {
	t.Helper()
	body, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestUnitsVerify(t *testing.T) {
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	// verify wants each program to exist, and runs none.
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir, args := t.TempDir(), []string{"verify", "--man=no"}
	for _, name := range slices.Concat(glob(t, "systemd/*.service"), glob(t, "systemd/*.timer")) {
		unit := filepath.Join(dir, filepath.Base(name))
		body := strings.ReplaceAll(read(t, name), "/usr/bin/restack", binary)
		if err := os.WriteFile(unit, []byte(body), 0o644); err != nil {
			t.Fatal(err)
		}
		args = append(args, unit)
	}
	// A misspelt setting is only a warning. Warnings about the host's own units do not count.
	out, err := exec.CommandContext(t.Context(), analyze, args...).CombinedOutput()
	if err != nil || strings.Contains(string(out), "restack") {
		t.Errorf("systemd-analyze verify: %v\n%s", err, out)
	}
}

func TestEveryWayToRunSharesOneState(t *testing.T) {
	for _, name := range append(glob(t, "systemd/*.service"), "restackctl") {
		for _, want := range []string{"RESTACK_CONFIG=/etc/restack RESTACK_STATE=/var/lib/restack/state.db\n", "/etc/default/restack\n"} {
			if !strings.Contains(read(t, name), want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
	}
}

func TestExampleTemplatesParse(t *testing.T) {
	for _, name := range slices.Concat(glob(t, "../examples/*.yaml"), glob(t, "../examples/*/*.yaml")) {
		if _, err := template.Parse([]byte(read(t, name))); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestHooksParse(t *testing.T) {
	for _, name := range glob(t, "../examples/hooks/*.yml") {
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(read(t, name)), &root); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
