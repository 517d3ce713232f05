package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// link finds each instance's edges. It reports whether they were few enough to go on.
func (m *module) link(instances []*instance) bool {
	order := make(map[*instance]int, len(instances))
	for i, in := range instances {
		order[in] = i
	}
	edges := 0
	for _, in := range instances {
		if edges += in.link(order); edges > maxEdges {
			m.add(problemAt(in.block.at, fmt.Sprintf("the config has more than %d references between instances", maxEdges),
				"Let each instance refer to the one that it needs, by an index that is known before apply."))
			return false
		}
	}
	m.findCycles(instances)
	return true
}

// link returns the number of references that it followed.
func (in *instance) link(order map[*instance]int) int {
	followed := 0
	follow := func(argument string, u *uses) []reference {
		refs := u.references()
		followed += len(refs)
		for _, ref := range refs {
			if ref.to == in && ref.path == "name" {
				continue // known from the start, so no cycle
			}
			in.dependsOn = append(in.dependsOn, ref.to)
			in.note(argument, ref)
			ref.to.pinned = ref.to.pinned || argument != "" && slices.Contains(pinFields, ref.path)
		}
		return refs
	}
	follow("", in.because)
	for _, v := range in.arguments {
		switch {
		case v.name == "depends_on":
			in.module.add(checkDependsOn(v)...)
			follow("", v.uses)
		case v.isMap() && !v.secret():
			follow(v.name, v.via)
			for i, key := range v.keys {
				follow(v.name+"."+key, v.items[i].uses)
			}
		default:
			for _, ref := range follow(v.name, v.uses) {
				if v.name == "template" && ref.path == "url" { // the source's headers come with it
					follow("headers", ref.to.argument("headers").uses)
				}
			}
		}
	}
	slices.SortFunc(in.dependsOn, func(a, b *instance) int { return order[a] - order[b] })
	in.dependsOn = slices.Clip(slices.Compact(in.dependsOn))
	for argument, refs := range in.references {
		in.references[argument] = sortedSet(refs)
	}
	return followed
}

func (in *instance) note(argument string, ref reference) {
	if argument == "" {
		return
	}
	if in.references == nil {
		in.references = map[string][]string{}
	}
	in.references[argument] = append(in.references[argument], ref.to.address+"."+ref.path)
}

func checkDependsOn(v value) []problem {
	var refers func(*term) bool
	refers = func(t *term) bool {
		return t.uses != nil && !t.isList() || t.isNull() || t.failed() ||
			(t.isList() || t.isMap()) && !slices.ContainsFunc(t.items, func(item *term) bool { return !refers(item) })
	}
	if refers(v.term) {
		return nil
	}
	return []problem{v.problem("must list blocks or instances", "Write them without quotes, as in [stack.network, stack.layer[0]].")}
}

func (m *module) findCycles(instances []*instance) {
	const done = -1
	place := make(map[*instance]int, len(instances)) // in path, from 1
	var path []*instance
	var visit func(*instance)
	visit = func(in *instance) {
		switch at := place[in]; {
		case at == done || len(m.problems) > maxProblems:
			return
		case at > 0:
			var names []string
			for _, step := range path[at-1:] {
				names = append(names, step.address)
			}
			m.add(cycle(in.block.at, append(names, in.address)))
			return
		}
		path = append(path, in)
		place[in] = len(path)
		for _, next := range in.dependsOn {
			visit(next)
		}
		path, place[in] = path[:len(path)-1], done
	}
	for _, in := range instances {
		visit(in)
	}
}

func cycle(at hcl.Range, path []string) problem {
	if len(path) > 30 {
		path = slices.Concat(path[:20], []string{"..."}, path[len(path)-5:])
	}
	return problemAt(at, "dependency cycle: "+strings.Join(path, " -> "), "Each needs the next. Remove one of these references.")
}
