package bundle_test

import (
	"strings"
	"testing"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
)

func TestLoopOverOneChildWithDifferentCode(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "s3://src/app.yaml", artifacts, `capabilities = ["AUTO_EXPAND"]`)
		w.Put("app.yaml", `Transform: AWS::LanguageExtensions
Resources:
  Fn::ForEach::Services:
    - Name
    - [Orders, Users]
    - Svc${Name}:
        Type: AWS::CloudFormation::Stack
        Properties:
          TemplateURL: `+src+`service.yaml
          Parameters: {Name: !Ref Name}
`)
		w.Put("service.yaml", "Parameters:\n  Name: {Type: String}\n"+resources+function("{S3Bucket: src, S3Key: !Sub '${Name}.zip'}"))
		w.Put("Orders.zip", "orders")
		w.Put("Users.zip", "users")
		if c := content(w, w.Apply().Want(app, converged, "create"), "nested"); c.Pinned || !strings.Contains(c.Reason, "pull in different content") {
			w.Fatalf("%+v", c)
		}
	})
}

func TestNoVersionIsInheritedFromGlobals(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.CreateBucket("src", awsfake.Bucket{Versioned: true})
		configure(w, "s3://src/app.yaml", `capabilities = ["AUTO_EXPAND"]`)
		w.Put("app.yaml", "Transform: AWS::Serverless-2016-10-31\nGlobals:\n  Function:\n    CodeUri: s3://src/fn.zip\n"+resources+
			"  A: {Type: AWS::Serverless::Function, Properties: {Role: r}}\n"+
			"  B: {Type: AWS::Serverless::Function, Properties: {Role: r, CodeUri: {Bucket: vendor, Key: b.zip}}}\n")
		w.Put("fn.zip", "code 1")
		w.AWS.PutObject("vendor", "b.zip", []byte("b"))
		w.Apply().Want(app, converged, "create")
		sent := w.Stack("app").Template
		if strings.Contains(sent, "Version") {
			w.Fatalf("SAM merges maps, so B gets the version of another object:\n%s", sent)
		}
	})
}

func TestGlobalsOfAnIncludedFunctionAreFollowed(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "s3://src/app.yaml", artifacts, `capabilities = ["AUTO_EXPAND"]`)
		w.Put("app.yaml", "Transform: AWS::Serverless-2016-10-31\nGlobals:\n  Function:\n    CodeUri: s3://src/fn.zip\n"+resources+
			"  Fn::Transform: {Name: AWS::Include, Parameters: {Location: 's3://src/fns.yaml'}}\n")
		w.Put("fns.yaml", "A: {Type: AWS::Serverless::Function, Properties: {Role: r}}\n")
		w.Put("fn.zip", "code 1")
		if c := content(w, w.Plan().All[0], "code"); !c.Tracked || c.Pinned {
			w.Fatalf("%+v", c)
		}
	})
}

func TestWhatAnotherIdentityReadsStaysUntracked(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(`stack "a" { template = "s3://src/app.yaml" }
stack "b" {
  template    = "s3://src/app.yaml"
  assume_role = "arn:aws:iam::222222222222:role/deploy"
  depends_on  = [stack.a]
}`)
		w.Put("app.yaml", resources+function(zipInS3))
		w.Put("fn.zip", "code 1")
		w.AWS.SetHooks(func(c awsfake.Call) error {
			if c.Key == "fn.zip" && c.Account != "123456789012" {
				return &awsfake.APIError{Status: 403, Code: "AccessDenied"}
			}
			return nil
		}, nil)
		w.Apply().Want("stack.b", converged, "create")
		w.Plan().Want("stack.b", converged, "none")
	})
}
