package template

type iamNeed int

const (
	noIAM iamNeed = iota
	unnamedIAM
	namedIAM
)

// iamTypes maps each type that needs an IAM capability to the property that
// gives it a custom name, if it has one.
var iamTypes = map[string]string{
	"AWS::IAM::AccessKey":           "",
	"AWS::IAM::Group":               "GroupName",
	"AWS::IAM::GroupPolicy":         "",
	"AWS::IAM::InstanceProfile":     "InstanceProfileName",
	"AWS::IAM::ManagedPolicy":       "ManagedPolicyName",
	"AWS::IAM::Policy":              "",
	"AWS::IAM::Role":                "RoleName",
	"AWS::IAM::RolePolicy":          "",
	"AWS::IAM::User":                "UserName",
	"AWS::IAM::UserPolicy":          "",
	"AWS::IAM::UserToGroupAddition": "",
	"AWS::Serverless::Connector":    "",
}

func capabilities(root *Node) []string {
	var needed []string
	if len(macroNames(root.Get("Transform"))) > 0 || root.hasField(func(f Field) bool { return f.Key == fnTransform }) {
		needed = append(needed, "CAPABILITY_AUTO_EXPAND")
	}
	switch resourcesNeed(root.Get("Resources")) {
	case unnamedIAM:
		needed = append(needed, "CAPABILITY_IAM")
	case namedIAM:
		needed = append(needed, "CAPABILITY_NAMED_IAM")
	}
	return needed
}

func resourcesNeed(resources *Node) iamNeed {
	need := noIAM
	for _, f := range resources.fields() {
		if loop := f.Value.Items; isForEach(f.Key) && len(loop) == 3 {
			need = max(need, resourcesNeed(loop[2]))
		} else {
			need = max(need, resourceNeed(f.Value))
		}
	}
	return need
}

func resourceNeed(resource *Node) iamNeed {
	kind := resource.Get("Type").text()
	nameProperty, isIAM := iamTypes[kind]
	// SAM makes a role where none is given, and a policy for each connector.
	takesRole := kind == "AWS::Serverless::Function" || kind == "AWS::Serverless::StateMachine"
	switch {
	case nameProperty != "" && isSet(resource.Get("Properties", nameProperty)):
		return namedIAM
	case isIAM, takesRole && !isSet(resource.Get("Properties", "Role")), resource.Get("Connectors") != nil:
		return unnamedIAM
	}
	return noIAM
}

func isSet(property *Node) bool {
	return property != nil && property.Kind != Null && property.Get("Ref").text() != "AWS::NoValue"
}
