package importer_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func TestValuesReachAWSUnchanged(t *testing.T) {
	values := []string{
		"007", "1.10", "1e3", "true", "null", "", " a ", "${var.x}", "$${x}", "$$${x}", "%{ if x }", "%%{x}", "$", "$$", "a$", "${", "$%{", "%${",
		`say "hi" \n \`, "one\ntwo\r\n\tthree\n", "\x1b[31m\u202e", "é 日本 😀", "e\u0301", "****", "# // /*", "<<EOT",
	}
	passtest.Run(t, func(w *passtest.World) {
		template, parameters, tags := "Parameters:\n  for: {Type: String}\n  'null': {Type: String}\n  2x: {Type: String}\n", map[string]string{"for": "a", "null": "b", "2x": "c"}, map[string]string{}
		for i, v := range values {
			if strings.Contains(v, "\x1b") {
				v = "\u009b31m\u202e" // XML cannot carry an escape
			}
			name := fmt.Sprint("P", i)
			template, parameters[name] = template+"  "+name+": {Type: String}\n", v
		}
		for _, key := range []string{"for", "true", "a b", "a.b/c:d", "${x}", "1", "ключ", "e\u0301"} {
			tags[key] = "${" + key
		}
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: template + topic, Parameters: parameters, Tags: tags}))
		r := imported(w, "app")
		wantText(w, r.Config, `P0 = "007"`, "!****", "!\u009b", "!\u202e", "!hold")
		wantText(w, warnings(r), "are left out: P22", "the tag")

		w.Write(saved+"app.yaml", template+topic+"  U: {Type: AWS::SNS::Topic}\n")
		w.Apply().Want("stack.app", reconcile.Converged, "update")
		if s := w.Stack("app"); !maps.Equal(s.Parameters, parameters) || !maps.Equal(s.Tags, tags) {
			w.Errorf("the stack has\n%q\n%q\nwant\n%q\n%q", s.Parameters, s.Tags, parameters, tags)
		}
	})
}

func TestSettings(t *testing.T) {
	const (
		template = "# as written\r\nParameters:\r\n  Key: {Type: String, NoEcho: true}\r\n  Image: {Type: 'AWS::SSM::Parameter::Value<String>'}\r\nResources:\r\n  R: {Type: AWS::IAM::Role}"
		role     = "arn:aws:iam::123456789012:role/deploy"
		events   = "arn:aws:sns:us-east-1:123456789012:events"
		alarm    = "arn:aws:cloudwatch:us-east-1:123456789012:alarm:errors"
	)
	passtest.Run(t, func(w *passtest.World) {
		_, err := ssm.NewFromConfig(w.AWS.Config()).PutParameter(w.Context(), &ssm.PutParameterInput{Name: new("/images/latest"), Value: new("ami-1"), Type: "String"})
		w.Must(err)
		for name, minutes := range map[string]int32{"app": 0, "watched": 5} {
			_, err := client(w).CreateStack(w.Context(), &cloudformation.CreateStackInput{
				StackName: &name, TemplateBody: aws.String(template), RoleARN: aws.String(role), NotificationARNs: []string{events},
				Capabilities: []types.Capability{"CAPABILITY_IAM"}, EnableTerminationProtection: new(true),
				Parameters: []types.Parameter{{ParameterKey: new("Key"), ParameterValue: new("hunter2")}, {ParameterKey: new("Image"), ParameterValue: new("/images/latest")}},
				RollbackConfiguration: &types.RollbackConfiguration{
					MonitoringTimeInMinutes: &minutes, RollbackTriggers: []types.RollbackTrigger{{Arn: aws.String(alarm), Type: new("AWS::CloudWatch::Alarm")}},
				},
			})
			w.Must(err)
		}
		r := imported(w, "watched")
		wantText(w, r.Config+warnings(r), "!"+alarm, "rollback_alarms is left out")

		r = imported(w, "app")
		wantText(w, r.Config, `name = "app"`, `account = "123456789012"`, `region = "us-east-1"`, `role_arn = "`+role, `notification_arns = ["`+events,
			`rollback_alarms = ["`+alarm, "termination_protection = true", `capabilities = ["CAPABILITY_IAM"]`, `Image = "/images/latest"`, "!Key =", "!ami-1")
		if got := read(w, saved+"app.yaml"); got != template || len(r.Warnings) > 0 {
			w.Errorf("saved %q, and warned %q", got, r.Warnings)
		}
		w.Write(saved+"app.yaml", template+"\n  T: {Type: AWS::SNS::Topic}\n")
		w.Apply().Want("stack.app", reconcile.Converged, "update")
		if key := w.Stack("app").Parameters["Key"]; key != "hunter2" {
			w.Errorf("the key is now %q", key)
		}
	})
}

