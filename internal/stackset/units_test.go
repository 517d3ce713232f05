package stackset_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

const parentUnit, childUnit = "ou-test-parent00", "ou-test-child000"

func inUnit(w *passtest.World, unit string, more ...string) {
	w.AWS.SetOrganizationalUnit(parentUnit, a, b)
	w.AWS.SetOrganizationalUnit(childUnit, b)
	configure(w, append(more, list("organizational_units", unit), list("regions", east))...)
}

func TestForceBringsBackOneInstanceOfAUnit(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		inUnit(w, parentUnit)
		w.Put("app.yaml", topic(1))
		w.Apply().Want(app, converged, "create")
		_, err := outsider(w).DeleteStackInstances(w.Context(), &cloudformation.DeleteStackInstancesInput{
			StackSetName: new("app"), Regions: []string{east}, RetainStacks: new(false),
			DeploymentTargets: &types.DeploymentTargets{OrganizationalUnitIds: []string{parentUnit}, Accounts: []string{b}, AccountFilterType: types.AccountFilterTypeIntersection},
		})
		w.Must(err)
		w.AWS.Wait()
		w.Force().Want(app, converged, "update")
		wantDeployed(w, 1, inEast(a, b)...)
	})
}

func TestUnitThatIsListedAgainGetsAllItsInstances(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		inUnit(w, parentUnit)
		w.Put("app.yaml", topic(1))
		w.Apply().Want(app, converged, "create")
		inUnit(w, childUnit)
		prune(w, false).Want(app, converged, "update")
		wantDeployed(w, 1, inEast(b)...)
		inUnit(w, parentUnit, list("hold", "all"))
		w.Apply().Want(app, reconcile.Held, "update", parentUnit)
		w.Approve(app)
		w.Apply().Want(app, converged, "update")
		wantDeployed(w, 1, inEast(a, b)...)
	})
}

func TestMacroInAServiceManagedSetNeedsARoleOfItsOwn(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		const role = "Resources: {Role: {Type: AWS::IAM::Role}}\n"
		expand, template := list("capabilities", "AUTO_EXPAND"), `execution_role_template = file("role.yaml")`
		w.Write("role.yaml", strings.ReplaceAll(role, "\n", "\r\n"))
		w.Put("app.yaml", "Transform: AWS::LanguageExtensions\n"+topic(1))
		inUnit(w, parentUnit, expand)
		w.Apply().Want(app, failed, "create", "custom execution role")
		inUnit(w, parentUnit, expand, template)
		if _, err := w.Try(w.Context(), (*reconcile.Engine).Plan, reconcile.Pass{}); err == nil || !strings.Contains(err.Error(), "execution_role_name") {
			w.Fatalf("a role with no name gives %v", err)
		}
		inUnit(w, parentUnit, expand, template, `execution_role_name = "stacksets-exec-custom-app"`)
		w.Apply().Want(app, converged, "create")
		if got := truth(w).RoleTemplate; got != role {
			w.Errorf("the role's template is %q", got)
		}
	})
}

func TestFailingRegionOfAUnitCanBeDropped(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		inUnit(w, parentUnit)
		w.Put("app.yaml", topic(1))
		w.Apply().Want(app, converged, "create")
		w.AWS.FailInstance(a, west, 1)
		configure(w, list("organizational_units", parentUnit), list("regions", east, west))
		w.Apply().Want(app, reconcile.Failed, "update")
		inUnit(w, parentUnit)
		prune(w, true).Want(app, converged, "update")
		w.Writes("DeleteStackInstances", "UpdateStackSet", "CreateStackInstances")
	})
}

func TestPruneSparesAnInoperableInstanceThatMayBeListed(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		inUnit(w, parentUnit)
		w.Put("app.yaml", topic(1))
		w.Apply().Want(app, converged, "create")
		w.Must(w.AWS.ForceInstanceStatus("app", b, east, "INOPERABLE"))
		inUnit(w, childUnit)
		prune(w, false).Want(app, reconcile.Failed, "update", "INOPERABLE")
		for _, i := range truth(w).Instances {
			if i.Account == b && i.Status == "INOPERABLE" {
				return
			}
		}
		w.Error("b, which is under the listed unit, was deleted with its stack")
	})
}

func TestPruneSendsNoDiscardedTemplateToANewUnit(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		const other = "ou-test-other000"
		inUnit(w, parentUnit)
		w.AWS.SetOrganizationalUnit(other, c)
		w.Put("app.yaml", topic(1))
		w.Apply().Want(app, converged, "create")
		w.Put("app.yaml", topic(2))
		w.AWS.FailInstance(a, east, 1)
		w.Apply().Want(app, failed, "update")
		w.Put("app.yaml", topic(3))
		inUnit(w, other)
		w.AWS.SetHooks(func(call awsfake.Call) error {
			if call.Action == "CreateStackInstances" && truth(w).Template == topic(2) {
				w.Error("the new unit gets the edition that failed, which the config no longer names")
			}
			return nil
		}, nil)
		prune(w, false).Want(app, converged, "update")
	})
}
