package awsfake

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// unknownValue stands for what a resource will return once it is made.
const unknownValue = "{{changeSet:KNOWN_AFTER_APPLY}}"

// evaluator resolves intrinsic functions. It keeps the first error and goes on.
type evaluator struct {
	stack     *stack
	spec      *spec
	resources map[string]resource
	imports   []string
	depth     int // of conditions and includes, which can form a loop
	err       error
}

func (e *evaluator) fail(format string, args ...any) value {
	e.err = cmp.Or(e.err, invalid(format, args...))
	return value{}
}

func (e *evaluator) eval(v value) value {
	if name, arg, ok := v.call(); ok && name != "Fn::Transform" {
		return e.call(name, arg)
	}
	out := value{kind: v.kind, text: v.text}
	for _, item := range v.items {
		if item = e.eval(item); item.kind != absent {
			out.items = append(out.items, item)
		}
	}
	if v.kind == mapping {
		out.fields = map[string]value{}
	}
	for _, name := range sortedKeys(v.fields) {
		if field := e.eval(v.fields[name]); field.kind != absent {
			out.fields[name] = field
		}
	}
	return e.include(out)
}

func (e *evaluator) call(name string, arg value) value {
	switch name {
	case "Fn::If":
		if e.condition(arg.at(0).text) {
			return e.eval(arg.at(1))
		}
		return e.eval(arg.at(2))
	case "Fn::Equals":
		return text(strconv.FormatBool(maps.Equal(e.eval(arg.at(0)).flatten(), e.eval(arg.at(1)).flatten())))
	case "Fn::Not":
		return text(strconv.FormatBool(!e.holds(arg.at(0))))
	case "Fn::Or":
		return text(strconv.FormatBool(slices.ContainsFunc(arg.items, e.holds)))
	case "Fn::And":
		return text(strconv.FormatBool(!slices.ContainsFunc(arg.items, func(v value) bool { return !e.holds(v) })))
	}
	return e.apply(name, e.eval(arg))
}

// apply runs a function whose argument has been evaluated.
func (e *evaluator) apply(name string, arg value) value {
	switch name {
	case "Ref":
		return e.ref(arg.text)
	case "Fn::GetAtt":
		return e.attribute(strings.Join(arg.strings(), "."))
	case "Fn::Sub":
		return e.sub(arg.text+arg.at(0).text, arg.at(1))
	case "Fn::Join":
		return text(strings.Join(arg.at(1).strings(), arg.at(0).text))
	case "Fn::Split":
		return texts(strings.Split(arg.at(1).text, arg.at(0).text))
	case "Fn::Select":
		return e.choose(arg.at(0).text, arg.at(1))
	case "Fn::FindInMap":
		return e.findInMap(arg)
	case "Fn::ImportValue":
		return e.importValue(arg.text)
	case "Fn::Base64":
		return text(base64.StdEncoding.EncodeToString([]byte(arg.text)))
	case "Fn::Length":
		return text(strconv.Itoa(len(arg.items)))
	case "Fn::GetAZs":
		area := cmp.Or(arg.text, e.stack.region.name)
		return texts([]string{area + "a", area + "b", area + "c", area + "d"})
	}
	// Any other result only has to follow its argument.
	encoded, _ := json.Marshal(arg.flatten()) // strings always encode
	return text(string(encoded))
}

func (e *evaluator) holds(v value) bool {
	if name := v.get("Condition"); name.kind == scalar {
		return e.condition(name.text)
	}
	return e.eval(v).text == "true"
}

func (e *evaluator) condition(name string) bool {
	declared := e.spec.template.root.get("Conditions").get(name)
	if declared.kind == absent || e.depth > 20 {
		e.fail("Template format error: Unresolved condition dependency %s", name)
		return false
	}
	e.depth++
	defer func() { e.depth-- }()
	return e.holds(declared)
}

// active reports whether a resource or output has no condition, or a true one.
func (e *evaluator) active(declared value) bool {
	name := declared.get("Condition").text
	return name == "" || e.condition(name)
}

func (e *evaluator) ref(name string) value {
	if p, ok := e.spec.parameters[name]; ok {
		return p.evaluated()
	}
	if r, ok := e.resources[name]; ok {
		return text(r.PhysicalID)
	}
	switch name {
	case "AWS::NoValue":
		return value{}
	case "AWS::AccountId":
		return text(e.stack.region.account)
	case "AWS::Region":
		return text(e.stack.region.name)
	case "AWS::StackName":
		return text(e.stack.name)
	case "AWS::StackId":
		return text(e.stack.id)
	case "AWS::Partition":
		return text("aws")
	case "AWS::URLSuffix":
		return text("amazonaws.com")
	case "AWS::NotificationARNs":
		return texts(e.spec.topics)
	}
	return e.unresolved(name)
}

