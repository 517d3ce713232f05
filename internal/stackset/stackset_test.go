package stackset_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func TestFollowsItsTemplate(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		w.Put("app.yaml", topic(2))
		digest := w.Apply().Want(app, converged, "update", "s3://src/app.yaml").Digest
		w.Writes("UpdateStackSet")
		if id := truth(w).Operations[1].ID; !strings.HasPrefix(id, "restack-"+digest[7:23]) {
			w.Errorf("the operation is %s, for %s", id, digest)
		}
		wantDeployed(w, 2, inEast(a, b)...)
		if calls := w.AWS.Calls(); len(calls) > 5 {
			w.Errorf("an idle pass made the calls %+v", calls)
		}
		w.Destroy().Want(app, converged, "delete")
		w.Writes("DeleteStackInstances", "DeleteStackSet")
	})
}

func TestGrowthAndPrune(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		configure(w, list("accounts", a, c), list("regions", east, west))
		w.Apply().Want(app, converged, "update", "missing instances", "--prune: "+b+"/"+east)
		w.Writes("CreateStackInstances", "CreateStackInstances")
		wantDeployed(w, 1, a+"/"+west, a+"/"+east, b+"/"+east, c+"/"+west, c+"/"+east)
		prune(w, false).Want(app, converged, "update", "instances to remove: "+b)
		w.Writes("DeleteStackInstances")
		wantDeployed(w, 1, a+"/"+west, a+"/"+east, c+"/"+west, c+"/"+east)
	})
}

func TestFailureWithinTolerance(t *testing.T) {
	for _, edition := range []int{1, 2} {
		scenario(t, twoAccounts+"\nfailure_tolerance_count = 1", func(w *passtest.World) {
			w.AWS.FailInstance(a, east, 1)
			w.Put("app.yaml", topic(2))
			w.Apply().Want(app, failed, "update", "within the tolerance", a+"/"+east+" FAILED: Simulated failure")
			w.Apply().Want(app, failed, "update", "tried again after")
			w.Writes()
			time.Sleep(6 * time.Minute)
			w.Put("app.yaml", topic(edition))
			w.Apply().Want(app, converged, "update")
			wantDeployed(w, edition, inEast(a, b)...)
		})
	}
}

func TestFailingAccountCanBeDropped(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		w.AWS.FailInstance(a, east, 1)
		w.Put("app.yaml", topic(2))
		w.Apply().Want(app, failed, "update", b+"/"+east+" CANCELLED")
		configure(w, list("accounts", b), list("regions", east))
		prune(w, true).Want(app, converged, "update")
		w.Writes("DeleteStackInstances", "UpdateStackSet")
		wantDeployed(w, 2, inEast(b)...)
	})
}

func TestOutdatedAndInoperable(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		w.Must(w.AWS.ForceInstanceStatus("app", b, east, "OUTDATED"))
		w.Apply().Want(app, converged, "update", "outdated instances: "+b)
		w.Writes("UpdateStackInstances")
		w.Must(w.AWS.ForceInstanceStatus("app", a, east, "INOPERABLE"))
		w.Put("app.yaml", topic(2))
		w.Apply().Want(app, failed, "update", "INOPERABLE", "--accounts "+a, "--retain-stacks")
		w.Writes("UpdateStackSet")
		w.Apply().Want(app, failed, "update", "INOPERABLE")
		w.Writes()
	})
}

func TestOutsideChanges(t *testing.T) {
	scenario(t, twoAccounts+"\nhold = []", func(w *passtest.World) {
		_, err := outsider(w).UpdateStackSet(w.Context(), &cloudformation.UpdateStackSetInput{
			StackSetName: new("app"), TemplateBody: new(topic(9)), Tags: []types.Tag{{Key: new("team"), Value: new("red")}},
			AdministrationRoleARN: new("arn:aws:iam::123456789012:role/theirs"),
			Parameters:            []types.Parameter{{ParameterKey: new("Key"), ParameterValue: new("theirs")}},
		})
		w.Must(err)
		// Their operation is still running.
		w.Apply().Want(app, converged, "update", "template (changed outside restack)")
		w.Writes("UpdateStackSet")
		if set := truth(w); set.Parameters["Key"] != "theirs" || set.Tags["team"] != "red" {
			w.Errorf("the set has %v and %v", set.Parameters, set.Tags)
		}
		wantDeployed(w, 1, inEast(a, b)...)
		_, err = outsider(w).DeleteStackInstances(w.Context(), &cloudformation.DeleteStackInstancesInput{
			StackSetName: new("app"), Accounts: []string{a, b}, Regions: []string{east}, RetainStacks: new(false),
		})
		w.Must(err)
		w.AWS.Wait()
		_, err = outsider(w).DeleteStackSet(w.Context(), &cloudformation.DeleteStackSetInput{StackSetName: new("app")})
		w.Must(err)
		w.Apply().Want(app, converged, "create", "deleted outside restack")
		wantDeployed(w, 1, inEast(a, b)...)
	})
}

