package template

import (
	"regexp"
	"slices"
	"strings"
)

const dynamicStart = "{{resolve:"

// dynamicReference also matches in the format of a Fn::Sub.
var dynamicReference = regexp.MustCompile(`\{\{resolve:(ssm|ssm-secure|secretsmanager):((?:\$\{[^{}]*\}|[^{}])*)\}\}`)

func isDynamic(text string) bool { return strings.Contains(text, dynamicStart) }

// written adds the dynamic references that stand whole in text, to be pinned there.
func (s *scanner) written(p place, text string, evaluate func(string) result) {
	if !isDynamic(text) {
		return
	}
	for _, m := range dynamicReference.FindAllStringSubmatchIndex(text, -1) {
		s.addDynamic(&site{place: p, text: text, offset: m[5]}, text[m[2]:m[3]], evaluate(text[m[4]:m[5]]))
	}
}

// computed adds the dynamic references in a function's result, but for those
// that were seen in its arguments.
func (s *scanner) computed(p place, function string, seen []string) {
	r := s.flat(p.Node, p.scope)
	if !isDynamic(r.text) || !s.spend(p.Node, len(r.text)*(1+len(seen)/64)) {
		return
	}
	for _, m := range dynamicReference.FindAllStringSubmatchIndex(r.text, -1) {
		service, name := r.text[m[2]:m[3]], result{text: r.text[m[4]:m[5]]}
		if slices.Contains(seen, service+":"+name.text) {
			continue
		}
		if strings.Contains(name.text, hole) {
			name.unknown, name.needs = r.unknown, r.needs
		}
		found := &site{place: p, text: r.text, offset: m[5]}
		// A mapping's text can take the place of the lookup.
		if function != "Fn::FindInMap" || r.unknown != "" || s.eval(p.Node, p.scope).isList {
			found.Fixed = "its text is made by " + function
		}
		s.addDynamic(found, service, name)
	}
}

func (s *scanner) addDynamic(found *site, service string, name result) {
	s.seen = append(s.seen, service+":"+name.text)
	found.Kind, found.Dynamic, found.Versioned = KindSSM, true, service == "ssm"
	bare, rest := splitName(name.text)
	switch {
	case service != "ssm":
		found.Kind, found.Fixed = KindSecret, "changing the text of a reference to a secret can replace a resource"
		name.text = bare
	case rest != "" && name.unknown == "":
		name = unknown("it names a version, which cannot change")
	}
	s.add(found, name)
}

// splitName parts a name or an ARN from the version or key that follows it.
func splitName(text string) (name, rest string) {
	fields := 1
	if strings.HasPrefix(text, "arn:") {
		fields = 6
		if strings.Contains(text, ":secretsmanager:") {
			fields = 7
		}
	}
	parts := strings.SplitN(text, ":", fields+1)
	if len(parts) <= fields {
		return text, ""
	}
	return strings.Join(parts[:fields], ":"), parts[fields]
}

// resolve evaluates p as the resource will see it, with dynamic references filled in.
func (e *evaluator) resolve(p place) result { return e.fill(e.flat(p.Node, p.scope), p) }

// locate resolves a part of found's location.
func (s *scanner) locate(found *site, p place) result {
	r := s.flat(p.Node, p.scope)
	found.Resolved = found.Resolved || isDynamic(r.text)
	return s.fill(r, p)
}

func (e *evaluator) fill(r result, p place) result {
	if r.unknown != "" || !isDynamic(r.text) {
		return r
	}
	var parts []result
	end := 0
	for _, m := range dynamicReference.FindAllStringSubmatchIndex(r.text, -1) {
		value := unknown("the value comes from a secret")
		if r.text[m[2]:m[3]] == "ssm" {
			value = e.ssm(r.text[m[4]:m[5]], "the value")
		}
		parts, end = append(parts, result{text: r.text[end:m[0]]}, value), m[1]
	}
	return e.join(append(parts, result{text: r.text[end:]}), "", p.Node)
}
