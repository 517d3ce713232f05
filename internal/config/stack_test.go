package config

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

type texts = map[string]reconcile.Text

func TestValues(t *testing.T) {
	for expr, want := range map[string]string{
		`false`: "false", `0`: "0", `""`: "", `[]`: "", `1.5`: "1.5", `-3`: "-3", `["a", 1, null, true]`: "a,1,true",
		`123456789012345678901234567890`:                "123456789012345678901234567890",
		`format("%v %03d", 123456789012, 7)`:            "123456789012 007",
		`jsonencode({ b = 1000000 * 1000000, a = [] })`: `{"a":[],"b":1000000000000}`,
		`coalesce("", null, "x")`:                       "x", `replace("a1", "/[0-9]/", "-")`: "a-", `length("né")`: "2", `range(3, 0)`: "3,2,1",
		`base64decode(base64encode("x"))`: "x", `filesha256("f") == sha256(file("f"))`: "true", `templatefile("f", { n = 1 })`: "n=1",
		`[index(["a", "b"], "b"), sum([1, 2]), one([4]), alltrue([]), anytrue([])]`: "1,3,4,true,false",
		`{ for x in ["a", "b"] : "k" => x... }.k`:                                   "a,b", `[for x in [{ a = [{ b = 1 }] }, { a = [{ b = 2 }] }][*].a[*].b : x[0]]`: "1,2",
		"<<E\r\nx\r\nE\r\n": "x\n",
	} {
		t.Run(expr, func(t *testing.T) {
			c := load(t, stackBlock("a", "parameters = {\nAbsent = null\nP = "+expr+"\n}"), "f", "n=${n}")
			if diff := cmp.Diff(texts{"P": {Value: want}}, c.Stacks()[0].Parameters); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSpec(t *testing.T) {
	c := load(t, `defaults {
  tags            = { Team = "x", Dropped = "x" }
  artifact_bucket = "a-{account}"
}
`+stackBlock("a", `parameters_file = ["1.json", "2.json"]`, `parameters = { B = "config" }`, `tags = { Dropped = null, Env = "dev" }`,
		`capabilities = ["named_iam", "CAPABILITY_IAM", "IAM"]`, `triggers = [1, "a"]`, `timeouts = { update = "1h" }`,
		`termination_protection = false`, `disable_rollback = true`, `artifact_bucket = null`, `stack_policy = "policy.json"`),
		"1.json", `{"Parameters": {"A": "old", "B": "file"}, "Tags": {"Env": "file", "File": "x"}}`,
		"2.json", `[{"ParameterKey": "K", "UsePreviousValue": true}, {"ParameterKey": "B", "UsePreviousValue": true}]`,
		"policy.json", "\ufeff{ \"Statement\": [] }")
	write(t, "1.json", `{"Parameters": {"A": "new", "B": "file"}, "Tags": {"Env": "file", "File": "x"}}`)
	want := stack.Spec{Templated: resource.Templated{
		Name: "a", Origin: "restack.hcl:5",
		Content:    bundle.Spec{Template: trigger.Location{Scheme: trigger.File, Path: filepath.Join(c.Dir, "t.yaml")}, ArtifactBucket: "a-{account}", IgnoreFrom: c.Dir},
		Parameters: texts{"A": {Value: "new"}, "B": {Value: "config"}}, Keep: []string{"K"},
		Tags:         texts{"Team": {Value: "x"}, "Env": {Value: "dev"}, "File": {Value: "x"}},
		Capabilities: []string{"CAPABILITY_IAM", "CAPABILITY_NAMED_IAM"}, Triggers: texts{"": {Value: `[1,"a"]`}},
		Timeouts: resource.Timeouts{Update: time.Hour},
	}, Protection: new(false), DisableRollback: true, Policy: reconcile.Text{Value: `{"Statement":[]}`}}
	for _, name := range []string{".restack/state.db", ".restack/state.db.locks", ".restack/state.key", "1.json", "2.json", "restack.hcl"} {
		want.Content.Exclude = append(want.Content.Exclude, filepath.Join(c.Dir, name))
	}
	if diff := cmp.Diff(want, mustResolve(t, last(c), nil), ownFields); diff != "" {
		t.Error(diff)
	}
	if got := c.Nodes(Env{})[0].Locations; len(got) != 4 || !slices.Contains(got, filepath.Join(c.Dir, "policy.json")) {
		t.Errorf("locations %q", got)
	}
	write(t, "2.json", "[{")
	wantError(t, c.Validate(), "restack.hcl:7", "2.json")
}

func TestOutputs(t *testing.T) {
	in := last(load(t, stackBlock("b")+stackBlock("a", `parameters = { P = "x${stack.b.outputs.Arn}", Q = 1 }`)))
	for _, offer := range []reconcile.Offer{{Unknown: true}, {Unknown: true, Declared: []string{"Arn"}}} {
		spec := mustResolve(t, in, reconcile.Upstream{"stack.b": offer})
		if !spec.Partial || !cmp.Equal(spec.Parameters, texts{"P": {Unknown: true}, "Q": {Value: "1"}}) {
			t.Errorf("%v gave %v", offer, spec)
		}
	}
	for _, offer := range []reconcile.Offer{{Unknown: true, Declared: []string{"Url", "ARN"}}, outputs("Url", "", "ARN", "")} {
		_, err := resolve(in, reconcile.Upstream{"stack.b": offer})
		wantError(t, err, `restack.hcl:7: stack.b has no output "Arn"`, "There are: ARN, Url")
	}
}

func TestSource(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.Header.Get("Token")) }))
	defer server.Close()
	c := load(t, secretVariable+stackBlock("b")+`source "s" {
  url     = "`+server.URL+`/t.yaml?key=${var.s}"
  headers = { Token = stack.b.outputs.T }
}
stack "a" {
  template   = source.s.url
  parameters = { Size = source.s.size + 1 }
}`)
	nodes := c.Nodes(Env{Reader: trigger.NewReader(trigger.Options{})})
	up := reconcile.Upstream{"stack.b": {Unknown: true}}
	if reading, err := nodes[1].Read(t.Context(), up, false); err != nil || !reading.Unknown {
		t.Fatalf("%v, %v", reading, err)
	}
	up["stack.b"] = outputs("T", "abc")
	reading, err := nodes[1].Read(t.Context(), up, false)
	if err != nil || reading.Contents[0].Location != server.URL+"/t.yaml" {
		t.Fatalf("%v, %v", reading, err)
	}
	up["source.s"] = reading.Offer
	spec := mustResolve(t, last(c), up)
	if spec.Content.Headers["Token"] != "abc" || spec.Parameters["Size"].Value != "4" || len(nodes[2].DependsOn) != 2 || spec.Secrets == nil {
		t.Errorf("%v, %v", spec, nodes[2].DependsOn)
	}
}

