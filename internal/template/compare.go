package template

import (
	"slices"
	"strings"
)

// Comparison tells how two editions of a template differ. It evaluates
// nothing, so that its answers hold in every account and region.
type Comparison struct {
	old, next *Node
	// given has an entry for each parameter whose value is not simply its default, true if it differs.
	given map[string]bool
	// Nested, if set, reports whether the template of the nested stack with that logical id may differ.
	Nested func(id string) bool
}

// Difference is a resource that one edition or both have.
type Difference struct {
	// OldType is empty for one that is added, and NewType for one that is removed.
	ID, OldType, NewType string
	// Condition says that it may come or go.
	Condition bool
	// Why says what differs that could replace it, or is empty.
	Why string
	// Touched says that anything differs, if only its tags or metadata.
	Touched bool
}

// Compare takes nil for an edition that does not exist. given says, of each
// parameter that is given a value in either, whether the values differ.
func Compare(old, next *Template, given map[string]bool) Comparison {
	c := Comparison{given: given}
	if old != nil {
		c.old = old.Root
	}
	if next != nil {
		c.next = next.Root
	}
	return c
}

// Opaque says why the resources may differ in ways that do not show, or returns "".
func (c Comparison) Opaque() string {
	for _, root := range []*Node{c.old, c.next} {
		macros := macroNames(root.Get("Transform"))
		eachField(root, func(f Field) {
			if f.Key == "Fn::Transform" {
				macros = append(macros, macroNames(f.Value)...)
			}
		})
		if i := slices.IndexFunc(macros, isCustomMacro); i >= 0 {
			return "macro " + macros[i] + " decides what it holds"
		}
	}
	for _, path := range [][]string{nil, {"Parameters"}, {"Mappings"}, {"Conditions"}, {"Resources"}} {
		for _, key := range c.keys(path...) {
			if isGenerator(key) && c.differs(append(path, key)...) != "" {
				return key + " differs"
			}
		}
	}
	return ""
}

func isGenerator(key string) bool { return strings.HasPrefix(key, "Fn::") }

// Resources lists every resource, by logical id.
func (c Comparison) Resources() []Difference {
	var all []Difference
	for _, id := range slices.DeleteFunc(c.keys("Resources"), isGenerator) {
		d := Difference{ID: id, OldType: c.old.Get("Resources", id, "Type").text(), NewType: c.next.Get("Resources", id, "Type").text()}
		was, is := c.old.Get("Resources", id, "Condition").text(), c.next.Get("Resources", id, "Condition").text()
		d.Condition = was != is || is != "" && c.differs("Conditions", is) != ""
		d.Why = c.properties("Resources", id, "Properties")
		if d.Why == "" {
			d.Why = c.differs("Resources", id, "Fn::Transform")
		}
		if kind, isSAM := strings.CutPrefix(d.NewType, "AWS::Serverless::"); isSAM && d.Why == "" {
			d.Why = c.properties("Globals", kind)
		}
		d.Touched = d.Condition || d.Why != "" || c.differs("Resources", id) != ""
		all = append(all, d)
	}
	return all
}

// Passed returns what to give [Compare] for the nested stack with that logical id.
func (c Comparison) Passed(id string) map[string]bool {
	given, path := map[string]bool{}, []string{"Resources", id, "Properties", "Parameters"}
	for _, name := range c.keys(path...) {
		differs := c.differs(append(path, name)...) != ""
		if isGenerator(name) || name == "Ref" {
			name, differs = anyParameter, differs || given[anyParameter]
		}
		given[name] = differs
	}
	return given
}

// anyParameter stands for them all, where a function gives the whole map.
const anyParameter = "*"

func (c Comparison) properties(path ...string) string {
	for _, key := range c.keys(path...) {
		if why := c.differs(append(path, key)...); why != "" && key != "Tags" {
			return why
		}
	}
	return ""
}

