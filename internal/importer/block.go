package importer

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

type argument struct {
	name  string
	value hclwrite.Tokens
}

func quoted(text string) hclwrite.Tokens { return hclwrite.TokensForValue(cty.StringVal(text)) }

func list(texts []string) hclwrite.Tokens {
	var items []hclwrite.Tokens
	for _, text := range texts {
		items = append(items, quoted(text))
	}
	return hclwrite.TokensForTuple(items)
}

func (f *found) setText(name, text string) {
	if text != "" {
		f.arguments = append(f.arguments, argument{name, quoted(text)})
	}
}

func (f *found) setFlag(name string, on bool) {
	f.arguments = append(f.arguments, argument{name, hclwrite.TokensForValue(cty.BoolVal(on))})
}

func (f *found) setList(name string, texts []string) {
	if len(texts) > 0 {
		f.arguments = append(f.arguments, argument{name, list(texts)})
	}
}

// keywords are names that HCL may not read as a key. hclwrite would leave them bare.
var keywords = []string{"for", "null", "true", "false"}

func (f *found) setMap(name string, values map[string]string) {
	var entries []hclwrite.ObjectAttrTokens
	for _, key := range slices.Sorted(maps.Keys(values)) {
		entry := hclwrite.ObjectAttrTokens{Name: quoted(key), Value: quoted(values[key])}
		if hclsyntax.ValidIdentifier(key) && !slices.Contains(keywords, key) {
			entry.Name = hclwrite.TokensForIdentifier(key)
		}
		entries = append(entries, entry)
	}
	if entries != nil {
		f.arguments = append(f.arguments, argument{name, hclwrite.TokensForObject(entries)})
	}
}

// writer turns what was found into blocks and files.
type writer struct {
	*importer
	files  files
	labels labels
}

func (w writer) block(f *found) (string, error) {
	at := place{f.name, w.session.Account, w.session.Region}
	path, err := w.files.save(f, at)
	if err != nil {
		return "", err
	}
	label := w.labels.take(f, at)
	address := f.kind + "." + label
	for _, warning := range f.warnings {
		w.result.Warnings = append(w.result.Warnings, address+": "+warning)
	}

	file := hclwrite.NewEmptyFile()
	body := file.Body().AppendNewBlock(f.kind, []string{label}).Body()
	common := []argument{{"name", quoted(at.name)}, {"account", quoted(at.account)}, {"region", quoted(at.region)}, {"template", quoted(path)}}
	for _, a := range append(common, f.arguments...) {
		body.SetAttributeRaw(a.name, a.value)
	}
	text := string(file.Bytes())
	if f.disabled {
		text = commented(text)
		w.result.Skipped = append(w.result.Skipped, Skipped{f.name, "a stack set whose instances no block can express"})
	} else {
		w.result.Imported = append(w.result.Imported, Entry{address, f.name, path})
	}
	return commented(f.comment) + text, nil
}

func commented(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString("# " + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}
