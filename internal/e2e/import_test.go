//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const importedKey = "not-a-real-imported-key"

func handMadeQueue(name string) string {
	return fmt.Sprintf(`# made by hand
Parameters:
  Build: {Type: String}
Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties: {QueueName: %s, VisibilityTimeout: 31}
Outputs:
  Build: {Value: !Ref Build}
`, name)
}

// makeEstate creates 20 stacks with plain API calls, and returns their templates by name.
func (w *world) makeEstate(prefix string) map[string]string {
	templates := map[string]string{}
	create := func(name, template string, parameters ...types.Parameter) {
		templates[name] = template
		_, err := w.cfn.CreateStack(w.t.Context(), &cloudformation.CreateStackInput{
			StackName: &name, TemplateBody: &template, Parameters: parameters,
			Tags: []types.Tag{{Key: new("cost centre"), Value: new("${42}")}}, Capabilities: []types.Capability{types.CapabilityCapabilityIam},
		})
		w.check(err)
	}
	w.upload("child.yaml", queueTemplate(prefix+"child", 0))
	w.upload("fn.zip", w.zipOf("one"))
	// S3 keeps whole seconds, so content from the second of a create may be newer than the stack.
	uploaded := time.Now().Unix()
	eventually(func() bool { return time.Now().Unix() > uploaded })
	create(prefix+"nested", "Resources:\n"+w.nesting("child.yaml"))
	create(prefix+"zip", fmt.Sprintf(`Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: {Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]}
  Fn:
    Type: AWS::Lambda::Function
    Properties: {FunctionName: %szip, Runtime: python3.12, Handler: index.main, Role: !GetAtt Role.Arn, Code: {S3Bucket: %s, S3Key: fn.zip}}
`, prefix, w.bucket))
	create(prefix+"secret", queueTemplate(prefix+"secret", 0)+apiKeyParameter, types.Parameter{ParameterKey: new("ApiKey"), ParameterValue: new(importedKey)})
	for i := range 17 {
		name := fmt.Sprint(prefix, i)
		create(name, handMadeQueue(name), types.Parameter{ParameterKey: new("Build"), ParameterValue: new("007")})
	}
	return templates
}

func TestImportAdoptUpdateAndRollBack(t *testing.T) {
	w := newWorld(t)
	prefix := w.name("estate") + "-"
	templates := w.makeEstate(prefix)

	imported := w.run("import", prefix+"*")
	w.wantWrites(imported)
	if strings.Contains(imported.stdout+imported.stderr, importedKey) {
		t.Fatal("the NoEcho value was printed")
	}
	var again struct {
		Config   string
		Imported []struct{ Name, Template string }
	}
	w.check(json.Unmarshal([]byte(w.run("import", prefix+"*", "--json").stdout), &again))
	if again.Config != imported.stdout || len(again.Imported) != len(templates) {
		t.Fatalf("a second import gave %d stacks and this config:\n%s", len(again.Imported), again.Config)
	}
	paths := map[string]string{}
	for _, s := range again.Imported {
		saved, err := os.ReadFile(filepath.Join(w.dir, s.Template))
		if paths[s.Name] = s.Template; err != nil || string(saved) != templates[s.Name] {
			t.Fatalf("%s holds %q: %v", s.Template, saved, err)
		}
	}
	w.write("restack.hcl", imported.stdout)
	w.run("validate")

	// Not even a change set is made.
	for range 2 {
		if writes := w.run("apply").calls.where(func(c call) bool { return !readAction.MatchString(c.Action) }); len(writes) > 0 {
			t.Fatalf("apply called %v", writes.actions())
		}
	}

	name := prefix + "7"
	wantLive := func(template, timeout string) {
		t.Helper()
		w.wantTemplate(name, template)
		if got, p := w.queueAttribute(name, sqstypes.QueueAttributeNameVisibilityTimeout), w.stack(name).Parameters; got != timeout || *p[0].ParameterValue != "007" {
			t.Fatalf("the timeout is %s, want %s; the parameter is %s", got, timeout, *p[0].ParameterValue)
		}
	}
	next := strings.Replace(templates[name], "VisibilityTimeout: 31", "VisibilityTimeout: 32", 1)
	w.write(paths[name], next)
	w.wantWrites(w.run("apply"), "UpdateStack")
	wantLive(next, "32")

	away := t.TempDir()
	for _, file := range []string{"restack.hcl", "templates"} {
		w.check(os.Rename(filepath.Join(w.dir, file), filepath.Join(away, file)))
	}
	w.wantWrites(w.run("rollback", "stack."+name), "UpdateStack")
	wantLive(templates[name], "31")
}

func TestImportedSetIsAdopted(t *testing.T) {
	w := newWorld(t)
	name := w.name("imported-fleet")
	_, err := w.cfn.CreateStackSet(t.Context(), &cloudformation.CreateStackSetInput{StackSetName: &name, TemplateBody: new(queueTemplate(name, 0))})
	w.check(err)
	_, err = w.cfn.CreateStackInstances(t.Context(), &cloudformation.CreateStackInstancesInput{
		StackSetName: &name, Accounts: []string{"111111111111", "222222222222"}, Regions: []string{"us-east-1", "eu-west-1"},
	})
	w.check(err)
	w.write("restack.hcl", w.run("import", name).stdout)
	w.run("validate")
	if got := w.run("apply"); len(got.calls.writes()) > 0 || !strings.Contains(got.stdout, "stack_set."+name) {
		t.Errorf("apply printed %s", got.stdout)
	}
}
