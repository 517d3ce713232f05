package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

type place struct{ name, account, region string }

// labels says, by address, what each block is for. A part that it does not spell out is empty.
type labels map[string]place

// declaredIn reads only the syntax, since the config may be half written or need variables.
func declaredIn(config string) labels {
	paths, _ := filepath.Glob(filepath.Join(config, "*.hcl")) // nothing, if it is a file
	taken := labels{}
	for _, path := range append(paths, config) {
		source, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		file, _ := hclsyntax.ParseConfig(source, path, hcl.InitialPos) // it returns what it could read
		for _, b := range file.Body.(*hclsyntax.Body).Blocks {
			if len(b.Labels) == 1 {
				taken[b.Type+"."+b.Labels[0]] = place{literal(b, "name"), literal(b, "account"), literal(b, "region")}
			}
		}
	}
	return taken
}

func literal(b *hclsyntax.Block, name string) string {
	if a := b.Body.Attributes[name]; a != nil {
		if v, problems := a.Expr.Value(nil); !problems.HasErrors() && v.Type() == cty.String && !v.IsNull() {
			return v.AsString()
		}
	}
	return ""
}

// take returns the name as a label, or the name and more if a block for something else has that.
func (l labels) take(f *found, at place) string {
	choices := []string{at.name, at.name + "-" + at.region, strings.Join([]string{at.name, at.account, at.region}, "-")}
	for i := 0; ; i++ {
		label := fmt.Sprint(at.name, "-", i)
		if i < len(choices) {
			label = choices[i]
		}
		switch owner, taken := l[f.kind+"."+label]; {
		case owner == at:
			f.warn("the config has this block already\nKeep only one of the two")
			return label
		case !taken:
			l[f.kind+"."+label] = at
			return label
		case i == 0:
			f.warn("the config has another block with the label %q\nIf that is for the same stack, keep only one of the two", label)
		}
	}
}
