package importer_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

const (
	one, two = "011111111111", "222222222222"
	unit     = "ou-ab12-cd34ef56"
)

func makeSet(w *passtest.World, in cloudformation.CreateStackSetInput, adds ...cloudformation.CreateStackInstancesInput) {
	w.Helper()
	w.AWS.SetOrganizationalUnit(unit, one, two)
	in.StackSetName, in.TemplateBody = new("base"), new("Parameters:\n  Size: {Type: String}\n  Key: {Type: String, NoEcho: true}\n"+topic)
	in.Parameters = []types.Parameter{{ParameterKey: new("Size"), ParameterValue: new("007")}, {ParameterKey: new("Key"), ParameterValue: new("hunter2")}}
	_, err := client(w).CreateStackSet(w.Context(), &in)
	w.Must(err)
	for _, add := range adds {
		add.StackSetName, add.CallAs = in.StackSetName, in.CallAs
		_, err := client(w).CreateStackInstances(w.Context(), &add)
		w.Must(err)
		w.AWS.Wait()
	}
}

func TestSetKeepsItsInstances(t *testing.T) {
	type adds = []cloudformation.CreateStackInstancesInput
	regions := []string{"us-east-1", "eu-west-1"}
	managed := cloudformation.CreateStackSetInput{PermissionModel: "SERVICE_MANAGED", AutoDeployment: &types.AutoDeployment{Enabled: new(false)}}
	delegated := managed
	delegated.CallAs = "DELEGATED_ADMIN"
	toUnit := adds{{DeploymentTargets: &types.DeploymentTargets{OrganizationalUnitIds: []string{unit}}, Regions: regions}}
	for name, c := range map[string]struct {
		set  cloudformation.CreateStackSetInput
		adds adds
		want []string
	}{
		"self-managed": {
			cloudformation.CreateStackSetInput{AdministrationRoleARN: new("arn:aws:iam::123456789012:role/admin"), ExecutionRoleName: new("run"), Capabilities: []types.Capability{"CAPABILITY_IAM"}},
			adds{{Accounts: []string{two, one}, Regions: regions}},
			[]string{`accounts = ["` + one + `", "` + two + `"]`, `regions = ["eu-west-1", "us-east-1"]`, `role/admin"`, `execution_role_name = "run"`, "CAPABILITY_IAM", "!call_as"},
		},
		"service-managed":        {managed, toUnit, []string{`organizational_units = ["` + unit + `"]`, "auto_deployment = false", "!accounts", "!role"}},
		"delegated":              {delegated, toUnit, []string{`call_as = "DELEGATED_ADMIN"`}},
		"empty":                  {want: []string{"accounts = []"}},
		"empty, service-managed": {set: managed, want: []string{"organizational_units = []"}},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				makeSet(w, c.set, c.adds...)
				seed(w, "base", topic)
				wantText(w, imported(w, "base").Config, append(c.want, `stack "base"`, `stack_set "base"`, "base.set.yaml", `Size = "007"`, "!Key =")...)
				for _, r := range w.Pass((*reconcile.Engine).Apply, reconcile.Pass{Prune: func([]reconcile.Result) error { return nil }}).All {
					if r.Status != reconcile.Converged {
						w.Errorf("%s is %s: %v %v", r.Address, r.Status, r.Notes, r.Err)
					}
				}
				if slices.ContainsFunc(w.AWS.Calls(), func(c awsfake.Call) bool { return c.IsWrite() && strings.HasSuffix(c.Action, "Instances") }) {
					w.Error("the first apply wrote to instances")
				}
			})
		})
	}
}

func TestSetWithAGapIsCommentedOut(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		makeSet(w, cloudformation.CreateStackSetInput{},
			cloudformation.CreateStackInstancesInput{Accounts: []string{one, two}, Regions: []string{"us-east-1"}},
			cloudformation.CreateStackInstancesInput{Accounts: []string{one}, Regions: []string{"eu-west-1"}})
		seed(w, "app", topic)
		w.Must(w.AWS.ForceInstanceStatus("base", one, "us-east-1", "OUTDATED"))
		r := imported(w, "*")
		wantText(w, r.Config+warnings(r), `# stack_set "base"`, "would add instances in "+two+"/eu-west-1", "outdated or inoperable: "+one+"/us-east-1")
		if results := w.Plan().All; len(results) != 1 || len(r.Imported) != 1 {
			w.Errorf("the config has %+v", results)
		}

		deny(w, "ListStackInstances")
		wantText(w, strings.Join(imported(w, "*").SkippedByReason(), ""), "base: a stack set that may not be read")
	})
}
