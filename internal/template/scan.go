package template

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// site is a reference with what it takes to rewrite it.
type site struct {
	Reference
	place place
	shape shape
	// object holds the bucket, key and version fields, if it is written so.
	object map[string]result
	// global is the pathKey of what those fields are merged with, if anything.
	global string
	// borrowed is set if it is written in Globals, for a resource that is written in the fragment.
	borrowed bool
	// A dynamic reference's version goes at offset in text.
	text   string
	offset int
	needs  []string
}

type scanner struct {
	*evaluator
	fragment         *fragment
	resources        map[string]place
	owner            string // the logical id being scanned
	dynamic          bool   // whether to look for {{resolve:…}}
	sites            []*site
	seen             []string // each {{resolve:…}} found, in order
	ids              map[string]int
	exports, imports []string
	edges            map[Edge]bool
}

// Scan lists what the template pulls in, exports and imports. It looks for
// {{resolve:…}} only if the template's own text has one.
func (t *Template) Scan(c Context) (Scan, error) {
	s, err := t.scan(c)
	if err != nil {
		return Scan{}, err
	}
	found := Scan{Exports: sortedSet(s.exports), Imports: sortedSet(s.imports)}
	for _, site := range s.sites {
		found.References = append(found.References, site.Reference)
		if site.place.active.answer != no {
			found.NeedsSSM = union(found.NeedsSSM, union(site.needs, site.place.active.needs))
		}
	}
	return found, nil
}

// Edges lists which resources use which, sorted. Where a condition cannot be
// decided, both of its branches count.
func (t *Template) Edges(c Context) ([]Edge, error) {
	s, err := t.scan(c)
	if err != nil {
		return nil, err
	}
	var edges []Edge
	for edge := range s.edges {
		edges = append(edges, edge)
	}
	slices.SortFunc(edges, func(a, b Edge) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return edges, nil
}

func (t *Template) scan(c Context) (*scanner, error) {
	root := t.whole()
	s := &scanner{
		evaluator: newEvaluator(root, c), fragment: t.fragment, dynamic: root.mentions(isDynamic),
		resources: map[string]place{}, ids: map[string]int{}, edges: map[Edge]bool{},
	}
	for _, section := range s.entries(s.root) {
		s.section(section)
	}
	if s.err != nil {
		return nil, s.err
	}
	fixShared(s.sites)
	fixGlobals(s.sites)
	s.sites = s.fragment.own(s.sites)
	return s, nil
}

func (s *scanner) section(p place) {
	s.owner = ""
	switch p.id.key {
	case "Resources":
		s.scanResources(p)
	case "Outputs":
		s.each(s.entries(p), s.output)
	case "Parameters":
		s.each(s.entries(p), s.typedParameter)
	case "Transform", fnTransform:
		s.includes(p)
	case "Metadata":
		s.locations(serverlessRepo, p.at(serverlessRepo), place{})
		s.walk(p, false)
	case "Globals": // seen through the resources that use them
		s.includes(p.at(fnTransform))
	default:
		s.walk(p, false)
	}
}

func (s *scanner) each(entries []place, visit func(place)) {
	for _, p := range entries {
		if s.owner = p.id.key; s.owner == fnTransform {
			s.owner = ""
			s.includes(p)
		} else {
			visit(p)
		}
	}
}

func (s *scanner) scanResources(section place) {
	all := s.entries(section)
	for i, p := range all {
		all[i] = p.when(s.named(p.Get("Condition"), p.scope))
		s.resources[p.id.key] = all[i]
	}
	s.each(all, s.resource)
}

func (s *scanner) resource(p place) {
	kind, own := p.Get("Type").text(), p.at("Properties")
	var globals place
	if name, ok := strings.CutPrefix(kind, "AWS::Serverless::"); ok {
		globals = s.root.at("Globals").at(name)
		globals.id, globals.active = own.id, p.active
	}
	for _, branch := range s.branches(own) {
		s.locations(kind, branch, globals)
	}
	s.walk(p, s.dynamic)
	s.inherit(globals, own.Node)
	after := s.eval(p.Get("DependsOn"), p.scope)
	for _, name := range append([]result{after}, after.list...) {
		s.link(p, s.expandName(name.text, p.scope, p.Node))
	}
}

// inherit walks what a resource takes from Globals: SAM merges maps, joins
// lists, and lets any other value of the resource win.
func (s *scanner) inherit(global place, own *Node) {
	switch {
	case global.Node == nil:
	case own == nil || own.Kind == Null, own.Kind == List && global.Kind == List:
		s.walk(global, s.dynamic)
	case isPlainMap(own) && isPlainMap(global.Node):
		for _, p := range s.entries(global) {
			if p.id.key == fnTransform {
				s.includes(p)
			} else {
				s.inherit(p, s.field(own, p.id.key))
			}
		}
	}
}

func isPlainMap(n *Node) bool {
	name, _ := intrinsic(n)
	return n.Is(Map) && (name == "" || name == fnTransform)
}

func (s *scanner) output(p place) {
	p = p.when(s.named(p.Get("Condition"), p.scope))
	s.share(&s.exports, p.at("Export").at("Name"))
	s.walk(p, s.dynamic)
}

func (s *scanner) share(names *[]string, p place) {
	if p.active.answer == no || !s.fragment.holds(p) {
		return
	}
	if name := s.flat(p.Node, p.scope); name.unknown == "" && name.text != "" {
		*names = append(*names, name.text)
	}
}

func (s *scanner) typedParameter(p place) {
	if declared := s.declared[p.id.key]; isSSMTyped(declared.Type) {
		s.add(&site{place: p, Reference: Reference{Kind: KindSSM, Fixed: "it is a parameter, which CloudFormation reads at each update"}}, s.given(declared))
	}
	s.walk(p, false)
}

func (s *scanner) add(found *site, location result) {
	id := found.place.id.String()
	if s.ids[id]++; s.ids[id] > 1 {
		id = fmt.Sprintf("%s#%d", id, s.ids[id])
	}
	if location.unknown == "" && location.text == "" {
		location = unknown("the location is empty")
	}
	value := location.value()
	found.ID, found.LogicalID, found.Active = id, s.owner, found.place.active.pointer()
	found.Location, found.Reason, found.needs = value.Text, value.Unknown, union(found.needs, location.needs)
	if s.spend(found.place.Node, len(id)+len(value.Text)+siteCost) {
		s.sites = append(s.sites, found)
	}
}

// siteCost is roughly what a site takes in memory.
const siteCost = 1000

// mentions reports whether match holds for a key or a scalar at any depth.
func (n *Node) mentions(match func(string) bool) bool {
	return match(n.Text) ||
		slices.ContainsFunc(n.Items, func(item *Node) bool { return item.mentions(match) }) ||
		slices.ContainsFunc(n.Fields, func(f Field) bool { return match(f.Key) || f.Value.mentions(match) })
}

// mayRefer reports whether text is a word without which a scan finds nothing.
func mayRefer(text string) bool {
	return text == include || text == "Export" || text == "Fn::ImportValue" || isDynamic(text) || isSSMTyped(text) ||
		slices.ContainsFunc(properties, func(p property) bool { return p.resourceType == text })
}
