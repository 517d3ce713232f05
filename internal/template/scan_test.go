package template_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/template"
)

var testContext = template.Context{
	Region: "us-east-1", Account: "123456789012", Partition: "aws", URLSuffix: "amazonaws.com", StackName: "test-stack",
}

const preamble = `
Parameters:
  Env: {Type: String, Default: prod}
  Open: {Type: String}
  Names: {Type: CommaDelimitedList, Default: "a, b"}
Mappings:
  M: {prod: {Key: k, Image: "{{resolve:ssm:/ami}}"}}
Conditions:
  Prod: !Equals [!Ref Env, prod]
  Dev: !Not [!Condition Prod]
  Maybe: !Equals [!Ref Open, x]
  Either: !Or [!Condition Maybe, !Condition Prod]
  Both: !And [!Condition Maybe, !Condition Dev]
`

func parse(t testing.TB, body string) *template.Template {
	t.Helper()
	parsed, err := template.Parse([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func scan(t testing.TB, parsed *template.Template, c template.Context) template.Scan {
	t.Helper()
	s, err := parsed.Scan(c)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func listing(s template.Scan) string {
	var lines []string
	for _, r := range s.References {
		line := strings.TrimPrefix(strings.Replace(r.ID, "/Properties", "", 1), "Resources/") + " " + r.Kind + " " + r.Location
		for mark, set := range []bool{r.Active == nil, r.Active != nil && !*r.Active, r.Fixed != ""} {
			if set {
				line += []string{" maybe", " off", " fixed"}[mark]
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestEvaluate(t *testing.T) {
	for expression, want := range map[string]string{
		`!Sub "${AWS::Region}/${Env}/${!Env}"`:                       "us-east-1/prod/${Env}",
		`!Sub ["${Env}", {Env: !Ref AWS::StackName}]`:                "test-stack",
		`!Join [-, [012, !Ref AWS::NoValue, !If [Either, 1.10, b]]]`: "012-1.10",
		`!Select [1, !Ref Names]`:                                    "b",
		`!Select [0, [a, !Ref Open]]`:                                "a",
		`!Select [1, !Split [/, a/b]]`:                               "b",
		`!If [Both, !Ref Open, b]`:                                   "b",
		`!FindInMap [M, !Ref Env, Key]`:                              "k",
		`!FindInMap [M, dev, Key, {DefaultValue: d}]`:                "d",
		`!Ref Names`:                      "a,b",
		`!Length [a, b]`:                  "2",
		`!Ref Open`:                       "? parameter Open has no default",
		`!GetAtt [B, Arn]`:                "? B.Arn is known only at deployment",
		`!Select [2, !Ref Names]`:         "? Fn::Select has arguments that it cannot use",
		`!If [Maybe, a, b]`:               "? condition Maybe cannot be decided before deployment",
		`"{{resolve:secretsmanager:db}}"`: "? the value comes from a secret",
	} {
		body := preamble + "Resources:\n  A: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: u, Parameters: {P: " + expression + " }}}"
		v := scan(t, parse(t, body), testContext).References[0].Parameters["P"]
		if v.Unknown != "" {
			v.Text += "? " + v.Unknown
		}
		if v.Text != want {
			t.Errorf("%s: got %q, want %q", expression, v.Text, want)
		}
	}
}

const (
	function    = "{Type: AWS::Lambda::Function, Properties: "
	samFunction = "{Type: AWS::Serverless::Function, Properties: "
)

// scanCases maps the inside of Resources to its listing.
var scanCases = map[string]string{
	"A: " + function + "{Code: {S3Bucket: b, S3Key: !Ref Env, S3ObjectVersion: v}}}":                           "A/Code code s3://b/prod?versionId=v",
	"A: " + function + "{Code: {ZipFile: x}}}":                                                                 "",
	"A: " + function + "{Code: {S3Bucket: !Ref B, S3Key: k}}}":                                                 "A/Code code ",
	"A: " + function + "{Code: !If [Dev, ./a, {S3Bucket: b, S3Key: k}]}}":                                      "A/Code/Fn::If/1 code ./a off; A/Code/Fn::If/2 code s3://b/k",
	"A: {Type: AWS::Glue::Job, Condition: Maybe, Properties: {Command: {ScriptLocation: a.py}}}":               "A/Command/ScriptLocation code a.py maybe",
	"A: {Type: AWS::Serverless::Application, Properties: {Location: {ApplicationId: x}}}":                      "",
	"A: {Type: AWS::Serverless::Application, Properties: {Location: c.yaml}}":                                  "A/Location nested c.yaml",
	"A: " + samFunction + "{}}\n  B: " + samFunction + "{InlineCode: x}}\nGlobals: {Function: {CodeUri: src}}": "A/CodeUri code src",
	"A: " + samFunction + "{CodeUri: {Key: k}}}\nGlobals: {Function: {CodeUri: {Bucket: b}}}":                  "A/CodeUri code s3://b/k",
	"Fn::ForEach::L: [N, !Ref Names, {'F${N}': " + function + "{Code: !Sub '${N}.zip'}}}]":                     "Fa/Code code a.zip fixed; Fb/Code code b.zip fixed",
	"Fn::ForEach::L: [N, [a.1], {'F&{N}': " + function + "{Code: x}}}]":                                        "Fa1/Code code x",
	"Fn::ForEach::L: [N, !Ref Open, {'F${N}': " + function + "{Code: x}}}]":                                    "F${N}/Code code x maybe",
	"Fn::Transform: {Name: AWS::Include, Parameters: {Location: s3://b/k}}":                                    "Fn::Transform include s3://b/k",
	"A: {P: !Sub '{{resolve:ssm:/${Env}}} {{resolve:ssm:/b}} {{resolve:ssm:/c:2}}'}":                           "A/P ssm /prod; A/P#2 ssm /b; A/P#3 ssm ",
	"A: {P: !FindInMap [M, prod, Image]}":                                                                      "A/P ssm /ami",
	"A: {P: !Select [0, [a, '{{resolve:ssm:/unused}}']]}":                                                      "",
	"A: {P: !Join ['', ['{{resolve:ssm:/', !Ref Env, '}}', '{{resolve:ssm:/b}}']]}":                            "A/P/Fn::Join/1/3 ssm /b; A/P ssm /prod fixed",
	"A: {P: '{{resolve:secretsmanager:arn:aws:secretsmanager:r:1:secret:db:SecretString:k}}'}":                 "A/P secretsmanager arn:aws:secretsmanager:r:1:secret:db fixed",
}

func TestScan(t *testing.T) {
	for resources, want := range scanCases {
		if got := listing(scan(t, parse(t, preamble+"Resources:\n  "+resources), testContext)); got != want {
			t.Errorf("%s:\n got %q\nwant %q", resources, got, want)
		}
	}
}

func TestNeedsSSM(t *testing.T) {
	parsed := parse(t, `
Parameters:
  Key: {Type: "AWS::SSM::Parameter::Value<String>", Default: /key}
  Flag: {Type: "AWS::SSM::Parameter::Value<String>", Default: /flag}
  Idle: {Type: "AWS::SSM::Parameter::Value<String>", Default: /idle}
Conditions: {Wanted: !Equals [!Ref Flag, x]}
Resources:
  A: {Type: AWS::Lambda::Function, Condition: Wanted, Properties: {Role: !Ref Idle, Code: {S3Bucket: b, S3Key: !Ref Key}}}`)
	if diff := cmp.Diff([]string{"/flag", "/key"}, scan(t, parsed, testContext).NeedsSSM); diff != "" {
		t.Error(diff)
	}
	s := scan(t, parsed, template.Context{SSM: map[string]template.Value{"/key": {Text: "k"}, "/flag": {Text: "x"}}})
	if s.NeedsSSM != nil || !strings.HasSuffix(listing(s), "A/Code code s3://b/k") {
		t.Errorf("got %s, needing %v", listing(s), s.NeedsSSM)
	}
}

func TestEdges(t *testing.T) {
	edges, err := parse(t, preamble+`
Globals: {Function: {Role: !Ref Xa, Layers: [!If [Prod, !Ref Live, !Ref Xb]]}}
Resources:
  Live: {DependsOn: [Xa, Gone]}
  Gone: {Condition: Dev, DependsOn: Live}
  Open2: {P: !If [Maybe, !GetAtt Live.Arn, !Sub ["${Xa} ${Xb.Arn} ${!Fn}", {Xa: x}]]}
  Fn: {Type: AWS::Serverless::Function, Properties: {Role: r, Layers: [!Ref Ya]}}
  Fn::ForEach::L: [N, !Ref Names, {"X${N}": {}, "Y${N}": {P: {Ref: !Sub "X${N}"}}}]
Outputs: {Live: {Value: !Ref Fn}}`).Edges(testContext)
	const want = "[{Fn Live} {Fn Ya} {Live Xa} {Open2 Live} {Open2 Xb} {Ya Xa} {Yb Xb}]"
	if got := fmt.Sprint(edges); err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestScanLimits(t *testing.T) {
	loops, text := "{}", "x"
	for i := range 12 {
		loops = fmt.Sprintf("{Fn::ForEach::L: [V%d, [0,1,2,3,4,5,6,7,8,9], %s]}", i, loops)
		text = fmt.Sprintf("!Sub ['%s', {V: %s }]", strings.Repeat("${V}", 20), text)
	}
	for body, want := range map[string]string{
		"Resources: " + loops: "expand past",
		"Resources: {A: " + function + "{Code: " + text + "}}}":                                                        "expand past",
		"Conditions: {A: !Not [!Condition B], B: !Condition A}\nResources: {R: {Condition: A}}":                        "depends on itself",
		"Mappings: {M: {a: {b: !FindInMap [M, a, b]}}}\nResources: {A: " + function + "{Code: !FindInMap [M, a, b]}}}": "levels deep",
	} {
		if _, err := parse(t, body).Scan(testContext); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", body, err, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	for resources := range scanCases {
		f.Add(preamble + "Resources:\n  " + resources)
	}
	f.Fuzz(func(t *testing.T, body string) {
		parsed, err := template.Parse([]byte(body))
		if err != nil {
			return
		}
		s, err := parsed.Scan(testContext)
		if _, edgesErr := parsed.Edges(testContext); (err == nil) != (edgesErr == nil) {
			t.Fatalf("Scan: %v, but Edges: %v", err, edgesErr)
		}
		if parsed.Summary().Plain && len(s.References)+len(s.Exports)+len(s.Imports) > 0 {
			t.Fatalf("a plain template has %+v", s)
		}
		seen := map[string]bool{}
		for _, r := range s.References {
			if seen[r.ID] || (r.Location == "") == (r.Reason == "") {
				t.Fatalf("repeated, or not one of location and reason: %+v", r)
			}
			seen[r.ID] = true
			if r.Kind == template.KindInclude {
				if fragment, err := parsed.Include(testContext, r.ID, []byte(body)); err == nil {
					_, _ = fragment.Scan(testContext) // must not panic
				}
			}
		}
	})
}

func FuzzCompare(f *testing.F) {
	for resources := range scanCases {
		f.Add(preamble + "Resources:\n  " + resources)
	}
	f.Fuzz(func(t *testing.T, body string) {
		parsed, err := template.Parse([]byte(body))
		if err != nil {
			return
		}
		for _, d := range template.Compare(parsed, parsed, nil).Resources() {
			if d.Touched {
				t.Fatalf("it differs from itself: %+v", d)
			}
		}
	})
}
