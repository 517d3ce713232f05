package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		"stack \"a\" {\n count = 2\n template = \"t.yaml\"\n parameters = { P = stack.b[\"x\"].outputs.O, K = var.key }\n}\nstack \"b\" {\n for_each = { x = 1 }\n template = \"s3://b/${each.key}\"\n}",
		"locals { l = [for i, s in range(3) : upper(\"${s}${var.key}\") if i > 0] }\nsource \"s\" { url = \"ssm:///${length(local.l)}\" }",
		"custom_resource \"c\" {\n service_token = \"arn:aws:sns:us-east-1:123456789012:t\"\n resource_properties = merge({ a = [1] }, true ? {} : null)\n}",
	} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "restack.hcl")
	f.Fuzz(func(t *testing.T, text string) {
		// The file functions would read whatever path the fuzzer makes up.
		if strings.Contains(text, "file") || strings.Contains(text, "canary") {
			t.Skip()
		}
		if err := os.WriteFile(path, []byte("variable \"key\" { sensitive = true }\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := Load(Options{Path: path, Vars: []string{"key=canary-secret"}})
		if err == nil {
			cfg.Nodes(Env{})
			cfg.Stacks()
		} else if strings.Contains(err.Error(), "canary-secret") {
			t.Fatalf("the error shows the secret: %v", err)
		}
	})
}

func FuzzVarFile(f *testing.F) {
	for _, seed := range []string{"key = \"canary-secret\"\nany = [1, { a = true }]\n", `{"key": "canary-secret", "any": 1.5}`} {
		f.Add(seed)
	}
	dir := f.TempDir()
	opts := Options{Path: filepath.Join(dir, "restack.hcl"), VarFiles: []string{filepath.Join(dir, "a.vars.hcl")}}
	f.Fuzz(func(t *testing.T, text string) {
		const config = "variable \"key\" { sensitive = true }\nvariable \"any\" { default = 1 }\nstack \"a\" {\n template = \"t\"\n triggers = [var.any, var.key]\n}"
		if err := errors.Join(os.WriteFile(opts.Path, []byte(config), 0o600), os.WriteFile(opts.VarFiles[0], []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		if cfg, err := Load(opts); err == nil && !cfg.Stacks()[0].Triggers[""].Secret {
			t.Fatalf("with %q, the key is not secret", text)
		}
	})
}
