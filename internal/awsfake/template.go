package awsfake

import (
	"regexp"
	"slices"
	"strings"
)

const stackType = "AWS::CloudFormation::Stack"

type template struct {
	body                           string
	root                           value
	parameters, resources, outputs map[string]value
	order                          []string            // each resource after those it needs
	needs                          map[string][]string // by logical id
	transformed                    bool
}

func parseTemplate(body string) (*template, error) {
	root, err := parseDocument([]byte(body))
	if err != nil {
		return nil, invalid("Template format error: YAML not well-formed. (%v)", err)
	}
	if root.kind != mapping {
		return nil, invalid("Template format error: unsupported structure.")
	}
	t := &template{
		body: body, root: root, needs: map[string][]string{},
		parameters:  root.get("Parameters").fields,
		resources:   root.get("Resources").fields,
		outputs:     root.get("Outputs").fields,
		transformed: root.get("Transform").kind != absent,
	}
	root.walk(func(v value) { t.transformed = t.transformed || v.get("Fn::Transform").kind != absent })
	if err := t.checkSections(); err != nil {
		return nil, err
	}
	if err := t.link(); err != nil {
		return nil, err
	}
	return t, t.sort()
}

func (t *template) checkSections() error {
	switch {
	case len(t.resources) == 0:
		return invalid("Template format error: At least one Resources member must be defined.")
	case len(t.resources) > 500:
		return invalid("Template format error: Number of resources, %d, is greater than maximum allowed, 500", len(t.resources))
	}
	for _, section := range []string{"Parameters", "Outputs", "Mappings"} {
		if n := len(t.root.get(section).fields); n > 200 {
			return invalid("Template format error: %s count %d is greater than max allowed 200", section, n)
		}
	}
	return nil
}

// link finds what each resource needs.
func (t *template) link() error {
	for _, id := range sortedKeys(t.resources) {
		declared := t.resources[id]
		if strings.HasPrefix(id, "Fn::") {
			continue
		}
		if declared.get("Type").text == "" {
			return invalid("Template format error: [/Resources/%s] Every Resources object must contain a Type member.", id)
		}
		needs, err := t.resolve("Resources", append(references(declared), declared.get("DependsOn").strings()...))
		if err != nil {
			return err
		}
		t.needs[id] = needs
	}
	_, err := t.resolve("Outputs", references(t.root.get("Outputs")))
	return err
}

// resolve keeps the names of resources. A transform may add names of its own.
func (t *template) resolve(section string, names []string) (resources []string, err error) {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		switch {
		case t.resources[name].kind != absent:
			resources = append(resources, name)
		case t.parameters[name].kind == absent && !strings.HasPrefix(name, "AWS::") && !t.transformed:
			return nil, invalid("Template format error: Unresolved resource dependencies [%s] in the %s block of the template", name, section)
		}
	}
	return resources, nil
}

func (t *template) sort() error {
	placed := map[string]bool{}
	for pending := sortedKeys(t.needs); len(pending) > 0; {
		var blocked []string
		for _, id := range pending {
			if slices.ContainsFunc(t.needs[id], func(need string) bool { return !placed[need] }) {
				blocked = append(blocked, id)
				continue
			}
			t.order, placed[id] = append(t.order, id), true
		}
		if len(blocked) == len(pending) {
			return invalid("Circular dependency between resources: [%s]", strings.Join(blocked, ", "))
		}
		pending = blocked
	}
	return nil
}

var subVariable = regexp.MustCompile(`\$\{([^!}][^}]*)\}`)

// references lists the parameters and resources that v names.
func references(v value) []string {
	var names []string
	v.walk(func(v value) {
		switch name, arg, _ := v.call(); {
		case name == "Ref" && arg.kind == scalar:
			names = append(names, arg.text)
		case name == "Fn::GetAtt":
			id, _, _ := strings.Cut(arg.text+arg.at(0).text, ".")
			names = append(names, id)
		case name == "Fn::Sub":
			for _, match := range subVariable.FindAllStringSubmatch(arg.text+arg.at(0).text, -1) {
				variable := strings.TrimSpace(match[1])
				if _, bound := arg.at(1).fields[variable]; !bound {
					id, _, _ := strings.Cut(variable, ".")
					names = append(names, id)
				}
			}
		}
	})
	return names
}

// iamNames gives each IAM type the property that names it, if any.
var iamNames = map[string]string{
	"AWS::IAM::Role": "RoleName", "AWS::IAM::User": "UserName", "AWS::IAM::Group": "GroupName",
	"AWS::IAM::ManagedPolicy": "ManagedPolicyName", "AWS::IAM::InstanceProfile": "InstanceProfileName",
	"AWS::IAM::Policy": "", "AWS::IAM::AccessKey": "", "AWS::IAM::UserToGroupAddition": "",
	"AWS::IAM::RolePolicy": "", "AWS::IAM::UserPolicy": "", "AWS::IAM::GroupPolicy": "",
}

const (
	capabilityIAM      = "CAPABILITY_IAM"
	capabilityNamedIAM = "CAPABILITY_NAMED_IAM"
	capabilityExpand   = "CAPABILITY_AUTO_EXPAND"
)

func (t *template) iamCapability() string {
	needed := ""
	for _, declared := range t.resources {
		kind, properties := declared.get("Type").text, declared.get("Properties")
		name, isIAM := iamNames[kind]
		if isIAM && properties.get(name).kind != absent {
			return capabilityNamedIAM
		}
		if isIAM || kind == "AWS::Serverless::Function" && properties.get("Role").kind == absent {
			needed = capabilityIAM
		}
	}
	return needed
}

func (t *template) checkCapabilities(granted []string) error {
	missing := t.iamCapability()
	if slices.Contains(granted, missing) || slices.Contains(granted, capabilityNamedIAM) {
		missing = ""
	}
	if t.transformed && !slices.Contains(granted, capabilityExpand) {
		missing = capabilityExpand
	}
	if missing == "" {
		return nil
	}
	return refusal(400, "InsufficientCapabilitiesException", "Requires capabilities : [%s]", missing)
}

// needsCustomRole reports what a service-managed set cannot deploy with the default role.
func (t *template) needsCustomRole() bool {
	return t.transformed || slices.ContainsFunc(t.order, func(id string) bool { return t.resources[id].get("Type").text == stackType })
}
