package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/restack/restack/reconcile"
)

// Graph is the instances of a config, in the order of declaration.
type Graph []Vertex

// Vertex is one instance, with its edges and what is behind them.
type Vertex struct {
	Address    string              `json:"address"`
	DependsOn  []string            `json:"depends_on"`
	References map[string][]string `json:"references"`
	// Imports maps the name of an export to the instances that may make it.
	Imports map[string][]string `json:"imports"`
}

// NewGraph returns the edges that the config itself gives.
func NewGraph(nodes []reconcile.Node) Graph {
	graph := make(Graph, len(nodes))
	for i, n := range nodes {
		graph[i] = Vertex{n.Address, orEmpty(n.DependsOn), map[string][]string{}, map[string][]string{}}
		maps.Copy(graph[i].References, n.References)
	}
	return graph
}

// AddImport adds the edge to a stack whose export v imports.
func (v *Vertex) AddImport(name, exporter string) {
	v.Imports[name] = append(v.Imports[name], exporter)
	if !slices.Contains(v.DependsOn, exporter) {
		v.DependsOn = append(v.DependsOn, exporter)
	}
}

// why words what is behind the edge to one dependency.
func (v *Vertex) why(dependency string) []string {
	var reasons []string
	for _, argument := range slices.Sorted(maps.Keys(v.References)) {
		for _, reference := range v.References[argument] {
			if value, ok := strings.CutPrefix(reference, dependency+"."); ok {
				reasons = append(reasons, argument+" uses "+value)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.Imports)) {
		if slices.Contains(v.Imports[name], dependency) {
			reasons = append(reasons, "imports "+name)
		}
	}
	return reasons
}

// GraphJSON prints the graph as JSON.
func GraphJSON(s *Stream, graph Graph) error {
	return JSON(s, struct {
		FormatVersion int   `json:"format_version"`
		Instances     Graph `json:"instances"`
	}{formatVersion, graph})
}

// Graph prints each instance, and under it one line for each dependency.
func (s *Stream) Graph(graph Graph) {
	if len(graph) == 0 {
		s.Line("The config has no instances.")
	}
	for _, v := range graph {
		s.Line(Clean(v.Address))
		for _, dependency := range v.DependsOn {
			line := "  after " + dependency
			if reasons := v.why(dependency); reasons != nil {
				line += ": " + strings.Join(reasons, ", ")
			}
			s.Line(Clean(line))
		}
	}
}

// Mermaid prints a flowchart whose arrows run the way that a change does.
func (s *Stream) Mermaid(graph Graph) {
	s.Line("flowchart LR")
	ids := make(map[string]string, len(graph))
	for i, v := range graph {
		ids[v.Address] = fmt.Sprintf("n%d", i)
		s.Line(" ", ids[v.Address]+`["`+mermaidText(v.Address)+`"]`)
	}
	for _, v := range graph {
		for _, dependency := range v.DependsOn {
			arrow, reasons := "-->", v.why(dependency)
			for i, reason := range reasons {
				reasons[i] = mermaidText(reason)
			}
			if reasons != nil {
				arrow += `|"` + strings.Join(reasons, "<br>") + `"|`
			}
			s.Line(" ", ids[dependency], arrow, ids[v.Address])
		}
	}
}

// mermaidText writes as an entity whatever Mermaid, Markdown or HTML might read as syntax.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range Clean(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .-/", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