func (e *evaluator) unresolved(name string) value {
	if e.spec.template.transformed {
		return text(e.stack.name + "-" + name)
	}
	return e.fail("Template format error: Unresolved resource dependencies [%s]", name)
}

func (e *evaluator) attribute(path string) value {
	id, name, _ := strings.Cut(path, ".")
	r, ok := e.resources[id]
	switch {
	case !ok:
		return e.unresolved(path)
	case r.PhysicalID == unknownValue || r.outputsUnknown:
		return text(unknownValue)
	case r.child != nil:
		key := strings.TrimPrefix(name, "Outputs.")
		if i := slices.IndexFunc(r.child.outputs, func(o output) bool { return o.OutputKey == key }); i >= 0 {
			return text(r.child.outputs[i].OutputValue)
		}
		return e.fail("Output '%s' not found in stack '%s'", key, r.child.id)
	case r.served:
		if content, ok := r.data[name]; ok {
			return text(content)
		}
		return e.fail("CustomResource attribute error: Vendor response doesn't contain %s attribute", name)
	case name == "Arn":
		service, _, _ := strings.Cut(strings.TrimPrefix(r.Type, "AWS::"), "::")
		return text(e.stack.region.arn(strings.ToLower(service), r.PhysicalID))
	}
	if property, ok := r.Properties[name]; ok {
		return text(property)
	}
	return text(r.PhysicalID + "." + name)
}

func (e *evaluator) sub(pattern string, bound value) value {
	result := subVariable.ReplaceAllStringFunc(pattern, func(match string) string {
		name := strings.TrimSpace(match[2 : len(match)-1])
		if v, ok := bound.fields[name]; ok {
			return v.text
		}
		if strings.Contains(name, ".") {
			return e.attribute(name).text
		}
		return e.ref(name).text
	})
	return text(strings.ReplaceAll(result, "${!", "${"))
}

func (e *evaluator) choose(index string, list value) value {
	if list.kind == scalar { // a made-up value where a list belongs
		return text(list.text + "." + index)
	}
	i, err := strconv.Atoi(index)
	if err == nil && list.at(i).kind != absent {
		return list.at(i)
	}
	if first := list.at(0).text; strings.Contains(first, unknownValue) {
		return text(unknownValue)
	}
	return e.fail("Template error: Fn::Select cannot select nonexistent value at index %s", index)
}

func (e *evaluator) findInMap(arg value) value {
	name, top, second := arg.at(0).text, arg.at(1).text, arg.at(2).text
	if found := e.spec.template.root.get("Mappings").get(name).get(top).get(second); found.kind != absent {
		return found
	}
	if arg.at(3).kind == mapping {
		return arg.at(3).get("DefaultValue")
	}
	return e.fail("Template error: Unable to get mapping for %s::%s::%s", name, top, second)
}

func (e *evaluator) importValue(name string) value {
	found, ok := e.stack.region.exports[name]
	if !ok {
		return e.fail("No export named %s found", name)
	}
	e.imports = append(e.imports, name)
	return text(found.Value)
}

// include merges in the snippet that an evaluated mapping asks for.
func (e *evaluator) include(v value) value {
	macro := v.get("Fn::Transform")
	if macro.get("Name").text != "AWS::Include" {
		return v
	}
	address := macro.get("Parameters").get("Location").text
	bucket, key, _ := strings.Cut(strings.TrimPrefix(address, "s3://"), "/")
	found, readErr := e.stack.region.server.s3.read(location{bucket: bucket, key: key}, false)
	snippet, err := parseDocument(found.Body)
	if readErr != nil || err != nil || e.depth > 20 {
		return e.fail("Transform AWS::Include failed with: cannot read %s", address)
	}
	e.depth++
	defer func() { e.depth-- }()
	delete(v.fields, "Fn::Transform")
	if snippet = e.eval(snippet); len(v.fields) == 0 {
		return snippet
	}
	maps.Copy(v.fields, snippet.fields)
	return v
}

func (e *evaluator) outputs() []output {
	var outputs []output
	for _, key := range sortedKeys(e.spec.template.outputs) {
		if declared := e.spec.template.outputs[key]; declared.kind == mapping && e.active(declared) {
			o := e.eval(declared)
			outputs = append(outputs, output{key, o.get("Value").text, o.get("Description").text, o.get("Export").get("Name").text})
		}
	}
	return outputs
}
