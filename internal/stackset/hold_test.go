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

const guardedRoot = `Parameters:
  Name: {Type: String, Default: first}
  Key: {Type: String, NoEcho: true}
Mappings:
  Names: {all: {queue: jobs}}
Conditions:
  Wanted: !Equals [wanted, wanted]
Resources:
  Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: news}}
  Role: {Type: AWS::IAM::Role, Metadata: {Note: old}}
  Queue:
    Type: AWS::SQS::Queue
    Condition: Wanted
    Properties: {QueueName: !FindInMap [Names, all, queue], KmsMasterKeyId: !Ref Key, Tags: [{Key: team, Value: red}]}
  Group: {Type: AWS::RDS::DBSubnetGroup, Properties: {DBSubnetGroupName: private, Tags: [{Key: zone, Value: north}]}}
  Options: {Type: AWS::RDS::OptionGroup, Properties: {OptionGroupDescription: !Sub "for ${Group.Name}"}}
  Database: {Type: AWS::RDS::DBInstance, Properties: {OptionGroupName: !GetAtt Options.Name}}
  Child:
    Type: AWS::CloudFormation::Stack
    Properties: {TemplateURL: "https://src.s3.amazonaws.com/child.yaml", Parameters: {Prefix: !Ref Name}}
`

const guardedChild = `Parameters:
  Prefix: {Type: String}
Resources:
  Alerts: {Type: AWS::SNS::Topic, Properties: {DisplayName: alerts}}
  Table: {Type: AWS::DynamoDB::Table, Properties: {TableName: !Sub "${Prefix}-orders"}}
`

func TestHoldsJudgeByDifference(t *testing.T) {
	for _, c := range []struct{ name, hold, from, to, held string }{
		{"stateless", "stateful", "news", "olds", ""},
		{"stateless child", "stateful", "alerts", "alarms", ""},
		{"destructive", "destructive", "news", "olds", "replace Topic (AWS::SNS::Topic): may be replaced: DisplayName differs"},
		{"tags", "destructive", "red", "blue", ""},
		{"metadata", "destructive", "Note: old", "Note: new", ""},
		{"iam", "iam", "Note: old", "Note: new", "iam: modify Role"},
		{"iam added", "iam", "  Alerts:", "  User: {Type: AWS::IAM::User}\n  Alerts:", "iam: add Child/User"},
		{"removed", "stateful", "  Table:", "  Renamed:", "remove Child/Table"},
		{"child removed", "stateful", "  Child:", "  Other:", "remove Child/Table"},
		{"type", "stateful", "AWS::SQS::Queue", "AWS::SNS::Topic", "remove Queue"},
		{"mapping", "stateful", "jobs", "tasks", "uses Mappings.Names"},
		{"condition", "stateful", "wanted]", "not]", "its condition differs"},
		{"passed parameter", "stateful", "first", "second", "replace Child/Table"},
		{"secret", "stateful", "key-one", "key-two", "uses Parameters.Key"},
		{"through other resources", "stateful", "private", "public", "replace Database (AWS::RDS::DBInstance): may be replaced: OptionGroupName uses Resources.Group"},
		{"tags of another resource", "stateful", "north", "south", ""},
		{"quoting", "destructive", "Value: red", "Value: 'red'", ""},
		{"macro", "stateful", "Mappings:", "Transform: Mine\nMappings:", "macro Mine"},
		{"untracked", "stateful", "ignore = []", `ignore = ["**/child.yaml"]`, "unknown Child"},
	} {
		t.Run(c.name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				release := func(edit func(string) string, hold string) passtest.Results {
					configure(w, twoAccounts, hold, `artifact_bucket = "art"`, edit("ignore = []\nparameters = { Key = \"key-one\" }"),
						list("capabilities", "CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"))
					w.Put("app.yaml", edit(guardedRoot))
					w.Put("child.yaml", edit(guardedChild))
					return w.Apply()
				}
				w.AWS.CreateBucket("art", awsfake.Bucket{})
				release(strings.Clone, "").Want(app, converged, "create")
				results := release(strings.NewReplacer(c.from, c.to).Replace, list("hold", c.hold))
				if c.held == "" {
					results.Want(app, converged, "update")
					return
				}
				results.Want(app, reconcile.Held, "update", c.held)
				w.Writes()
			})
		})
	}
}

