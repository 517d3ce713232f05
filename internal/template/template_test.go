package template_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/template"
)

func summarize(t *testing.T, body string) template.Summary {
	t.Helper()
	parsed, err := template.Parse([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Summary()
}

func aliasChain(levels int, format string) string {
	var b strings.Builder
	b.WriteString("a0: &a0 [x]\n")
	for i := 1; i <= levels; i++ {
		fmt.Fprintf(&b, "a%d: &a%[1]d %s\n", i, strings.ReplaceAll(format, "@", fmt.Sprintf("*a%d", i-1)))
	}
	return b.String()
}

func TestParseErrors(t *testing.T) {
	for _, tc := range []struct{ body, want string }{
		{"", "is empty"},
		{"\ufeff# note\n", "is empty"},
		{"\n<!DOCTYPE html><html>caf\xe9", "HTML page"},
		{`<?xml version="1.0"?><Error><Code>NoSuchKey</Code></Error>`, "XML error document (NoSuchKey)"},
		{"<ListBucketResult/>", "XML document"},
		{"\nNot Found", "line 2: the top level is not a mapping"},
		{"a: b", "no Resources"},
		{"a: b\nresources: {}", "line 2: the template has no Resources section\nDid you mean"},
		{"a: b\nResources:", "line 2: Resources is not a mapping"},
		{"Resources: {}\nParameters: [a]", "line 2: Parameters is not a mapping"},
		{strings.Repeat("#", template.MaxSize+1), "limit of 1 MB"},
		{"\xff\xfea\x00", "UTF-16"},
		{"a: b\nc: caf\xe9", "line 2 is not valid UTF-8"},
		{"a: b\nc: d\ne: \x01\n", "line 3: invalid YAML: control characters"},
		{"a:\n\tb: c", "line 2: invalid YAML: a tab"},
		{"a: b\nc: d: e", "line 2: invalid YAML"},
		{"{\n\"a\": 1\n\"b\": 2}", "line 3: invalid JSON"},
		{"a: b\n---\nc: d", "second YAML document"},
		{"a: {{resolve:ssm:x}}", "line 1: a key is not plain text"},
		{"```yaml\na: b\n```", "line 1: a Markdown code fence"},
		{"// note\n{\n\"a\": 1}", "line 1: neither JSON nor YAML has //"},
		{"a:\u00a0b\nc: d", "line 1: a non-breaking space"},
		{"<<: a", "only merge mappings"},
		{"a: *b", "no earlier anchor"},
		{"a: &a [*a]", "contains it"},
		{aliasChain(30, "[@, @, @]"), "expand past 16 MB"},
		{aliasChain(300, "[@]"), "200 levels"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), "200 levels"},
		{strings.Repeat("[", 500_000), "200 levels"},
		{strings.Repeat("- ", 400_000), "200 levels"},
	} {
		_, err := template.Parse([]byte(tc.body))
		if err == nil || !strings.Contains(err.Error(), tc.want) || !strings.Contains(err.Error(), "\n") {
			t.Errorf("Parse(%.40q) = %v, want %q and a fix", tc.body, err, tc.want)
		}
	}
}

const fullTemplate = `
Transform: AWS::LanguageExtensions
Parameters:
  Key: {Type: String, NoEcho: "True"}
  Size: {Type: Number, Default: 1.10, AllowedValues: [1.10, 02]}
  Empty: {Type: String, Default: ""}
Resources:
  Fn::ForEach::Roles: [N, [a], {"Role${N}": {Type: AWS::IAM::Role}}]
Outputs:
  Ref: {Value: !Ref Key}
  Sub: {Value: !Join ["", [!Sub "a${Key}"]]}
  Local: {Value: !Sub ["${X}", {X: !Ref Key}]}
  Hidden: {Value: !Sub ["${Key}", {Key: a}]}
  Literal: {Value: !Sub "${!Key}"}
  Chosen: {Value: !If [Key, a, !Ref Size]}
`

func TestSummary(t *testing.T) {
	want := template.Summary{
		Parameters: []template.Parameter{
			{Name: "Key", Type: "String", NoEcho: true},
			{Name: "Size", Type: "Number", Default: new("1.10"), AllowedValues: []string{"1.10", "02"}},
			{Name: "Empty", Type: "String", Default: new("")},
		},
		Capabilities:  []string{"CAPABILITY_AUTO_EXPAND", "CAPABILITY_IAM"},
		Transforms:    []string{"AWS::LanguageExtensions"},
		Outputs:       []string{"Ref", "Sub", "Local", "Hidden", "Literal", "Chosen"},
		Types:         []string{"AWS::IAM::Role"},
		Plain:         true,
		SecretOutputs: []string{"Ref", "Sub", "Local"},
		Fingerprint:   template.Fingerprint([]byte(fullTemplate)),
	}
	if diff := cmp.Diff(want, summarize(t, fullTemplate)); diff != "" {
		t.Error(diff)
	}
}

func TestOpenSections(t *testing.T) {
	for section, want := range map[string][2]bool{ // outputs, parameters
		"Transform: [AWS::Serverless-2016-10-31]":        {false, false},
		"Transform: [Count]":                             {true, true},
		"Transform: {Name: AWS::Include}":                {true, false},
		"Outputs: {Fn::Transform: {Name: AWS::Include}}": {true, false},
		"Outputs: {Fn::ForEach::A: []}":                  {true, false},
		"Outputs: {A: {Value: !Transform {Name: Up}}}":   {false, false},
		"Parameters: {Fn::Transform: {Name: Add}}":       {false, true},
	} {
		if s := summarize(t, "Resources: {}\n"+section); [2]bool{s.OpenOutputs, s.OpenParameters} != want {
			t.Errorf("%s: got %+v, want %v", section, s, want)
		}
	}
}

func TestCapabilities(t *testing.T) {
	for resource, want := range map[string]string{
		"{Type: AWS::SQS::Queue}":                                           "",
		"{Type: AWS::IAM::AccessKey, Properties: {UserName: a}}":            "CAPABILITY_IAM",
		"{Type: AWS::IAM::User, Properties: {UserName: a}}":                 "CAPABILITY_NAMED_IAM",
		"{Type: AWS::IAM::Role, Properties: {RoleName: !Ref AWS::NoValue}}": "CAPABILITY_IAM",
		"{Type: AWS::Serverless::Function}":                                 "CAPABILITY_IAM",
		"{Type: AWS::Serverless::Function, Properties: {Role: a}}":          "",
		"{Properties: !Transform {Name: AWS::Include}}":                     "CAPABILITY_AUTO_EXPAND",
	} {
		if got := strings.Join(summarize(t, "Resources:\n  A: "+resource).Capabilities, " "); got != want {
			t.Errorf("%s: got %q, want %q", resource, got, want)
		}
	}
}

func TestFingerprint(t *testing.T) {
	for _, tc := range []struct {
		a, b string
		same bool
	}{
		{"b: !GetAtt A.B.C\na: 1 # note", `{"a": "1", "b": {"Fn::GetAtt": ["A", "B.C"]}}`, true},
		{"\ufeffa: é b 😀", "?a: ? b ??", true},
		{`{"a": "caf\u00e9"}`, `{"a": "caf?"}`, true},
		{"a: [é\r\n", "a: [?\n", true},
		{"a: [1", "a: [2", false},
		{"a: 1.10", "a: 1.1", false},
		{"a: [1, 2]", "a: [2, 1]", false},
		{"a: !Ref b", "a: b", false},
	} {
		if same := template.Fingerprint([]byte(tc.a)) == template.Fingerprint([]byte(tc.b)); same != tc.same {
			t.Errorf("%q and %q: same is %v", tc.a, tc.b, same)
		}
	}
}
