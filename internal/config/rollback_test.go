package config_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

func release(n int) string {
	return fmt.Sprintf(`Parameters:
  Password: {Type: String, NoEcho: true, Default: none}
  Token: {Type: String, Default: none}
Resources:
  Fn:
    Type: AWS::Lambda::Function
    Properties: {Code: {S3Bucket: src, S3Key: fn.zip}, Description: !Sub "%d ${Password} ${Token}"}
Outputs:
  Release: {Value: "%[1]d"}
  Token: {Value: !Ref Token}
`, n)
}

func publishRelease(w *passtest.World, n int) {
	w.Put("app.yaml", release(n))
	w.Put("fn.zip", fmt.Sprint("code ", n))
}

func appWith(arguments ...string) string {
	return "stack \"app\" {\n template = \"s3://src/app.yaml\"\n artifact_bucket = \"artifacts\"\n" + strings.Join(arguments, "\n") + "\n}\n"
}

// releasedTwice applies releases 1 and 2.
func releasedTwice(w *passtest.World, blocks string) {
	w.AWS.CreateBucket("artifacts", awsfake.Bucket{})
	w.Config(blocks)
	for n := 1; n <= 2; n++ {
		publishRelease(w, n)
		for _, r := range w.Apply().All {
			w.Must(r.Err)
		}
	}
}

// goBack does as the rollback command does, with the config given, if it loads.
func goBack(ctx context.Context, w *passtest.World, blocks, address, to string) ([]reconcile.Result, error) {
	w.Write("other.hcl", blocks)
	cfg, _ := config.Load(config.Options{Path: filepath.Join(w.Dir, "other.hcl")})
	state, pool := w.State(), awsclient.NewPool(awsclient.Options{Base: new(w.AWS.Config())})
	snapshot, err := state.Snapshot(ctx)
	w.Must(err)
	back, err := config.NewRollback(ctx, pool, cfg, snapshot, w.Records(address))
	if err != nil {
		return nil, err
	}
	w.AWS.ResetCalls()
	return reconcile.New(state, 0).Rollback(ctx, config.Wire(reconcile.Pass{Addresses: back.Addresses()}, back, pool, trigger.Options{}), to)
}

const noConfig = "{"

func mustGoBack(w *passtest.World, blocks, address, to string) {
	w.Helper()
	results, err := goBack(w.Context(), w, blocks, address, to)
	w.Must(err)
	for _, r := range results {
		if r.Err != nil || r.Key.Name != "" && r.Status != reconcile.Converged {
			w.Fatalf("%s is %s: %v %v", r.Address, r.Status, r.Err, r.Notes)
		}
	}
}

func wantRunning(w *passtest.World, description string) {
	w.Helper()
	if got := w.Stack("app").Resources["Fn"].Properties["Description"]; got != description {
		w.Fatalf("it runs %q, want %q", got, description)
	}
}

// wantNoWrite checks that an apply writes neither to AWS nor to the record.
func wantNoWrite(w *passtest.World, address string) {
	w.Helper()
	before := w.Records(address)[0]
	w.Apply().Want(address, reconcile.Converged, store.None, "rolled back")
	w.Writes()
	if after := w.Records(address)[0]; after.Version() != before.Version() {
		w.Errorf("the record was rewritten:\n%s", cmp.Diff(before, after, cmp.AllowUnexported(store.Record{})))
	}
}

