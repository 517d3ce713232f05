package manual

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/restack/restack/internal/config"
)

const (
	function  = "arn:aws:lambda:us-east-1:123456789012:function:migrate"
	artifacts = "artifacts-123456789012-us-east-1"
)

// variables has a value for each variable that the manual leaves to its reader.
var variables = map[string]string{
	"accounts":  `["111111111111", "222222222222"]`,
	"api_key":   "not-a-real-key",
	"function":  function,
	"slack_url": "https://hooks.example.com/ops",
}

func environ() []string {
	var env []string
	for name, value := range variables {
		env = append(env, "RESTACK_VAR_"+name+"="+value)
	}
	return env
}

func TestConfigsLoad(t *testing.T) {
	for _, b := range blocks(t, "hcl") {
		t.Run(b.place, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "restack.hcl")
			must(t, os.WriteFile(path, []byte(b.text), 0o600))
			_, err := config.Load(config.Options{Path: path, Environ: environ()})
			must(t, err)
		})
	}
}

func TestTerraformParses(t *testing.T) {
	for _, b := range blocks(t, "terraform") {
		if _, problems := hclsyntax.ParseConfig([]byte(b.text), b.place, hcl.InitialPos); problems.HasErrors() {
			t.Error(problems)
		}
	}
}

func TestJSONParses(t *testing.T) {
	for _, b := range blocks(t, "json") {
		if !json.Valid([]byte(b.text)) {
			t.Errorf("%s is not JSON", b.place)
		}
	}
}
