package stackset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

const (
	app       = "stack_set.app"
	converged = reconcile.Converged
	failed    = reconcile.Failed
	pending   = reconcile.Pending

	a, b, c    = "111111111111", "222222222222", "333333333333"
	east, west = "us-east-1", "eu-west-1"
)

func topic(edition int) string {
	return fmt.Sprintf(`Description: edition %d
Parameters:
  Size: {Type: String, Default: small}
  Key: {Type: String, NoEcho: true, Default: ""}
Resources:
  T: {Type: AWS::SNS::Topic}
`, edition)
}

func list(name string, items ...string) string {
	return name + ` = ["` + strings.Join(items, `", "`) + `"]`
}

var twoAccounts = list("accounts", a, b) + "\n" + list("regions", east)

func configure(w *passtest.World, arguments ...string) {
	w.Config("stack_set \"app\" {\n  template = \"s3://src/app.yaml\"\n" + strings.Join(arguments, "\n") + "\n}\n")
}

// scenario starts a test from a set that has converged on edition 1.
func scenario(t *testing.T, arguments string, test func(*passtest.World)) {
	t.Helper()
	passtest.Run(t, func(w *passtest.World) {
		configure(w, arguments)
		w.Put("app.yaml", topic(1))
		w.Apply().Want(app, converged, "create")
		w.Writes("CreateStackSet", "CreateStackInstances")
		test(w)
	})
}

func prune(w *passtest.World, force bool) passtest.Results {
	return w.Pass((*reconcile.Engine).Apply, reconcile.Pass{Force: force, Prune: func([]reconcile.Result) error { return nil }})
}

func truth(w *passtest.World) awsfake.StackSet {
	w.Helper()
	set, ok := w.AWS.StackSet("app")
	if !ok {
		w.Fatal("there is no stack set")
	}
	return set
}

func outsider(w *passtest.World) *cloudformation.Client {
	return cloudformation.NewFromConfig(w.AWS.Config())
}

// wantDeployed checks that exactly these instances run the edition, and that the next pass is idle.
func wantDeployed(w *passtest.World, edition int, names ...string) {
	w.Helper()
	var got []string
	for _, i := range truth(w).Instances {
		if got = append(got, i.Account+"/"+i.Region); i.Status != "CURRENT" || i.Template != topic(edition) {
			w.Fatalf("want edition %d, but an instance is %+v", edition, i)
		}
	}
	if slices.Sort(got); !slices.Equal(got, names) {
		w.Fatalf("the instances are %v, want %v", got, names)
	}
	version := w.Records()[0].Version()
	w.Apply().Want(app, converged, "none")
	if w.Writes(); w.Records()[0].Version() != version {
		w.Fatal("an idle pass wrote the record")
	}
}

func inEast(accounts ...string) []string {
	for i := range accounts {
		accounts[i] += "/" + east
	}
	return accounts
}