func TestRollbackNeedsNothingOfTheConfig(t *testing.T) {
	const others = `variable "hidden" {
  default   = "hidden-value"
  sensitive = true
}
source "note" { url = "s3://src/note" }
stack "base" { template = "s3://src/base.yaml" }
`
	blocks := others + appWith(
		`parameters = { Password = "first-password", Token = var.hidden }`, `tags = { Owner = var.hidden }`,
		`triggers = { Note = source.note.sha256, Base = stack.base.id, Hidden = var.hidden }`,
		`role_arn = "arn:aws:iam::123456789012:role/${var.hidden}"`, `notification_arns = ["arn:aws:sns:us-east-1:123456789012:${var.hidden}"]`,
		`rollback_alarms = ["arn:aws:cloudwatch:us-east-1:123456789012:alarm:errors"]`, `termination_protection = true`,
		`stack_policy = { Statement = [] }`, `timeouts = { update = "1h", delete = "2h" }`)
	for name, atHand := range map[string]string{
		"whole":                 blocks,
		"none":                  noConfig,
		"no longer declared":    others,
		"another secret":        strings.Replace(blocks, "first-password", "wrong-password", 1),
		"another region":        strings.Replace(blocks, `stack "app" {`, "stack \"app\" {\n region = \"eu-west-1\"", 1),
		"source gone":           strings.Replace(blocks, "src/note", "src/gone", 1),
		"template gone":         strings.Replace(blocks, "src/app.yaml", "src/gone", 1),
		"dependency not found":  strings.Replace(blocks, `stack "base" {`, `stack "base" {`+"\n account = \"999999999999\"\n", 1),
		"dependency undeployed": strings.Replace(blocks, `stack "base" {`, `stack "base" {`+"\n name = \"new\"\n", 1),
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Put("note", "note")
				w.Put("base.yaml", "Resources: {Topic: {Type: 'AWS::SNS::Topic'}}")
				releasedTwice(w, blocks)
				before, was := w.Records("stack.app")[0], w.Stack("app")
				mustGoBack(w, strings.Replace(atHand, `base.yaml" }`, "base.yaml\"\n}", strings.Count(name, "dependency")), "stack.app", "")
				w.Writes("UpdateStack")
				wantRunning(w, "1 first-password hidden-value")
				after, is := w.Records("stack.app")[0], w.Stack("app")
				labels := func(r *store.Record, s awsfake.Stack) string {
					return fmt.Sprint(r.Address, r.Standalone, r.Author, r.DependsOn, string(r.Recipe), s.Tags, s.RoleARN, s.NotificationARNs, r.Values.Outputs["Token"].Secret)
				}
				if diff := cmp.Diff(labels(before, was), labels(after, is)); diff != "" {
					w.Error(diff)
				}
				session, err := awsclient.NewPool(awsclient.Options{Base: new(w.AWS.Config())}).Session(w.Context(), awsclient.Identity{})
				w.Must(err)
				out, err := session.CloudFormation.DescribeStacks(w.Context(), nil)
				w.Must(err)
				for _, s := range out.Stacks {
					if *s.StackName == "app" && len(s.RollbackConfiguration.RollbackTriggers) != 1 {
						w.Error("it has lost its alarm")
					}
				}
				wantNoWrite(w, "stack.app")
			})
		})
	}
}

func TestRollbackLeavesWhatTheConfigNamesNow(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		releasedTwice(w, appWith())
		publishRelease(w, 3)
		mustGoBack(w, appWith(), "stack.app", "")
		wantNoWrite(w, "stack.app")
		wantRunning(w, "1 none none")
	})
}

func TestRollbackKeepsTheLiveSecret(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		blocks := appWith(`parameters = { Password = "first-password" }`)
		releasedTwice(w, blocks)
		newest := w.Records()[0].Applied.Digest
		w.Must(w.AWS.UpdateStack(awsfake.StackInput{Name: "app", Template: w.Stack("app").Template, Parameters: map[string]string{"Password": "rotated"}}))
		w.AWS.Wait()

		// Its request is refused, so a later pass makes the rollback.
		w.AWS.SetHooks(func(c awsfake.Call) error {
			if c.Action == "UpdateStack" {
				return &awsfake.APIError{Status: 403, Code: "AccessDenied", Message: "not now"}
			}
			return nil
		}, nil)
		_, err := goBack(w.Context(), w, noConfig, "stack.app", "")
		w.Must(err)
		wantRunning(w, "2 rotated none")
		w.AWS.SetHooks(nil, nil)
		w.Apply().Want("stack.app", reconcile.Converged, store.Update)
		wantRunning(w, "1 rotated none")

		mustGoBack(w, blocks, "stack.app", newest)
		wantRunning(w, "2 rotated none")
	})
}

func TestSecretThatTheConfigChangesReachesARolledBackStack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		releasedTwice(w, appWith(`parameters = { Password = "first-password" }`))
		mustGoBack(w, noConfig, "stack.app", "")
		w.Config(appWith(`parameters = { Password = "second-password" }`))
		w.Apply().Want("stack.app", reconcile.Converged, store.Update, "parameters.Password")
		wantRunning(w, "1 second-password none")
		wantNoWrite(w, "stack.app")
	})
}

func TestRollbackDoesNotPassForRestoringASecret(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		first := appWith(`parameters = { Password = "first-password" }`)
		releasedTwice(w, first)
		w.Config(appWith(`parameters = { Password = "second-password" }`))
		publishRelease(w, 3)
		w.Apply()
		mustGoBack(w, noConfig, "stack.app", "")
		wantRunning(w, "2 second-password none")
		w.Config(first)
		publishRelease(w, 2)
		w.Apply()
		wantRunning(w, "2 first-password none")
	})
}