func (c Comparison) keys(path ...string) []string {
	var keys []string
	for _, f := range slices.Concat(c.old.Get(path...).fields(), c.next.Get(path...).fields()) {
		keys = append(keys, f.Key)
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// differs says how the value at path differs, itself or in what it uses, or returns "".
func (c Comparison) differs(path ...string) string {
	if !c.same(path...) {
		return path[len(path)-1] + " differs"
	}
	seen := map[use]bool{}
	for queue := c.uses(c.next.Get(path...)); len(queue) > 0; queue = queue[1:] {
		u := queue[0]
		if seen[u] {
			continue
		}
		if seen[u] = true; c.moved(u) {
			return path[len(path)-1] + " uses " + u.section + "." + u.name + ", which differs"
		}
		for _, part := range c.parts(u) {
			queue = append(queue, c.uses(c.next.Get(part...))...)
		}
	}
	return ""
}

func (c Comparison) same(path ...string) bool {
	old, next := c.old.Get(path...), c.next.Get(path...)
	if old == nil || next == nil {
		return old == next
	}
	return ordered(old).JSON() == ordered(next).JSON()
}

// ordered leaves out key order and the form of GetAtt. Unlike a fingerprint, it loses no character.
func ordered(n *Node) *Node {
	o := &Node{Kind: n.Kind, Text: n.Text}
	for _, item := range n.Items {
		o.Items = append(o.Items, ordered(item))
	}
	for _, f := range n.Fields {
		value := ordered(f.Value)
		if f.Key == "Fn::GetAtt" && value.Is(List) && len(value.Items) == 2 && value.Items[0].Is(Scalar) && value.Items[1].Is(Scalar) {
			value = &Node{Kind: Scalar, Text: value.Items[0].Text + "." + value.Items[1].Text}
		}
		o.Fields = append(o.Fields, Field{Key: f.Key, Value: value})
	}
	slices.SortStableFunc(o.Fields, func(a, b Field) int { return strings.Compare(a.Key, b.Key) })
	return o
}

// use names a parameter, mapping, condition or resource.
type use struct{ section, name string }

// parts lists the paths that decide what u gives. For a resource, that is what could replace it.
func (c Comparison) parts(u use) [][]string {
	if u.section != "Resources" {
		return [][]string{{u.section, u.name}}
	}
	parts := [][]string{{u.section, u.name, "Type"}}
	for _, key := range c.keys(u.section, u.name, "Properties") {
		if key != "Tags" {
			parts = append(parts, []string{u.section, u.name, "Properties", key})
		}
	}
	return parts
}

func (c Comparison) moved(u use) bool {
	if u.section == "Resources" && c.Nested != nil && c.Nested(u.name) {
		return true
	}
	if u.section != "Parameters" {
		return slices.ContainsFunc(c.parts(u), func(path []string) bool { return !c.same(path...) })
	}
	if c.old.Get(u.section, u.name) == nil && c.next.Get(u.section, u.name) == nil {
		return false // a resource, or a pseudo parameter
	}
	differs, isGiven := c.given[u.name]
	return differs || c.given[anyParameter] || !c.same(u.section, u.name, "Type") || !isGiven && !c.same(u.section, u.name, "Default")
}

func (c Comparison) uses(n *Node) (found []use) {
	value := func(name *Node) {
		found = append(append(found, c.named("Parameters", name)...), c.named("Resources", name)...)
	}
	eachField(n, func(f Field) {
		first := f.Value
		if items := first.items(); len(items) > 0 {
			first = items[0]
		}
		switch f.Key {
		case "Ref":
			value(first)
		case "Fn::GetAtt":
			found = append(found, c.named("Resources", first)...)
		case "Fn::FindInMap":
			found = append(found, c.named("Mappings", first)...)
		case "Fn::If", "Condition":
			if first.Is(Scalar) {
				found = append(found, use{"Conditions", first.Text})
			}
		case "Fn::Sub":
			for _, match := range subVariable.FindAllStringSubmatch(first.text(), -1) {
				value(scalar(strings.TrimSpace(match[1])))
			}
		}
	})
	return found
}

// named returns the whole section if the name is computed.
func (c Comparison) named(section string, name *Node) (found []use) {
	if name.Is(Scalar) {
		id := name.Text
		if section == "Resources" {
			id, _, _ = strings.Cut(id, ".") // an attribute may follow
		}
		return []use{{section, id}}
	}
	for _, key := range c.keys(section) {
		found = append(found, use{section, key})
	}
	return found
}

// eachField visits the fields of n at every depth.
func eachField(n *Node, visit func(Field)) {
	for _, item := range n.items() {
		eachField(item, visit)
	}
	for _, f := range n.fields() {
		visit(f)
		eachField(f.Value, visit)
	}
}
