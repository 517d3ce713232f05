package config

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty/function"
)

// A module is all the files of a config. It does not change once Load has returned.
type module struct {
	// ignoreFrom, if set, takes the place of dir as where .restackignore files begin to count.
	ignoreFrom string
	dir        string
	files      files
	// sources holds the text that errors may quote, which var files are not.
	sources   map[string][]byte
	functions map[string]function.Function

	// private lists the files that no zip may hold. It is sorted once loading has ended.
	private []string

	settings, defaults hclsyntax.Attributes
	variables          map[string]*variable
	locals             map[string]*local
	blocks             []*block
	notifications      []*block
	windows            map[string]*windowBlock
	// labelled finds a block by its kind, then its label.
	labelled map[string]map[string]*block

	// evaluating is the chain of locals and blocks that are waiting for each other.
	evaluating []*lazy
	expanded   int
	// secrets are the values of sensitive variables.
	secrets  []string
	problems []problem
	// unparsed says that a file has a syntax error, and lostState that it may hide the settings.
	unparsed, lostState bool
}

type local struct {
	lazy
	expr hclsyntax.Expression
}

type block struct {
	lazy
	kind      *kind
	label     string
	own       hclsyntax.Attributes
	instances []*instance
}

func newModule(dir string) *module {
	m := &module{
		dir: dir, files: files{content: map[string][]byte{}}, sources: map[string][]byte{},
		settings: hclsyntax.Attributes{}, defaults: hclsyntax.Attributes{},
		variables: map[string]*variable{}, locals: map[string]*local{}, labelled: map[string]map[string]*block{}, windows: map[string]*windowBlock{},
	}
	for _, k := range kinds {
		m.labelled[k.name] = map[string]*block{}
	}
	m.functions = m.allFunctions()
	return m
}

func (m *module) add(problems ...problem) { m.problems = addProblems(m.problems, problems) }

func parse(opts Options) (*module, error) {
	dir, names, err := discover(opts)
	if err != nil {
		return nil, err
	}
	m := newModule(dir)
	for _, name := range names {
		path := filepath.Join(dir, filepath.Base(name))
		m.private = append(m.private, path)
		data, err := m.files.read(path)
		if err == nil {
			data, err = decodeSource(data)
		}
		if err != nil {
			return nil, fmt.Errorf("read config %s: %w", name, err)
		}
		m.parseFile(name, data)
	}
	return m, nil
}

var setsState = regexp.MustCompile(`(?m)^[^#/\n]*\bstate\s*[=:]`)

func (m *module) parseFile(name string, data []byte) {
	m.sources[name] = data
	file, diags := hclsyntax.ParseConfig(data, name, hcl.InitialPos)
	if diags.HasErrors() {
		m.unparsed = true
		m.add(fromDiagnostics(diags, hcl.Range{Filename: name})...)
	}
	body := file.Body.(*hclsyntax.Body)
	for _, b := range body.Blocks {
		m.declare(b)
	}
	for _, attr := range body.Attributes {
		// It may be a var file, and then holds secrets.
		m.add(problemAt(hcl.Range{Filename: origin(attr.NameRange)}, fmt.Sprintf("%q is outside any block", attr.Name),
			"Move it into a block. If this is a var file, name it *.vars.hcl and pass it with --var-file."))
	}
	state := m.settings["state"]
	if state == nil || state.SrcRange.Filename != name {
		m.lostState = m.lostState || len(m.problems) > 0 && setsState.Match(data)
		return
	}
	m.lostState = m.lostState || slices.ContainsFunc(diags, func(d *hcl.Diagnostic) bool {
		return d.Subject != nil && d.Subject.Start.Line >= state.SrcRange.Start.Line && d.Subject.Start.Line <= state.SrcRange.End.Line
	})
}

func (m *module) declare(b *hclsyntax.Block) {
	k := kindNamed(b.Type)
	labels := 0
	switch {
	case k != nil || b.Type == "variable" || b.Type == notificationName || b.Type == windowName:
		labels = 1
	case b.Type != "settings" && b.Type != "defaults" && b.Type != "locals":
		known := slices.Concat(kindNames(), []string{notificationName, windowName, "variable", "locals", "defaults", "settings"})
		m.add(problemAt(b.TypeRange, fmt.Sprintf("unknown block type %q", b.Type), choices(b.Type, known)))
		return
	}
	if len(b.Labels) != labels || labels == 1 && !hclsyntax.ValidIdentifier(b.Labels[0]) {
		hint := fmt.Sprintf("Write it as %s { ... }.", b.Type)
		if labels == 1 {
			hint = fmt.Sprintf(`Write it as %s "label" { ... }. A label starts with a letter, and has letters, digits, "_" and "-".`, b.Type)
		}
		m.add(problemAt(b.TypeRange, "wrong label on this "+b.Type+" block", hint))
		return
	}
	for _, nested := range b.Body.Blocks {
		m.add(problemAt(nested.TypeRange, fmt.Sprintf("%s has no blocks inside it", b.Type), fmt.Sprintf("If this is an argument, write %s = { ... }.", nested.Type)))
	}
	switch b.Type {
	case "settings":
		m.lostState = !m.mergeInto(m.settings, b, []string{"state"}) || m.lostState
	case "defaults":
		m.mergeInto(m.defaults, b, resourceArguments())
	case "locals":
		m.declareLocals(b)
	case "variable":
		m.declareVariable(b)
	case windowName:
		m.declareWindow(b)
	case notificationName:
		m.declareNotification(b)
	default:
		m.declareBlock(k, b)
	}
}

// mergeInto adds the arguments of b to into, and reports whether all were welcome.
func (m *module) mergeInto(into hclsyntax.Attributes, b *hclsyntax.Block, known []string) bool {
	ok := true
	for name, attr := range b.Body.Attributes {
		switch {
		case !slices.Contains(known, name):
			m.add(problemAt(attr.NameRange, fmt.Sprintf("%s has no argument %q", b.Type, name), choices(name, known)))
			ok = false
		case into[name] != nil:
			m.add(twice(b.Type+"."+name, attr.NameRange, into[name].NameRange))
			ok = false
		default:
			into[name] = attr
		}
	}
	return ok
}

func twice(name string, at, first hcl.Range) problem {
	return problemAt(at, name+" is declared twice", fmt.Sprintf("The first is at %s. Rename or remove one.", origin(first)))
}

func (m *module) declareLocals(b *hclsyntax.Block) {
	for name, attr := range b.Body.Attributes {
		if first := m.locals[name]; first != nil {
			m.add(twice(first.name, attr.NameRange, first.at))
			continue
		}
		m.locals[name] = &local{lazy{name: "local." + name, at: attr.NameRange}, attr.Expr}
	}
}

func (m *module) declareBlock(k *kind, b *hclsyntax.Block) {
	label := b.Labels[0]
	if first := m.labelled[k.name][label]; first != nil {
		m.add(twice(first.name, b.TypeRange, first.at))
		return
	}
	declared := &block{lazy: lazy{name: k.name + "." + label, at: b.TypeRange}, kind: k, label: label, own: hclsyntax.Attributes{}}
	m.mergeInto(declared.own, b, k.arguments)
	m.labelled[k.name][label] = declared
	m.blocks = append(m.blocks, declared)
}
