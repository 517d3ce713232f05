package template_test

import "testing"

func TestOpenTypes(t *testing.T) {
	const topic = "Resources: {T: {Type: AWS::SNS::Topic}}\n"
	for text, want := range map[string]bool{
		topic: false,
		topic + "Transform: [AWS::LanguageExtensions, AWS::Serverless-2016-10-31]":                         false,
		topic + "Transform: AWS::SecretsManager-2024-09-16":                                                true,
		topic + "Transform: Mine":                                                                          true,
		"Resources: {T: {Type: AWS::SNS::Topic, Fn::Transform: {Name: Mine}}}":                             true,
		"Resources: {T: {Type: My::Own::Thing::MODULE}}":                                                   true,
		"Resources: {T: {Type: AWS::Serverless::Application, Properties: {Location: {ApplicationId: a}}}}": true,
	} {
		if got := summarize(t, text).OpenTypes; got != want {
			t.Errorf("OpenTypes is %v for %s", got, text)
		}
	}
}