func TestLocate(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `<GetCallerIdentityResponse><GetCallerIdentityResult><Account>111111111111</Account>`+
			`<Arn>arn:aws:iam::111111111111:user/u</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>`)
	}))
	defer sts.Close()
	base := aws.Config{Region: "us-east-1", BaseEndpoint: &sts.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	nodes := load(t, stackBlock("a", `region = "eu-west-1"`)+stackBlock("b", "account = 222222222222")).
		Nodes(Env{Pool: awsclient.NewPool(awsclient.Options{Base: &base})})
	if key, err := nodes[0].Locate(t.Context()); err != nil || key.String() != "stack/111111111111/eu-west-1/a" {
		t.Errorf("%v, %v", key, err)
	}
	_, err := nodes[1].Locate(t.Context())
	wantError(t, err, "restack.hcl:7", "222222222222", "111111111111")
}

func TestDeployEqualsItsBlock(t *testing.T) {
	want := load(t, stackBlock("a", `parameters = { P = "1.10=", Q = "" }`, `triggers = { v = 2 }`, `capabilities = ["IAM", "AUTO_EXPAND"]`)).Stacks()[0].Spec
	want.Origin, want.Content.IgnoreFrom = "", "/"
	d := Deploy{Name: "a", Template: "t.yaml", Parameters: []string{"P=1.10=", "Q="}, Triggers: []string{"v=2"}, Capabilities: []string{"IAM,AUTO_EXPAND"}}
	in, err := d.instance()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, mustResolve(t, in, nil), ownFields); diff != "" {
		t.Error(diff)
	}
	if n, err := d.Node(Env{}); err != nil || !n.Standalone || n.Address != "stack.a" || len(n.Locations) != 1 {
		t.Errorf("%v, %v", n, err)
	}
	_, err = Deploy{Name: "a_b", Template: "t.yaml", Parameters: []string{canary}, ParametersFile: "missing", RoleARN: "x"}.Node(Env{})
	if wantError(t, err, "cannot be named", "KEY=VALUE", "--parameters-file", "--role-arn"); leaks(err) {
		t.Error(err)
	}
}

// ownFields leaves out what only observing sets.
var ownFields = cmpopts.IgnoreUnexported(resource.Templated{})
