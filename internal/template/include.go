package template

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// fragment is where an included document stands in its template.
type fragment struct {
	root         *Node    // of the document
	whole        *Node    // the template with the document in place
	path         []string // to the map that holds the Fn::Transform
	id           string   // that map's, in this iteration of any loop
	alone        bool     // nothing else is in that map
	capabilities []string
}

func (t *Template) whole() *Node {
	if t.fragment != nil {
		return t.fragment.whole
	}
	return t.Root
}

// Include returns the document that the include reference id pulls in, seen in
// its place in t. Its Scan lists only what is in body, its Pin edits body, and
// its Summary has only the capabilities that it adds, and the types of the whole.
func (t *Template) Include(c Context, id string, body []byte) (*Template, error) {
	s, err := t.scan(c)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(s.sites, func(s *site) bool { return s.ID == id && s.Kind == KindInclude })
	if i < 0 {
		return nil, fmt.Errorf("the template includes nothing at %s", id)
	}
	root, err := parseFragment(body)
	if err != nil {
		return nil, err
	}
	p := s.sites[i].place
	f := &fragment{root: root, path: holder(p.source).keys(), id: holder(p.id).String()}
	if len(f.path) == 0 && root.Kind != Map {
		return nil, errorAt(root.Line, "what is included at the top of a template must be a mapping", checkLocation)
	}
	f.whole = f.graft(t.whole(), f.path)
	before := capabilities(t.whole())
	f.capabilities = slices.DeleteFunc(capabilities(f.whole), func(c string) bool { return slices.Contains(before, c) })
	return &Template{Root: root, body: body, fragment: f}, nil
}

func parseFragment(body []byte) (*Node, error) {
	if err := refuseContent(body); err != nil {
		return nil, err
	}
	root, err := ParseTree(body)
	if err == nil && root.Kind == Null {
		return nil, errorAt(1, "the included file is empty", "Check that it was saved or uploaded in full")
	}
	return root, err
}

// holder climbs from within a macro call to the map in which it stands.
func holder(t *trail) *trail {
	for t != nil && t.key != fnTransform {
		t = t.parent
	}
	if t == nil {
		return nil // the Transform section
	}
	return t.parent
}

// graft copies n along path, and puts the document at its end.
func (f *fragment) graft(n *Node, path []string) *Node {
	c := *n
	c.Fields, c.Items = slices.Clone(n.Fields), slices.Clone(n.Items)
	if len(path) == 0 {
		rest := slices.DeleteFunc(c.Fields, func(field Field) bool { return field.Key == fnTransform })
		if f.alone = len(rest) == 0 || f.root.Kind != Map; f.alone {
			return f.root
		}
		c.Fields, c.Shadowed = nil, nil
		c.setFields(append(rest, f.root.Fields...))
		return &c
	}
	for i, field := range c.Fields {
		if field.Key == path[0] {
			c.Fields[i].Value = f.graft(field.Value, path[1:])
		}
	}
	if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(c.Items) {
		c.Items[i] = f.graft(c.Items[i], path[1:])
	}
	return &c
}

// holds reports whether p is written in the document. Without one, all is.
func (f *fragment) holds(p place) bool {
	if f == nil {
		return true
	}
	path := p.source.keys()
	if len(path) < len(f.path) || !slices.Equal(path[:len(f.path)], f.path) {
		return false
	}
	if f.id != "" && !strings.HasPrefix(p.id.String()+"/", f.id+"/") {
		return false
	}
	return f.alone || len(path) > len(f.path) && f.root.Get(path[len(f.path)]) != nil
}

func (f *fragment) own(sites []*site) []*site {
	// What the template's own resources take from Globals too is followed, and pinned, for them.
	followed := map[string]bool{}
	for _, s := range sites {
		followed[s.Shared] = followed[s.Shared] || s.Shared != "" && !s.borrowed
	}
	sites = slices.DeleteFunc(sites, func(s *site) bool { return !f.holds(s.place) && (!s.borrowed || followed[s.Shared]) })
	for _, s := range sites {
		switch {
		case s.borrowed && s.Location != "" && !strings.Contains(s.Location, "://"):
			s.Location, s.Reason = "", "it is a path in Globals, which only an included file uses"
		case s.borrowed:
			s.Fixed = "it is set in Globals, and only an included file uses it"
		case s.object == nil && len(f.local(s.place)) == 0:
			s.Fixed = "it is the whole of an included file"
		}
	}
	return sites
}

// local returns the path to p from the root of the bytes that hold it.
func (f *fragment) local(p place) []string {
	if f == nil {
		return p.source.keys()
	}
	return p.source.keys()[len(f.path):]
}