func TestSkipped(t *testing.T) {
	const instance = "StackSet-base-0b9f4c1e-1111-2222-3333-444455556666"
	passtest.Run(t, func(w *passtest.World) {
		w.Put("child.yaml", topic)
		seed(w, "parent", "Resources:\n  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://src.s3.amazonaws.com/child.yaml'}}\n")
		for _, name := range []string{"gone", "again"} {
			seed(w, name, topic)
			w.Must(w.AWS.DeleteStack(name))
		}
		w.AWS.Wait()
		for _, name := range []string{"again", instance, "StackSet-tools", "live-preview-abcdefghijkl", "parent-Child-ABCDEFGHIJKL"} {
			seed(w, name, topic)
		}
		for _, name := range []string{"app-preview-abcdefghijkl", "review"} {
			_, err := client(w).CreateChangeSet(w.Context(), &cloudformation.CreateChangeSetInput{StackName: &name, ChangeSetName: new("c"), ChangeSetType: "CREATE", TemplateBody: aws.String(topic)})
			w.Must(err)
		}
		w.AWS.SetFaults(awsfake.Faults{SmallPage: 1})
		r := imported(w, "*", "again")
		var names []string
		for _, e := range r.Imported {
			names = append(names, e.Name)
		}
		if got := strings.Join(names, " "); got != "StackSet-tools again live-preview-abcdefghijkl parent parent-Child-ABCDEFGHIJKL" {
			w.Errorf("imported %s", got)
		}
		wantText(w, strings.Join(r.SkippedByReason(), "\n"), instance+": an instance", "gone: deleted", "!again", "parent-Child", "nested in",
			"app-preview-abcdefghijkl: the empty stack of a preview", "review: in REVIEW_IN_PROGRESS")
		for glob, want := range map[string]string{"gone": "was skipped", "nothing-*": `matches "nothing-*"`, "a[": "is not a glob"} {
			if r, err := try(w, "", glob); err == nil || !strings.Contains(err.Error(), want) || r.Config != "" {
				w.Errorf("%s gave %v and %q", glob, err, r.Config)
			}
		}
	})
}

func TestWarnings(t *testing.T) {
	for want, in := range map[string]awsfake.StackInput{
		"the CDK made it":            {Template: topic + "  CDKMetadata: {Type: AWS::CDK::Metadata}\n"},
		"stack.app: the CDK":         {Template: "Resources:\n  T: {Type: AWS::SNS::Topic, Metadata: {'aws:cdk:path': App/T}}\n"},
		"Terraform made it":          {Template: topic, Token: "terraform-20260101000000000000000001"},
		"stack.app: Terraform":       {Template: topic, Tags: map[string]string{"ManagedBy": "Terraform"}},
		"restack deployed it last":   {Template: topic, Token: "restack-0123"},
		"names restack's copies":     {Template: topic + "Metadata: {Key: restack/sha256/0123}\n"},
		"has a ? on line 3":          {Template: topic + "Description: café\n"},
		"over 51,200 bytes":          {TemplateURL: "https://src.s3.amazonaws.com/large.yaml"},
		"it is in ROLLBACK_COMPLETE": {Template: "Resources:\n  T: {Type: AWS::SNS::Topic, Properties: {FakeFail: create}}\n"},
		"are left out: Size":         {Template: "Parameters:\n  Size: {Type: String, AllowedValues: [groß]}\n" + topic, Parameters: map[string]string{"Size": "groß"}},
	} {
		t.Run(want, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Put("large.yaml", topic+"#"+strings.Repeat("x", 60_000))
				in.Name = "app"
				w.Must(w.AWS.SeedStack(in))
				wantText(w, warnings(imported(w, "app")), want)
			})
		})
	}
}

func TestMacroDeployedByChangeSetGetsItsCapability(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		set, err := client(w).CreateChangeSet(w.Context(), &cloudformation.CreateChangeSetInput{
			StackName: new("app"), ChangeSetName: new("c"), ChangeSetType: "CREATE", TemplateBody: new("Transform: AWS::Serverless-2016-10-31\n" + topic),
		})
		w.Must(err)
		w.AWS.Wait()
		_, err = client(w).ExecuteChangeSet(w.Context(), &cloudformation.ExecuteChangeSetInput{ChangeSetName: set.Id})
		w.Must(err)
		r := imported(w, "app")
		wantText(w, r.Config+warnings(r), `capabilities = ["CAPABILITY_AUTO_EXPAND"]`, "CAPABILITY_AUTO_EXPAND is added")
	})
}

func TestDenials(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		seed(w, "a", topic)
		seed(w, "b", topic)
		deny(w, "ListStackSets")
		wantText(w, warnings(imported(w, "*")), "stack sets are left out")

		deny(w, "ListStacks")
		wantText(w, imported(w, "a").Config, `stack "a"`)
		if _, err := try(w, "", "*"); err == nil || !strings.Contains(err.Error(), "Allow cloudformation:ListStacks") {
			w.Errorf("got %v", err)
		}

		deny(w, "GetTemplate a")
		r, err := try(w, "", "*")
		wantText(w, r.Config+fmt.Sprint(err), `stack "b"`, `!stack "a"`, "stack a: read the deployed template")
	})
}

func TestFilesAndLabels(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		seed(w, "app", topic)
		seed(w, "App", topic)
		seed(w, "json", ` {"Resources": {"T": {"Type": "AWS::SNS::Topic"}}}`)
		first := imported(w, "*")
		wantText(w, first.Config, saved+"App.yaml", saved+"app.2.yaml", saved+"json.json")
		if again := imported(w, "*"); again.Config != first.Config || !strings.Contains(warnings(again), "has this block already") {
			w.Errorf("a second import gave %+v", again)
		}

		w.Write(saved+"json.json", "mine")
		third := imported(w, "*")
		wantText(w, third.Config+read(w, saved+"json.json"), saved+"json.2.json", "mine")

		w.Must(w.AWS.In("", "eu-west-1").SeedStack(awsfake.StackInput{Name: "app", Template: topic}))
		europe, err := try(w, "eu-west-1", "app")
		w.Must(err)
		wantText(w, europe.Config, `stack "app-eu-west-1"`, `name = "app"`, "templates/123456789012-eu-west-1/app.yaml")
		w.Config(third.Config + europe.Config)
		load(w)
	})
}
