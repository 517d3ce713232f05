package template

import (
	"slices"
	"strings"
)

// addTypes lists the types of a whole template's resources.
func (s *Summary) addTypes(root *Node) {
	s.OpenTypes = hidesResources(root.Get("Transform")) ||
		root.hasField(func(f Field) bool { return f.Key == fnTransform && hidesResources(f.Value) })
	s.addResourceTypes(root.Get("Resources"))
	slices.Sort(s.Types)
	s.Types = slices.Compact(s.Types)
}

// hidesResources leaves includes to whoever follows them.
func hidesResources(macros *Node) bool {
	names := macroNames(macros)
	if macros.Is(Map) && len(names) == 0 || len(names) < len(macros.items()) {
		return true // a name is computed
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return name != include && name != "AWS::LanguageExtensions" && !strings.HasPrefix(name, "AWS::Serverless-")
	})
}

func (s *Summary) addResourceTypes(resources *Node) {
	for _, f := range resources.fields() {
		if loop := f.Value.Items; isForEach(f.Key) && len(loop) == 3 {
			s.addResourceTypes(loop[2])
		} else if f.Key != fnTransform {
			s.addResourceType(f.Value)
		}
	}
}

func (s *Summary) addResourceType(resource *Node) {
	kind := resource.Get("Type").text()
	if kind == "" {
		s.OpenTypes = s.OpenTypes || resource.Get(fnTransform) == nil
		return
	}
	s.Types = append(s.Types, kind)
	published := kind == "AWS::Serverless::Application" && resource.Get("Properties", "Location", "ApplicationId") != nil
	if published || strings.HasSuffix(kind, "::MODULE") || strings.Contains(kind, "${") || strings.Contains(kind, "&{") {
		s.OpenTypes = true
	}
	// SAM makes these without their being declared.
	if resource.Get("Connectors") != nil {
		s.Types = append(s.Types, "AWS::Serverless::Connector")
	}
	if kind == "AWS::Serverless::Function" || kind == "AWS::Serverless::StateMachine" {
		if resource.hasField(func(f Field) bool {
			return f.Key == "SqsSubscription" || f.Key == "Type" && f.Value.text() == "SQS"
		}) {
			s.Types = append(s.Types, "AWS::SQS::Queue")
		}
	}
}
