//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// The default is what a careless update would put in the key's place.
const apiKeyParameter = `Parameters:
  ApiKey:
    Type: String
    NoEcho: true
    Default: unset
`

func TestAdoptionKeepsNoEchoParameter(t *testing.T) {
	const key = "not-a-real-api-key"
	w := newWorld(t)
	name, template := w.name("app"), queueTemplate(w.name("queue"), 0)+apiKeyParameter
	_, err := w.cfn.CreateStack(t.Context(), &cloudformation.CreateStackInput{
		StackName:    &name,
		TemplateBody: &template,
		Parameters:   []types.Parameter{{ParameterKey: aws.String("ApiKey"), ParameterValue: aws.String(key)}},
	})
	w.check(err)

	// The second update shows that the key is still kept once there is a record.
	for range 2 {
		template = revised(template)
		got := w.run("deploy", name, w.upload("vendor/api.yaml", template))
		form := w.wantWrites(got, "UpdateStack")[0].Form
		const member = "Parameters.member.1."
		if form.Get(member+"ParameterKey") != "ApiKey" || form.Get(member+"UsePreviousValue") != "true" || form.Has(member+"ParameterValue") {
			t.Errorf("sent %v, want ApiKey with UsePreviousValue alone", form)
		}
		w.wantTemplate(name, template)
		// Unlike AWS, moto does not mask the value.
		if p := w.stack(name).Parameters; len(p) != 1 || aws.ToString(p[0].ParameterValue) != key {
			t.Errorf("the stack no longer has the key as its one parameter")
		}
		if history := w.run("history", "stack."+name, "--json"); strings.Contains(fmt.Sprint(got, history), key) {
			t.Error("the key was printed or sent")
		}
	}
}
