//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// validToken is CloudFormation's rule for a ClientRequestToken, which moto does not enforce.
var validToken = regexp.MustCompile(`^[a-zA-Z0-9][-a-zA-Z0-9]{0,127}$`)

// queueTemplate is at least size bytes long.
func queueTemplate(queue string, size int) string {
	var b strings.Builder
	fmt.Fprintf(&b, `AWSTemplateFormatVersion: "2010-09-09"
Description: A queue
Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: %s
Metadata:
  Padding:
    - start
`, queue)
	for b.Len() < size {
		fmt.Fprintf(&b, "    - %s\n", strings.Repeat("x", 1000))
	}
	return b.String()
}

// revised gives a YAML template new bytes.
func revised(template string) string {
	return "# revised\n" + template
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func TestOnlyNewBytesUpdate(t *testing.T) {
	for _, c := range []struct {
		name, corpus string
		// until cuts off the end of a corpus template, where moto cannot run it.
		until string
		size  int
		flags []string
	}{
		{name: "small"},
		{name: "400 KB and no artifact bucket", size: 400 << 10},
		{
			name:   "stackup",
			corpus: "realestate-com-au__stackup/examples/template.yml",
			until:  "\nOutputs:", // with them, DescribeStacks answers 500
		},
		{
			name:   "datadog",
			corpus: "DataDog__cloudformation-template/aws_quickstart/datadog_integration_permissions.yaml",
			until:  "\n  DatadogAttachIntegrationPermissionsFunctionTrigger:", // a custom resource needs Docker
			// moto reads a default of false back as "False", which looks like someone's choice to keep.
			flags: []string{
				"--capabilities", "CAPABILITY_NAMED_IAM",
				"-p", "ResourceCollectionPermissions=false", "-p", "ManageBasePermissions=true", "-p", "FailOnInstrumentationError=false",
			},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			a := queueTemplate(w.name("queue"), c.size)
			if c.corpus != "" {
				a = w.corpus(c.corpus)
			}
			if c.until != "" {
				a, _, _ = strings.Cut(a, c.until)
			}
			followOverwrites(w, a, revised(a), c.flags)
		})
	}
}

// followOverwrites uploads A, A, B, B, A and B to one key, and deploys after each.
func followOverwrites(w *world, a, b string, flags []string) {
	name, tokens := w.name("app"), map[string]bool{}
	for i, step := range []struct {
		template string
		writes   []string
	}{
		{a, []string{"CreateStack"}},
		{a, nil},
		{b, []string{"UpdateStack"}},
		{b, nil},
		{a, []string{"UpdateStack"}},
		{b, []string{"UpdateStack"}},
	} {
		url := w.upload("latest.yaml", step.template)
		got := w.run(append([]string{"deploy", name, url, "--json"}, flags...)...)
		for _, c := range w.wantWrites(got, step.writes...) {
			if c.Stack != name || !validToken.MatchString(c.Token) || tokens[c.Token] {
				w.t.Errorf("step %d: %s of %q with token %q, want %q and a valid token not among %v", i, c.Action, c.Stack, c.Token, name, tokens)
			}
			tokens[c.Token] = true
			if c.Action == "UpdateStack" {
				w.wantReason(got, url, "sha256:"+sum(step.template))
			}
		}
		w.wantTemplate(name, step.template)
	}
}

func TestProcessesStartedTogetherUpdateOnce(t *testing.T) {
	w := newWorld(t)
	name, template := w.name("app"), queueTemplate(w.name("queue"), 0)
	w.write("restack.hcl", fmt.Sprintf("stack %q {\n  template = %q\n}\n", name, w.upload("latest.yaml", template)))
	w.run("apply")

	w.upload("latest.yaml", revised(template))
	var all []*process
	for range 8 {
		all = append(all, w.start("apply"))
	}
	for _, p := range all {
		if code := p.wait(); code != 0 {
			t.Errorf("exit code %d", code)
		}
	}
	if n := len(w.proxy.calls().only("UpdateStack")); n != 1 {
		t.Errorf("%d updates, want 1", n)
	}
	w.wantTemplate(name, revised(template))
}