func TestWhatUsesAChangedChildMayBeReplaced(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.CreateBucket("art", awsfake.Bucket{})
		configure(w, twoAccounts, `artifact_bucket = "art"`)
		w.Put("app.yaml", `Resources:
  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: "https://src.s3.amazonaws.com/child.yaml"}}
  Table: {Type: AWS::DynamoDB::Table, Properties: {TableName: !GetAtt [Child, Outputs.Name]}}
`)
		w.Put("child.yaml", topic(1)+"Outputs: {Name: {Value: old}}\n")
		w.Apply().Want(app, converged, "create")
		w.Put("child.yaml", topic(1)+"Outputs: {Name: {Value: new}}\n")
		w.Apply().Want(app, reconcile.Held, "update", "replace Table", "uses Resources.Child")
	})
}

func TestApprovalLapsesWithAnyOperation(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		configure(w, twoAccounts, list("hold", "all"))
		w.Put("app.yaml", topic(2))
		w.Apply().Want(app, reconcile.Held, "update")
		w.Approve(app)
		_, err := outsider(w).UpdateStackInstances(w.Context(), &cloudformation.UpdateStackInstancesInput{
			StackSetName: new("app"), Accounts: []string{a}, Regions: []string{east},
		})
		w.Must(err)
		w.Apply().Want(app, reconcile.Held, "update")
		w.Approve(app)
		w.Apply().Want(app, converged, "update")
		wantDeployed(w, 2, inEast(a, b)...)
	})
}

func TestPruningIsNotHeld(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		configure(w, list("accounts", a), list("regions", east), list("hold", "destructive"))
		prune(w, false).Want(app, converged, "update")
		wantDeployed(w, 1, inEast(a)...)
	})
}

func TestTemplateTriedByHandOnOneAccountStaysHeld(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, twoAccounts)
		w.Put("app.yaml", topic(1)+"  Table: {Type: AWS::DynamoDB::Table}\n")
		w.Apply().Want(app, converged, "create")
		w.Put("app.yaml", topic(1))
		w.Apply().Want(app, reconcile.Held, "update", "remove Table")
		_, err := outsider(w).UpdateStackSet(w.Context(), &cloudformation.UpdateStackSetInput{
			StackSetName: new("app"), TemplateBody: new(topic(1)), Accounts: []string{a}, Regions: []string{east},
		})
		w.Must(err)
		w.Apply().Want(app, reconcile.Held, "update", "has not reached every instance")
		w.Writes()
	})
}

func TestRetryDoesNotSpreadSomeoneElsesUpdate(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, twoAccounts, list("hold", "stateful", "destructive", "outside"))
		w.Put("app.yaml", "Parameters:\n  Name: {Type: String, Default: one}\nResources:\n  DB: {Type: AWS::DynamoDB::Table, Properties: {TableName: !Ref Name}}\n")
		w.Apply().Want(app, converged, "create")
		_, err := outsider(w).UpdateStackSet(w.Context(), &cloudformation.UpdateStackSetInput{
			StackSetName: new("app"), UsePreviousTemplate: new(true), Accounts: []string{a}, Regions: []string{east},
			Parameters: []types.Parameter{{ParameterKey: new("Name"), ParameterValue: new("two")}}})
		w.Must(err)
		w.AWS.Wait()
		w.Apply().Want(app, reconcile.Held, "update", "has not reached every instance")
		w.Writes()
	})
}

func TestRoleTemplateFallsUnderIAM(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Write("role.yaml", "Resources: {Role: {Type: AWS::IAM::Role}}\n")
		w.Put("app.yaml", topic(1))
		args := []string{`execution_role_template = file("role.yaml")`, `execution_role_name = "stacksets-exec-custom-app"`}
		inUnit(w, parentUnit, args...)
		w.Apply().Want(app, converged, "create")
		inUnit(w, parentUnit, append(args, list("hold", "iam"))...)
		w.Write("role.yaml", "Resources: {Role: {Type: AWS::IAM::Role, Properties: {ManagedPolicyArns: [\"arn:aws:iam::aws:policy/AdministratorAccess\"]}}}\n")
		w.Apply().Want(app, reconcile.Held, "update")
	})
}