func TestAdoption(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		w.LoseState()
		w.Apply().Want(app, converged, "none")
		w.Writes()
		// The set keeps a template that failed, so the success before it proves nothing.
		w.AWS.FailInstance(a, east, 1)
		w.Put("app.yaml", topic(2))
		w.Apply().Want(app, failed, "update")
		w.LoseState()
		w.Put("app.yaml", topic(1))
		w.Apply().Want(app, converged, "update")
		wantDeployed(w, 1, inEast(a, b)...)
	})
}

func TestServiceManaged(t *testing.T) {
	const parent, child, other, empty = "ou-test-parent00", "ou-test-child000", "ou-test-other000", "ou-test-empty000"
	passtest.Run(t, func(w *passtest.World) {
		units := func(auto bool, ids ...string) {
			configure(w, list("organizational_units", ids...), list("regions", east), `call_as = "DELEGATED_ADMIN"`, fmt.Sprint("auto_deployment = ", auto))
		}
		w.AWS.SetOrganizationalUnit(parent, a, b)
		w.AWS.SetOrganizationalUnit(child, b)
		w.AWS.SetOrganizationalUnit(other, c)
		w.Put("app.yaml", topic(1))
		units(true, child, other, empty)
		w.Apply().Want(app, converged, "create")
		wantDeployed(w, 1, inEast(a, b, c)[1:]...)
		units(true, parent)
		prune(w, false).Want(app, converged, "update")
		w.Writes("CreateStackInstances", "DeleteStackInstances")
		wantDeployed(w, 1, inEast(a, b)...)
		units(false, parent)
		w.Apply().Want(app, converged, "update", "auto_deployment: true -> false")
		w.Writes("UpdateStackSet")
		w.Destroy().Want(app, converged, "delete")
	})
}

func TestSecretsStayHidden(t *testing.T) {
	scenario(t, twoAccounts+"\nparameters = { Key = \"first-api-key\" }", func(w *passtest.World) {
		configure(w, twoAccounts, `parameters = { Key = "second-api-key" }`)
		result := w.Apply().Want(app, converged, "update", "parameters.Key")
		file, err := os.ReadFile(filepath.Join(w.Dir, ".restack", "state.db"))
		w.Must(err)
		if all := fmt.Sprintf("%+v %s %s", result, w.Records()[0].State, file); strings.Contains(all, "-api-key") {
			w.Error("a secret is shown or stored")
		}
		if got := truth(w).Instances[0].Parameters["Key"]; got != "second-api-key" {
			w.Errorf("Key is %q", got)
		}
	})
}

// A digest that moves redeploys every set at the next upgrade. Never change these.
func TestGoldenDigests(t *testing.T) {
	// It is also a stack's, with the same template.
	const bare = "sha256:9a06856640fd9be7b783c471a7e0a638002414ec207434a9d43a6501f0976122"
	for arguments, want := range map[string]string{
		twoAccounts: bare,
		list("organizational_units", "r-ab12") + "\nregions = [\"eu-west-1\"]\nmax_concurrent_count = 3\nauto_deployment = true": bare,
		twoAccounts + `
		 parameters = { Size = "large", Key = "api-key-123" }
		 tags = { env = "prod" }
		 triggers = { release = 7 }
		 capabilities = ["IAM"]
		 administration_role_arn = "arn:aws:iam::123456789012:role/admin"
		 execution_role_name = "run"`: "sha256:ec38726350585322f90cd0f28255c51ab23d7c0728a3ea8cb838f5a817e555d2",
	} {
		passtest.Run(t, func(w *passtest.World) {
			configure(w, arguments)
			w.Put("app.yaml", "Parameters:\n  Size: {Type: String, Default: a}\n  Key: {Type: String, NoEcho: true, Default: a}\nResources:\n  T: {Type: AWS::SNS::Topic}\n")
			if got := w.Plan().Want(app, pending, "create").Digest; got != want {
				w.Errorf("the digest is %s, want %s, for:\n%s", got, want, arguments)
			}
		})
	}
}

func TestBadConfig(t *testing.T) {
	for arguments, want := range map[string]string{
		list("accounts", a):   "has no regions",
		list("regions", east): "has no accounts or organizational_units",
		list("accounts", "12") + "\n" + list("regions", east):                          "12 digits",
		twoAccounts + "\n" + list("organizational_units", "r-ab12"):                    "cannot go with organizational_units",
		twoAccounts + "\ncall_as = \"DELEGATED_ADMIN\"":                                "call_as needs organizational_units",
		twoAccounts + "\nfailure_tolerance_percentage = 101":                           "from 0 to 100",
		twoAccounts + "\nmax_concurrent_count = 1\nmax_concurrent_percentage = 1":      "cannot go with max_concurrent_count",
		twoAccounts + "\nexecution_role_name = \"arn:aws:iam::123456789012:role/run\"": "not its ARN",
	} {
		passtest.Run(t, func(w *passtest.World) {
			configure(w, arguments)
			_, err := w.Try(w.Context(), (*reconcile.Engine).Plan, reconcile.Pass{})
			if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "restack.hcl:") {
				w.Errorf("got %s, want %q", got, want)
			}
		})
	}
}
