package template

import "strings"

// walk finds what may stand anywhere: includes, imports, uses of other
// resources and, if dynamic is set, {{resolve:…}}.
func (s *scanner) walk(p place, dynamic bool) {
	if p.Node == nil || !s.spend(p.Node, len(p.Text)) {
		return
	}
	if name, _ := intrinsic(p.Node); name != "" && name != fnTransform {
		s.walkCall(p, name, dynamic)
		return
	}
	if dynamic && p.Kind == Scalar {
		s.written(p, p.Text, func(text string) result { return result{text: text} })
	}
	for i := range p.Items {
		s.walk(p.item(i), dynamic)
	}
	for _, entry := range s.entries(p) {
		if entry.id.key == fnTransform {
			s.includes(entry)
		}
		s.walk(entry, dynamic)
	}
}

func (s *scanner) walkCall(p place, name string, dynamic bool) {
	argument, seen := p.at(name), len(s.seen)
	switch name {
	case "Fn::If":
		if len(argument.Items) == 3 {
			for _, branch := range s.branches(p) {
				s.walk(branch, dynamic)
			}
		}
		return
	case "Fn::Sub":
		s.walkSub(p, dynamic)
	case "Ref", "Fn::GetAtt":
		target := argument.Node
		if len(target.Items) > 0 {
			target = target.Items[0]
		}
		s.link(p, s.name(target, p.scope).text)
		s.walk(argument, false)
	case "Fn::ImportValue":
		s.share(&s.imports, argument)
		s.walk(argument, false)
	case "Fn::Select", "Fn::FindInMap": // only their result is in use
		s.walk(argument, false)
	default:
		s.walk(argument, dynamic)
	}
	if dynamic {
		s.computed(p, name, s.seen[seen:])
	}
}

func (s *scanner) walkSub(p place, dynamic bool) {
	argument := p.at("Fn::Sub")
	format, variables := subArguments(argument.Node)
	if !s.spend(format, len(format.Text)) {
		return
	}
	for _, m := range subToken.FindAllStringSubmatch(s.expandLoopNames(format.Text, variables, p.scope), -1) {
		if name := strings.TrimSpace(m[1]); m[0][0] == '$' && s.field(variables, name) == nil {
			s.link(p, name)
		}
	}
	if dynamic {
		text := argument
		if argument.Kind == List {
			text = argument.item(0)
		}
		text.id = p.id
		s.written(text, format.Text, func(piece string) result { return s.sub(piece, variables, p.scope) })
	}
	s.walk(argument.item(1), dynamic)
}

// link notes that the resource being scanned uses name, or name.Attribute.
func (s *scanner) link(p place, name string) {
	name, _, _ = strings.Cut(name, ".")
	target, ok := s.resources[name]
	if _, looped := p.scope.lookup(name); !ok || looped || name == s.owner || s.owner == "" {
		return
	}
	if p.active.and(target.active).answer != no && p.id.keys()[0] == "Resources" {
		s.edges[Edge{s.owner, name}] = true
	}
}

// includes reads one macro call, or a list of them.
func (s *scanner) includes(p place) {
	calls := []place{p}
	for i := range p.items() {
		calls = append(calls, p.item(i))
	}
	for _, call := range calls {
		if call.Get("Name").text() != include {
			continue
		}
		location := call.at("Parameters").at("Location")
		location.id = call.id
		s.add(&site{place: location, shape: asURI, Reference: Reference{Kind: KindInclude}}, s.resolve(location))
	}
}
