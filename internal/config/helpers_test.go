package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// workIn writes files, given as name and content in turn, to a new working directory.
func workIn(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for i := 0; i < len(files); i += 2 {
		write(t, files[i], files[i+1])
	}
	return dir
}

func write(t *testing.T, name, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func mustLoad(t *testing.T, opts Options) *Config {
	t.Helper()
	c, err := Load(opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func load(t *testing.T, source string, files ...string) *Config {
	t.Helper()
	workIn(t, append(files, defaultPath, source)...)
	return mustLoad(t, Options{})
}

// stackBlock writes a stack that has a template and these lines.
func stackBlock(label string, lines ...string) string {
	return "stack \"" + label + "\" {\ntemplate = \"t.yaml\"\n" + strings.Join(lines, "\n") + "\n}\n"
}

func last(c *Config) *instance { return c.instances[len(c.instances)-1] }

func resolve(in *instance, up reconcile.Upstream) (stack.Spec, error) {
	d := in.decoder(up)
	spec := decodeStack(d, stackArguments)
	return spec, d.err()
}

func mustResolve(t *testing.T, in *instance, up reconcile.Upstream) stack.Spec {
	t.Helper()
	spec, err := resolve(in, up)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

// outputs takes names and values in turn.
func outputs(pairs ...string) reconcile.Offer {
	values := store.Values{Outputs: map[string]store.Value{}, Fields: map[string]store.Value{"id": store.StringValue("id", false)}}
	for i := 0; i < len(pairs); i += 2 {
		values.Outputs[pairs[i]] = store.StringValue(pairs[i+1], false)
	}
	return reconcile.Offer{Values: values}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error lacks %q:\n%v", part, err)
		}
	}
}
