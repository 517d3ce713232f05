package template

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// fixShared marks the references that one text stands for, if they differ.
func fixShared(sites []*site) {
	groups := map[string][]*site{}
	for _, s := range sites {
		if s.place.active.answer != no {
			key := fmt.Sprint(pathKey(s.place.source.keys()), s.Kind, s.offset)
			groups[key] = append(groups[key], s)
		}
	}
	for key, group := range groups {
		for i := 0; i < len(group) && len(group) > 1; i++ {
			group[i].Shared = key
		}
		if slices.ContainsFunc(group, func(s *site) bool { return s.Location != group[0].Location || s.text != group[0].text }) {
			for _, s := range group {
				s.Fixed = cmp.Or(s.Fixed, "the iterations of a Fn::ForEach share its text but differ in location")
			}
		}
	}
}

// fixGlobals keeps a pin out of Globals if another resource would inherit a part of it, since SAM merges maps.
func fixGlobals(sites []*site) {
	type heirs struct{ version, place bool }
	inheriting := map[string]heirs{}
	for _, s := range sites {
		if s.object != nil && s.global != "" && s.place.active.answer != no {
			h := inheriting[s.global]
			h.version = h.version || s.place.Get(s.shape.version) == nil
			h.place = h.place || s.place.Get(s.shape.bucket) == nil || s.place.Get(s.shape.key) == nil
			inheriting[s.global] = h
		}
	}
	if len(inheriting) == 0 {
		return
	}
	for _, s := range sites {
		h := inheriting[pathKey(s.place.source.keys())]
		if s.Versioned = s.Versioned && !h.version; h.place {
			s.Fixed = cmp.Or(s.Fixed, "another resource takes a part of its location from Globals")
		}
	}
}

// pathKey joins a path so that a prefix of the path is a prefix of the key.
func pathKey(path []string) string {
	var key strings.Builder
	for _, k := range path {
		fmt.Fprintf(&key, "%d:%s", len(k), k)
	}
	return key.String()
}
