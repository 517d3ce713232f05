package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/report"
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
			if addr.Matches(pattern, v.Address) {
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