func TestRollbackDoesNotGiveASecretItsDefault(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		first := appWith(`parameters = { Password = "first-password" }`)
		releasedTwice(w, first)
		w.Config(appWith())
		w.Put("app.yaml", "Resources: {Topic: {Type: 'AWS::SNS::Topic'}}")
		w.Apply()
		if _, err := goBack(w.Context(), w, noConfig, "stack.app", ""); err == nil || !strings.Contains(err.Error(), "Password was a secret") {
			w.Fatalf("got %v", err)
		}
		mustGoBack(w, first, "stack.app", "")
		wantRunning(w, "2 first-password none")
	})
}

func TestRollbackOfARecordWithNoRecipe(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		releasedTwice(w, appWith())
		state, rec := w.State(), w.Records()[0]
		lock, err := state.Lock(w.Context(), rec.Key)
		w.Must(err)
		rec.Recipe = nil
		w.Must(lock.Put(w.Context(), rec))
		lock.Release()
		mustGoBack(w, noConfig, "stack.app", "")
		if fn := w.Stack("app").Resources["Fn"]; fn.CodeSHA256 != w.Stack("app").Operations[0].Resources["Fn"].CodeSHA256 {
			w.Errorf("it runs other code: %+v", fn)
		}
	})
}

func TestRollbackKeepsToTheBlocksHold(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		releasedTwice(w, appWith())
		w.Config(appWith(`hold = ["all"]`))
		w.Apply()
		results, err := goBack(w.Context(), w, noConfig, "stack.app", "")
		if w.Must(err); results[0].Status != reconcile.Held {
			w.Fatalf("got %+v", results)
		}
		w.Approve("stack.app")
		mustGoBack(w, noConfig, "stack.app", "")
		wantRunning(w, "1 none none")
	})
}

func TestRollbackOfAStackSetFromItsRecord(t *testing.T) {
	for _, targets := range []string{`accounts = ["111111111111", "222222222222"]`, `organizational_units = ["ou-ab12-cd34ef56"]`} {
		passtest.Run(t, func(w *passtest.World) {
			w.AWS.SetOrganizationalUnit("ou-ab12-cd34ef56", "111111111111", "222222222222")
			releasedTwice(w, strings.Replace(appWith(targets, `regions = ["us-east-1"]`, `parameters = { Password = "first-password" }`, `hold = []`), "stack", "stack_set", 1))
			mustGoBack(w, noConfig, "stack_set.app", "")
			w.Writes("UpdateStackSet")
			set, _ := w.AWS.StackSet("app")
			if !strings.Contains(set.Template, `"1 ${Password}`) || set.Parameters["Password"] != "first-password" || len(set.Instances) != 2 {
				w.Errorf("got %+v", set)
			}
			wantNoWrite(w, "stack_set.app")
		})
	}
}

func TestRollbackGoesToTheRecordsOwnPlace(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		far := "stack \"app\" {\n template = \"app.yaml\"\n region = \"eu-west-1\"\n assume_role = \"arn:aws:iam::222222222222:role/deploy\"\n}\n"
		near := "stack \"app\" { template = \"app.yaml\" }"
		for _, blocks := range []string{far, near} {
			w.Config(blocks)
			for n := 1; n <= 2; n++ {
				w.Write("app.yaml", fmt.Sprintf("Resources: {Topic%d: {Type: 'AWS::SNS::Topic'}}", n))
				w.Apply()
			}
		}
		w.Must(os.Remove(filepath.Join(w.Dir, "app.yaml")))
		const key = "stack/222222222222/eu-west-1/app"
		if _, err := goBack(w.Context(), w, noConfig, "stack.app", ""); err == nil || !strings.Contains(err.Error(), key) {
			w.Fatalf("got %v", err)
		}
		mustGoBack(w, near, key, "")
		there, _ := w.AWS.In("222222222222", "eu-west-1").Stack("app")
		if !strings.Contains(there.Template, "Topic1") || !strings.Contains(w.Stack("app").Template, "Topic2") {
			w.Errorf("far runs %s, and near %s", there.Template, w.Stack("app").Template)
		}
		mustGoBack(w, near, "stack.app", "")
		if !strings.Contains(w.Stack("app").Template, "Topic1") {
			w.Error("the config did not choose between the two")
		}
	})
}

func TestRollbackFindsABucketThatAnOutputNamed(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("base.yaml", "Resources: {Topic: {Type: 'AWS::SNS::Topic'}}\nOutputs: {Bucket: {Value: artifacts}}")
		releasedTwice(w, "stack \"base\" { template = \"s3://src/base.yaml\" }\n"+strings.Replace(appWith(), `"artifacts"`, "stack.base.outputs.Bucket", 1))
		w.Put("app.yaml", "Resources: {Topic: {Type: 'AWS::SNS::Topic'}}")
		w.Put("fn.zip", "code 3")
		w.Apply()
		mustGoBack(w, noConfig, "stack.app", "")
		wantRunning(w, "2 none none")
	})
}
