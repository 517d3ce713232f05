package template

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// trail is a path that shares its start with its siblings.
type trail struct {
	parent *trail
	key    string
}

func (t *trail) keys() []string {
	var keys []string
	for ; t != nil; t = t.parent {
		keys = append(keys, t.key)
	}
	slices.Reverse(keys)
	return keys
}

func (t *trail) String() string { return strings.Join(t.keys(), "/") }

// scope binds the identifiers of the enclosing Fn::ForEach loops.
type scope struct {
	outer *scope
	name  string
	value result
}

func (s *scope) lookup(name string) (result, bool) {
	for ; s != nil; s = s.outer {
		if s.name == name {
			return s.value, true
		}
	}
	return result{}, false
}

// place is a node as one loop iteration and one chain of conditions see it.
type place struct {
	*Node         // nil if absent
	source *trail // where it is written
	id     *trail // where it ends up
	scope  *scope
	active truth
}

func (p place) child(key string, n *Node) place {
	p.Node, p.source, p.id = n, &trail{p.source, key}, &trail{p.id, key}
	return p
}

func (p place) at(key string) place { return p.child(key, p.Get(key)) }

func (p place) item(i int) place {
	if i >= len(p.items()) {
		return p.child(strconv.Itoa(i), nil)
	}
	return p.child(strconv.Itoa(i), p.Items[i])
}

func (p place) when(t truth) place {
	p.active = p.active.and(t)
	return p
}

// intrinsic returns the function that n calls, or "".
func intrinsic(n *Node) (name string, argument *Node) {
	if f := n.fields(); len(f) == 1 && (f[0].Key == "Ref" || strings.HasPrefix(f[0].Key, "Fn::")) && !isForEach(f[0].Key) {
		return f[0].Key, f[0].Value
	}
	return "", nil
}

// branches returns what p may stand for once every Fn::If around it is opened.
func (e *evaluator) branches(p place) []place {
	name, args := intrinsic(p.Node)
	if !e.spend(p.Node, 0) {
		return nil
	}
	if name != "Fn::If" || len(args.Items) != 3 {
		return []place{p}
	}
	test, call := e.named(args.Items[0], p.scope), p.at(name)
	return append(e.branches(call.item(1).when(test)), e.branches(call.item(2).when(test.not()))...)
}

// entries returns the values of a map with its loops expanded. The key of each is id.key.
func (e *evaluator) entries(p place) []place {
	var all []place
	for _, f := range p.fields() {
		if !e.spend(f.Value, len(f.Key)) {
			return nil
		}
		entry := p.child(f.Key, f.Value)
		if isForEach(f.Key) && len(f.Value.Items) == 3 {
			all = append(all, e.loop(entry, p.id)...)
			continue
		}
		entry.id.key = e.expandName(f.Key, p.scope, f.Value)
		all = append(all, entry)
	}
	return all
}

func (e *evaluator) loop(p place, id *trail) []place {
	body, collection := p.item(2), e.eval(p.Items[1], p.scope)
	body.id = id
	values := collection.list
	if !collection.isList {
		// One pass stands for however many there turn out to be.
		values = []result{collection.orUnknown("the collection of a Fn::ForEach is not a list")}
		body = body.when(truth{maybe, collection.needs})
	}
	var all []place
	for _, value := range values {
		if !e.spend(p.Node, 0) {
			return nil
		}
		body.scope = &scope{p.scope, p.Items[0].Text, value}
		all = append(all, e.entries(body)...)
	}
	return all
}

// expandName fills ${Identifier} and &{Identifier} in a key or a name.
func (e *evaluator) expandName(name string, s *scope, at *Node) string {
	for ; s != nil && strings.Contains(name, "{"); s = s.outer {
		value := s.value.text
		if s.value.unknown != "" || !e.spend(at, len(name)+strings.Count(name, "{"+s.name+"}")*len(value)) {
			continue
		}
		name = strings.ReplaceAll(name, "${"+s.name+"}", value)
		name = strings.ReplaceAll(name, "&{"+s.name+"}", alphanumeric(value))
	}
	return name
}

func alphanumeric(s string) string {
	return strings.Map(func(c rune) rune {
		if c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) {
			return -1
		}
		return c
	}, s)
}
