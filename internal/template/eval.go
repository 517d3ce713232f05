package template

import (
	"cmp"
	"fmt"
	"strings"
)

// The limits of one evaluation.
const (
	maxSteps     = 1_000_000
	maxText      = 64 * MaxSize
	maxEvalDepth = 1000
)

// hole stands for an unknown piece of text.
const hole = "\x00"

// result is a string, a list, or AWS::NoValue. An unknown string keeps the
// pieces that are known, and a list may hold unknown items.
type result struct {
	text           string
	list           []result
	isList, absent bool
	unknown        string
	needs          []string // SSM names that might make it known
}

func unknown(why string) result { return result{text: hole, unknown: why} }

// orUnknown is an unknown result, for r's reason if it has one.
func (r result) orUnknown(why string) result {
	return result{text: hole, unknown: cmp.Or(r.unknown, why), needs: r.needs}
}

func (r result) value() Value {
	if r.unknown != "" {
		return Value{Unknown: r.unknown}
	}
	return Value{Text: r.text}
}

func fromValue(v Value) result {
	if v.Unknown != "" {
		return unknown(v.Unknown)
	}
	return result{text: v.Text}
}

// evaluator computes only what is asked for. After an error, everything is unknown.
type evaluator struct {
	Context
	root       place
	declared   map[string]Parameter
	resolved   map[string]result
	conditions map[string]place
	decided    map[string]truth
	deciding   map[string]bool
	indexes    map[*Node]map[string]*Node

	steps, bytes, depth int
	err                 error
}

func newEvaluator(root *Node, c Context) *evaluator {
	e := &evaluator{
		Context: c, root: place{Node: root, active: certain(true)},
		declared: map[string]Parameter{}, resolved: map[string]result{}, indexes: map[*Node]map[string]*Node{},
		conditions: map[string]place{}, decided: map[string]truth{}, deciding: map[string]bool{},
	}
	for _, p := range parameters(root.Get("Parameters")) {
		e.declared[p.Name] = p
	}
	for _, p := range e.entries(e.root.at("Conditions")) {
		e.conditions[p.id.key] = p
	}
	return e
}

func (e *evaluator) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// spend counts one step that makes size bytes, and reports whether to go on.
func (e *evaluator) spend(at *Node, size int) bool {
	e.steps++
	e.bytes += size
	if e.err == nil && (e.steps > maxSteps || e.bytes > maxText) {
		problem := fmt.Sprintf("loops and functions expand past %d values or %d MB of text", maxSteps, maxText/MaxSize)
		e.fail(errorAt(cmp.Or(at, e.root.Node).Line, problem, "Use fewer Fn::ForEach or Fn::Sub inside one another"))
	}
	return e.err == nil
}

func (e *evaluator) enter(n *Node) bool {
	if e.depth >= maxEvalDepth {
		e.fail(errorAt(n.Line, fmt.Sprintf("conditions and functions are nested more than %d levels deep", maxEvalDepth), "Flatten them"))
	}
	if !e.spend(n, len(n.Text)) {
		return false
	}
	e.depth++
	return true
}

func (e *evaluator) leave() { e.depth-- }

func (e *evaluator) eval(n *Node, s *scope) result {
	if n == nil || n.Kind == Null {
		return result{absent: true}
	}
	if !e.enter(n) {
		return unknown("the template is too large to evaluate")
	}
	defer e.leave()
	switch n.Kind {
	case Scalar:
		return result{text: n.Text}
	case List:
		r := result{isList: true}
		for _, item := range n.Items {
			if value := e.eval(item, s); !value.absent {
				r.list = append(r.list, value)
			}
		}
		return r
	}
	name, argument := intrinsic(n)
	return e.call(name, argument, s)
}

// flat evaluates n as a string, with a list joined by commas.
func (e *evaluator) flat(n *Node, s *scope) result { return e.flatten(e.eval(n, s), n) }

func (e *evaluator) flatten(r result, at *Node) result {
	if r.isList {
		return e.join(r.list, ",", at)
	}
	return r
}

func (e *evaluator) join(parts []result, separator string, at *Node) result {
	var joined result
	texts := make([]string, len(parts))
	for i, part := range parts {
		part = e.flatten(part, at)
		if !e.spend(at, len(part.text)+len(separator)+nodeCost*len(joined.needs)) {
			return unknown("the text is too long")
		}
		texts[i], joined.unknown, joined.needs = part.text, cmp.Or(joined.unknown, part.unknown), union(joined.needs, part.needs)
	}
	joined.text = strings.Join(texts, separator)
	return joined
}

// name evaluates the name of a resource, parameter or condition.
func (e *evaluator) name(n *Node, s *scope) result {
	r := e.flat(n, s)
	r.text = e.expandName(r.text, s, n)
	return r
}

func (e *evaluator) ref(name string, s *scope) result {
	if value, ok := s.lookup(name); ok {
		return value
	}
	if p, ok := e.declared[name]; ok {
		return e.parameter(p)
	}
	var value string
	switch name {
	case "AWS::NoValue":
		return result{absent: true}
	case "AWS::Region":
		value = e.Region
	case "AWS::AccountId":
		value = e.Account
	case "AWS::Partition":
		value = e.Partition
	case "AWS::URLSuffix":
		value = e.URLSuffix
	case "AWS::StackName":
		value = e.StackName
	}
	if value == "" {
		return unknown(name + " is known only at deployment")
	}
	return result{text: value}
}

func isSSMTyped(parameterType string) bool {
	return strings.HasPrefix(parameterType, "AWS::SSM::Parameter::Value<")
}

func (e *evaluator) hides(p Parameter) bool { return p.NoEcho && e.HideNoEcho && len(e.deciding) == 0 }

// given returns a parameter as it is passed: for an SSM type, the name.
func (e *evaluator) given(p Parameter) result {
	value, ok := e.Parameters[p.Name]
	switch {
	case e.hides(p):
		return unknown("parameter " + p.Name + " is NoEcho")
	case ok:
		return fromValue(value)
	case p.Default != nil:
		return result{text: *p.Default}
	}
	return unknown("parameter " + p.Name + " has no default")
}

func (e *evaluator) parameter(p Parameter) result {
	r := e.given(p)
	if r.unknown != "" {
		return r
	}
	if r, ok := e.resolved[p.Name]; ok {
		return r
	}
	if isSSMTyped(p.Type) {
		r = e.ssm(r.text, "parameter "+p.Name)
	}
	if r.unknown == "" && (strings.Contains(p.Type, "List<") || strings.Contains(p.Type, "CommaDelimitedList")) {
		r = e.split(r.text, ",", nil)
		for i := range r.list {
			r.list[i].text = strings.TrimSpace(r.list[i].text)
		}
	}
	e.resolved[p.Name] = r
	return r
}

func (e *evaluator) ssm(name, user string) result {
	if value, ok := e.SSM[name]; ok {
		return fromValue(value)
	}
	r := unknown(user + " is read from SSM")
	if name != "" {
		r.needs = []string{name}
	}
	return r
}
