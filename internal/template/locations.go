package template

import (
	"cmp"
	"slices"
	"strings"
)

// locations adds what the table lists for a resource with these properties.
func (s *scanner) locations(resourceType string, own, globals place) {
	for _, prop := range properties {
		if prop.resourceType != resourceType {
			continue
		}
		start, global := own, globals.at(prop.path)
		if own.Get(prop.path) == nil && global.Node != nil {
			if isInline(own.Node, globals.Node) {
				continue
			}
			start, global = globals, place{}
		}
		for _, p := range s.follow(start, strings.Split(prop.path, "/")) {
			s.location(prop, p, own, global)
		}
	}
}

func isInline(own, globals *Node) bool {
	return cmp.Or(own.Get("PackageType"), globals.Get("PackageType")).text() == "Image" ||
		slices.ContainsFunc(inlineProperties, func(name string) bool { return own.Get(name) != nil })
}

func (s *scanner) follow(p place, path []string) []place {
	if len(path) == 0 {
		return []place{p}
	}
	var all []place
	for _, branch := range s.branches(p.at(path[0])) {
		all = append(all, s.follow(branch, path[1:])...)
	}
	return all
}

func (s *scanner) location(prop property, p, own, global place) {
	found := &site{place: p, shape: prop.shape, Reference: Reference{
		Kind: prop.kind, Zip: prop.traits&zipped != 0, AtRuntime: prop.traits&atRuntime != 0,
		Versioned: prop.shape.version != "" || prop.shape.text == httpsText,
	}}
	found.borrowed = s.fragment.holds(own) && !s.fragment.holds(p)
	if isPlainMap(p.Node) {
		// A map with no bucket or key is inline code, an image or a published application.
		if prop.shape.key != "" && (p.Get(prop.shape.bucket) != nil || p.Get(prop.shape.key) != nil) {
			s.object(found, global)
		}
		return
	}
	location := s.locate(found, p)
	if location.unknown == "" && location.text == "" {
		return
	}
	if prop.kind == KindNested {
		s.pass(found, own.at("Parameters"))
	}
	s.add(found, location)
}

// object adds a location that is written as fields, some perhaps in Globals.
func (s *scanner) object(found *site, global place) {
	p, shape := found.place, found.shape
	found.object = map[string]result{}
	if global.Node != nil {
		found.global = pathKey(global.source.keys())
	}
	for _, name := range []string{shape.bucket, shape.key, shape.version} {
		field := p.at(name)
		if field.Node == nil && global.Get(name) != nil {
			field = global.at(name)
			if name == shape.version {
				found.Fixed = "its version is set in Globals"
			}
		}
		found.object[name] = s.locate(found, field)
	}
	bucket, key, version := found.object[shape.bucket], found.object[shape.key], found.object[shape.version]
	parts := []result{{text: "s3://"}, bucket, {text: "/"}, key}
	switch {
	case p.Get(fnTransform) != nil:
		parts = []result{unknown("part of the location comes from " + fnTransform)}
	case bucket.absent && key.absent:
		return
	case bucket.text == "" || key.text == "":
		parts = []result{unknown("the bucket or the key is empty")}
	case version.text != "":
		parts = append(parts, result{text: "?versionId="}, version)
	}
	s.add(found, s.join(parts, "", p.Node))
}

// pass notes the values that a nested template is given.
func (s *scanner) pass(found *site, section place) {
	section.active = certain(true)
	passed := map[string]Value{}
	for _, branch := range s.branches(section) {
		if branch.active.answer == no {
			continue
		}
		found.needs = union(found.needs, branch.active.needs)
		if !isPlainMap(branch.Node) {
			found.OpenParameters = cmp.Or(found.OpenParameters, s.eval(branch.Node, branch.scope).unknown)
			continue
		}
		for _, p := range s.entries(branch) {
			if p.id.key == fnTransform || strings.Contains(p.id.key, "{") {
				found.OpenParameters = "the parameters come from a macro or a loop"
				found.needs = union(found.needs, p.active.needs)
				continue
			}
			value := s.resolve(p)
			if p.active.answer == maybe {
				value = value.orUnknown("the parameters depend on a condition that cannot be decided before deployment")
			}
			if !value.absent && s.spend(p.Node, len(value.text)) {
				passed[p.id.key], found.needs = value.value(), union(found.needs, value.needs)
			}
		}
	}
	if len(passed) > 0 {
		found.Parameters = passed
	}
}
