package importer

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func TestEveryShortTextStaysText(t *testing.T) {
	for texts := []string{""}; len(texts) > 0; texts = texts[1:] {
		text := texts[0]
		source := quoted(text).Bytes()
		expr, problems := hclsyntax.ParseExpression(source, "", hcl.InitialPos)
		if problems.HasErrors() {
			t.Fatalf("%q is written as %s: %v", text, source, problems)
		}
		if v, problems := expr.Value(nil); problems.HasErrors() || v.AsString() != text {
			t.Fatalf("%q is written as %s, which is %#v", text, source, v)
		}
		for _, c := range `$%{~\a` {
			if len(text) < 5 {
				texts = append(texts, text+string(c))
			}
		}
	}
}
