package template

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"
)

func (e *evaluator) call(name string, argument *Node, s *scope) result {
	switch args := argument.items(); {
	case name == "":
		return unknown("a mapping stands where text is expected")
	case name == "Ref":
		target := e.name(argument, s)
		if target.unknown != "" {
			return target.orUnknown("")
		}
		return e.ref(target.text, s)
	case name == "Fn::GetAtt":
		if target := e.name(argument, s); target.unknown == "" {
			return unknown(strings.Replace(target.text, ",", ".", 1) + " is known only at deployment")
		}
	case name == "Fn::Sub":
		format, variables := subArguments(argument)
		if format.Is(Scalar) {
			return e.sub(format.Text, variables, s)
		}
	case name == "Fn::If" && len(args) == 3:
		return e.choose(args, s)
	case name == "Fn::FindInMap" && len(args) >= 3:
		return e.findInMap(args, s)
	case (name == "Fn::Join" || name == "Fn::Select" || name == "Fn::Split") && len(args) == 2:
		return e.binary(name, e.flat(args[0], s), e.eval(args[1], s), argument)
	case name == "Fn::Length" || name == "Fn::Base64":
		return unary(name, e.eval(argument, s))
	}
	return unknown("the value comes from " + name)
}

func unary(name string, r result) result {
	switch {
	case name == "Fn::Length" && r.isList:
		return result{text: strconv.Itoa(len(r.list))}
	case name == "Fn::Base64" && !r.isList && r.unknown == "" && len(r.text) <= MaxSize && !strings.Contains(r.text, dynamicStart):
		return result{text: base64.StdEncoding.EncodeToString([]byte(r.text))}
	}
	return r.orUnknown("the value comes from " + name)
}

func (e *evaluator) binary(name string, first, second result, at *Node) result {
	switch {
	case first.unknown != "":
		return first.orUnknown("")
	case name == "Fn::Join" && second.isList:
		return e.join(second.list, first.text, at)
	case name == "Fn::Split" && !second.isList && second.unknown == "" && first.text != "":
		return e.split(second.text, first.text, at)
	case name == "Fn::Select":
		if i, err := strconv.Atoi(first.text); err == nil && i >= 0 && i < len(second.list) {
			return second.list[i]
		}
	}
	return second.orUnknown(name + " has arguments that it cannot use")
}

func (e *evaluator) split(text, separator string, at *Node) result {
	r := result{isList: true}
	for part := range strings.SplitSeq(text, separator) {
		if !e.spend(at, len(part)) {
			break
		}
		r.list = append(r.list, result{text: part})
	}
	return r
}

func (e *evaluator) choose(args []*Node, s *scope) result {
	test := e.named(args[0], s)
	switch test.answer {
	case yes:
		return e.eval(args[1], s)
	case no:
		return e.eval(args[2], s)
	}
	r := unknown("condition " + args[0].Text + " cannot be decided before deployment")
	r.needs = test.needs
	return r
}

func (e *evaluator) findInMap(args []*Node, s *scope) result {
	n, open := e.root.Get("Mappings"), false
	for _, arg := range args[:3] {
		key := e.name(arg, s)
		if key.unknown != "" {
			return key.orUnknown("")
		}
		open = open || e.field(n, fnTransform) != nil
		n = e.field(n, key.text)
	}
	switch fallback := args[len(args)-1].Get("DefaultValue"); {
	case n != nil:
		return e.eval(n, nil)
	case open:
		return unknown("the mapping comes from " + fnTransform)
	case fallback != nil:
		return e.eval(fallback, s)
	}
	return unknown("Fn::FindInMap finds no such entry")
}

// field is Get for a map that may be large and asked often.
func (e *evaluator) field(n *Node, key string) *Node {
	index, ok := e.indexes[n]
	if !ok {
		index = make(map[string]*Node, len(n.fields()))
		for _, f := range n.fields() {
			index[f.Key] = f.Value
		}
		e.indexes[n] = index
	}
	return index[key]
}

func subArguments(argument *Node) (format, variables *Node) {
	switch args := argument.Items; len(args) {
	case 0:
		return argument, nil
	case 1:
		return args[0], nil
	default:
		return args[0], args[1]
	}
}

var subToken = regexp.MustCompile(`[$&]\{([^{}]*)\}`)

func (e *evaluator) sub(format string, variables *Node, s *scope) result {
	var parts []result
	end := 0
	format = e.expandLoopNames(format, variables, s)
	for _, m := range subToken.FindAllStringSubmatchIndex(format, -1) {
		if format[m[0]] == '&' {
			continue
		}
		name := format[m[2]:m[3]]
		parts = append(parts, result{text: format[end:m[0]]}, e.subValue(name, variables, s))
		end = m[1]
	}
	e.spend(variables, len(format))
	return e.join(append(parts, result{text: format[end:]}), "", variables)
}

// expandLoopNames comes first, since ${Queue${Id}.Arn} names a resource of a loop.
func (e *evaluator) expandLoopNames(format string, variables *Node, s *scope) string {
	for ; s != nil; s = s.outer {
		if e.field(variables, s.name) == nil {
			format = e.expandName(format, &scope{name: s.name, value: s.value}, variables)
		}
	}
	return format
}

func (e *evaluator) subValue(name string, variables *Node, s *scope) result {
	if literal, ok := strings.CutPrefix(name, "!"); ok {
		return result{text: "${" + literal + "}"}
	}
	name = strings.TrimSpace(name)
	if local := e.field(variables, name); local != nil {
		return e.eval(local, s)
	}
	return e.ref(name, s)
}
