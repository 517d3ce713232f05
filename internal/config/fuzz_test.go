package config

import (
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
