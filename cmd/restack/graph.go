package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

type graphCommand struct {
	Addresses []string `arg:"" optional:"" name:"address" sep:"none" help:"Only these, and all that they depend on."`
	Format    string   `enum:"text,mermaid" default:"text" help:"text or mermaid."`
	Mermaid   bool     `help:"The same as --format mermaid."`
}

func (c *graphCommand) Run(ctx context.Context, a *app) error {
	mermaid := c.Mermaid || c.Format == "mermaid"
	cfg, err := config.Load(a.configOptions())
	if err != nil {
		return err
	}
	if err := cfg.Validate(); err != nil {
		return err
	}
	nodes := cfg.Nodes(config.Env{})
	graph := report.NewGraph(nodes)
	stacks, err := scanLocal(ctx, cfg, nodes, a.Region)
	if err != nil {
		return err
	}
	addImports(graph, stacks)
	if graph, err = narrow(graph, c.Addresses); err != nil {
		return err
	}
	switch {
	case mermaid:
		a.out.Mermaid(graph)
	case a.JSON:
		return report.GraphJSON(a.out, graph)
	default:
		a.out.Graph(graph)
	}
	return nil
}

// scanned is a stack whose template is a local file.
type scanned struct {
	template.Scan
	// index is its place among the nodes.
	index int
	in    template.Context
}

func scanLocal(ctx context.Context, cfg *config.Config, nodes []reconcile.Node, region string) ([]scanned, error) {
	var stacks []scanned
	files := templateFiles{trigger.NewReader(trigger.Options{}), map[string]*template.Template{}}
	specs, places := cfg.Specs(), cfg.Places() // in the order of the nodes
	for i, n := range nodes {
		if !strings.HasPrefix(n.Address, stack.KindName+".") {
			continue
		}
		spec := specs[0]
		if specs = specs[1:]; spec.Content.Template.Scheme != trigger.File {
			continue
		}
		s := scanned{index: i}
		t, err := files.parse(ctx, spec.Content.Template)
		if err == nil {
			s.in = offlineContext(n, spec, t)
			if s.in.Account, s.in.Region = places[i].Account, cmp.Or(places[i].Region, region); s.in.Region != "" {
				s.in.Partition, s.in.URLSuffix = awsclient.Partition(s.in.Region)
			}
			s.Scan, err = t.Scan(s.in)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: the template of %s: %w", n.Origin, n.Address, err)
		}
		stacks = append(stacks, s)
	}
	return stacks, nil
}

// templateFiles parses each file once, however many instances use it.
type templateFiles struct {
	reader *trigger.Reader
	parsed map[string]*template.Template
}

func (f templateFiles) parse(ctx context.Context, location trigger.Location) (*template.Template, error) {
	if t, ok := f.parsed[location.String()]; ok {
		return t, nil
	}
	source := trigger.Source{Location: location, MaxSize: template.MaxSize, Keep: true}
	content, err := f.reader.Read(ctx, source)
	if err != nil {
		return nil, err
	}
	body, err := f.reader.Bytes(ctx, source, content)
	if err != nil {
		return nil, err
	}
	t, err := template.Parse(body)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	f.parsed[location.String()] = t
	return t, nil
}

// offlineContext leaves secrets unknown, since the names that come out are printed.
func offlineContext(n reconcile.Node, spec stack.Spec, t *template.Template) template.Context {
	in := template.Context{StackName: spec.Name, HideNoEcho: true, Parameters: map[string]template.Value{}}
	// If the whole map waits on an output, no default is certain.
	open := spec.Partial && len(n.References["parameters"]) > 0
	for _, p := range t.Summary().Parameters {
		text, given := spec.Parameters[p.Name]
		switch {
		case text.Unknown, text.Secret, !given && (open || slices.Contains(spec.Keep, p.Name)):
			in.Parameters[p.Name] = template.Value{Unknown: "parameter " + p.Name + " is not known offline"}
		case given:
			in.Parameters[p.Name] = template.Value{Text: text.Value}
		}
	}
	return in
}

func addImports(graph report.Graph, stacks []scanned) {
	exporters := map[string][]scanned{}
	for _, s := range stacks {
		for _, name := range s.Exports {
			exporters[name] = append(exporters[name], s)
		}
	}
	mayEqual := func(a, b string) bool { return cmp.Or(a, b) == cmp.Or(b, a) }
	for _, s := range stacks {
		for _, name := range s.Imports {
			for _, from := range exporters[name] {
				if from.index != s.index && mayEqual(s.in.Account, from.in.Account) && mayEqual(s.in.Region, from.in.Region) {
					graph[s.index].AddImport(name, graph[from.index].Address)
				}
			}
		}
	}
}

// narrow keeps what the addresses name, and all that it depends on.
func narrow(graph report.Graph, addresses []string) (report.Graph, error) {
	if len(addresses) == 0 {
		return graph, nil
	}
	var todo []string
	dependencies := make(map[string][]string, len(graph))
	for _, v := range graph {
		dependencies[v.Address] = v.DependsOn
	}
	for _, pattern := range addresses {
		before := len(todo)
		for _, v := range graph {
			if reconcile.Matches(pattern, v.Address) {
				todo = append(todo, v.Address)
			}
		}
		if len(todo) == before {
			return nil, fmt.Errorf("the config has no %s\nrestack graph, with no address, lists all that it has", pattern)
		}
	}
	kept := map[string]bool{}
	for ; len(todo) > 0; todo = todo[1:] {
		if !kept[todo[0]] {
			kept[todo[0]], todo = true, append(todo, dependencies[todo[0]]...)
		}
	}
	return slices.DeleteFunc(graph, func(v report.Vertex) bool { return !kept[v.Address] }), nil
}
