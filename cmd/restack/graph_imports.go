package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

// scanned is a stack whose template is a local file.
type scanned struct {
	template.Scan
	// index is its place among the nodes.
	index int
	in    template.Context
}

func scanLocal(ctx context.Context, cfg *config.Config, nodes []reconcile.Node, region string) ([]scanned, error) {
	var stacks []scanned
	files := templateFiles{}
	for _, spec := range cfg.Stacks() {
		if spec.InSet || spec.Content.Template.Scheme != trigger.File {
			continue
		}
		n, s := nodes[spec.Node], scanned{index: spec.Node}
		t, err := files.parse(ctx, spec.Content.Template)
		if err == nil {
			s.in = offlineContext(n, spec.Spec, t)
			if s.in.Account, s.in.Region = spec.Account, cmp.Or(spec.Region, region); s.in.Region != "" {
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
type templateFiles map[string]*template.Template

func (f templateFiles) parse(ctx context.Context, location trigger.Location) (*template.Template, error) {
	if t, ok := f[location.Path]; ok {
		return t, nil
	}
	body, err := readTemplate(ctx, trigger.Source{Location: location})
	if err != nil {
		return nil, err
	}
	t, err := template.Parse(body)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	f[location.Path] = t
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
