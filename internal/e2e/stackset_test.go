//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
)

func TestStackSetFollowsItsTemplate(t *testing.T) {
	w := newWorld(t)
	name, template := w.name("fleet"), queueTemplate(w.name("queue"), 0)
	w.write("restack.hcl", fmt.Sprintf(`stack_set %q {
  template = %q
  accounts = ["111111111111", "222222222222"]
  regions  = ["us-east-1", "eu-west-1"]
}`, name, w.upload("fleet.yaml", template)))
	w.wantWrites(w.run("apply"), "CreateStackSet", "CreateStackInstances")
	w.wantWrites(w.run("apply"))

	w.upload("fleet.yaml", revised(template))
	if token := w.wantWrites(w.run("apply"), "UpdateStackSet")[0].Token; !strings.HasPrefix(token, "restack-") {
		t.Errorf("the OperationId is %q", token)
	}
	out, err := w.cfn.DescribeStackSet(t.Context(), &cloudformation.DescribeStackSetInput{StackSetName: &name})
	w.check(err)
	if got := aws.ToString(out.StackSet.TemplateBody); strings.TrimSpace(got) != strings.TrimSpace(revised(template)) {
		t.Errorf("the set has the template:\n%s", got)
	}
	w.wantWrites(w.run("apply"))
	w.wantWrites(w.run("destroy", "--yes"), "DeleteStackInstances", "DeleteStackSet")
}
