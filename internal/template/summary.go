package template

import (
	"regexp"
	"slices"
	"strings"
)

// Parameter is a parameter that a template declares.
type Parameter struct {
	Name          string   `json:"name"`
	Type          string   `json:"type"`
	Default       *string  `json:"default,omitempty"` // nil if a value is required
	NoEcho        bool     `json:"no_echo,omitempty"`
	AllowedValues []string `json:"allowed_values,omitempty"`
}

// Summary is what deploying needs to know of a template, in a form that can be
// cached so that nothing is parsed twice.
type Summary struct {
	// Parameters are in template order.
	Parameters []Parameter `json:"parameters,omitempty"`
	// Capabilities are sorted, and cover the template's own resources whatever
	// their conditions.
	Capabilities []string `json:"capabilities,omitempty"`
	// Transforms names the entries of the Transform section.
	Transforms []string `json:"transforms,omitempty"`
	// Outputs names the declared outputs.
	Outputs []string `json:"outputs,omitempty"`
	// OpenOutputs is set if a macro, include or ForEach may add outputs.
	OpenOutputs bool `json:"open_outputs,omitempty"`
	// OpenParameters is set if a custom macro may add parameters.
	OpenParameters bool `json:"open_parameters,omitempty"`
	// SecretOutputs names the declared outputs whose value uses a NoEcho parameter.
	SecretOutputs []string `json:"secret_outputs,omitempty"`
	// Types are sorted, and cover the resources whatever their conditions.
	Types []string `json:"types,omitempty"`
	// OpenTypes is set if a macro, module or published application may add types.
	OpenTypes bool `json:"open_types,omitempty"`
	// Plain is set if no Context could give a reference, an export or an import.
	Plain bool `json:"plain,omitempty"`
	// Fingerprint is the [Fingerprint] of the body.
	Fingerprint string `json:"fingerprint"`
}

const (
	fnTransform = "Fn::Transform"
	include     = "AWS::Include"
)

// Summary describes the template without evaluating it.
func (t *Template) Summary() Summary {
	if t.fragment != nil {
		s := Summary{Capabilities: t.fragment.capabilities}
		s.addTypes(t.fragment.whole)
		return s
	}
	s := Summary{
		Plain:        !t.Root.mentions(mayRefer),
		Parameters:   parameters(t.Root.Get("Parameters")),
		Capabilities: capabilities(t.Root),
		Transforms:   macroNames(t.Root.Get("Transform")),
		Fingerprint:  t.fingerprint(),
	}
	// A macro can rewrite only the mapping in which it stands.
	whole := slices.Concat(s.Transforms, macroNames(t.Root.Get(fnTransform)))
	s.OpenOutputs = slices.ContainsFunc(whole, isCustomMacro) || slices.Contains(whole, include)
	s.OpenParameters = slices.ContainsFunc(whole, isCustomMacro) ||
		slices.ContainsFunc(macroNames(t.Root.Get("Parameters", fnTransform)), isCustomMacro)
	s.addOutputs(t.Root.Get("Outputs"))
	s.addTypes(t.Root)
	return s
}

func (s *Summary) addOutputs(section *Node) {
	secret := map[string]bool{}
	for _, p := range s.Parameters {
		secret[p.Name] = p.NoEcho
	}
	for _, f := range section.fields() {
		if f.Key == fnTransform || isForEach(f.Key) {
			s.OpenOutputs = true
			continue
		}
		s.Outputs = append(s.Outputs, f.Key)
		if f.Value.Get("Value").hasField(func(fn Field) bool { return refersTo(fn, secret) }) {
			s.SecretOutputs = append(s.SecretOutputs, f.Key)
		}
	}
}

func parameters(section *Node) []Parameter {
	var all []Parameter
	for _, f := range section.fields() {
		if f.Key == fnTransform {
			continue
		}
		noEcho := strings.ToLower(f.Value.Get("NoEcho").text())
		all = append(all, Parameter{
			Name:    f.Key,
			Type:    f.Value.Get("Type").text(),
			Default: defaultText(f.Value.Get("Default")),
			// CloudFormation reads YAML 1.1, where yes and on are true.
			NoEcho:        noEcho == "true" || noEcho == "yes" || noEcho == "on",
			AllowedValues: texts(f.Value.Get("AllowedValues").items()),
		})
	}
	return all
}

func defaultText(n *Node) *string {
	if n == nil || n.Kind == Null {
		return nil
	}
	value := n.Text
	if n.Kind == List {
		value = strings.Join(texts(n.Items), ",")
	}
	return &value
}

func texts(nodes []*Node) []string {
	var all []string
	for _, n := range nodes {
		all = append(all, n.Text)
	}
	return all
}

// macroNames reads a name, a {Name, Parameters} mapping, or a list of either.
func macroNames(n *Node) []string {
	var names []string
	for _, macro := range append([]*Node{n}, n.items()...) {
		if macro.Is(Map) {
			macro = macro.Get("Name")
		}
		if name := macro.text(); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func isCustomMacro(name string) bool { return !strings.HasPrefix(name, "AWS::") }

func isForEach(key string) bool { return strings.HasPrefix(key, "Fn::ForEach") }

var subVariable = regexp.MustCompile(`\$\{([^!}][^}]*)\}`)

// refersTo reports whether fn is a Ref or Sub that itself names one of names.
func refersTo(fn Field, names map[string]bool) bool {
	if fn.Key == "Ref" {
		return names[fn.Value.Text]
	}
	if fn.Key != "Fn::Sub" {
		return false
	}
	format, locals := fn.Value, (*Node)(nil)
	if args := fn.Value.Items; len(args) > 0 {
		format, locals = args[0], args[len(args)-1]
	}
	for _, match := range subVariable.FindAllStringSubmatch(format.Text, -1) {
		if name := strings.TrimSpace(match[1]); names[name] && locals.Get(name) == nil {
			return true
		}
	}
	return false
}
