package stackset_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
)

const tree = `Resources:
  Child:
    Type: AWS::CloudFormation::Stack
    Properties: {TemplateURL: "https://src.s3.amazonaws.com/child.yaml"}
  Fn:
    Type: AWS::Lambda::Function
    Properties: {Code: {S3Bucket: src, S3Key: fn.zip}}
  Regional:
    Type: AWS::Lambda::Function
    Properties:
      Code: {S3Bucket: !Sub "src-${AWS::Region}", S3Key: fn.zip}
      Description: "{{resolve:ssm:/note}}"
`

func TestPins(t *testing.T) {
	for _, c := range []struct {
		bucket, region string
		copies         int
		advice         string
	}{
		{"", east, 0, "target accounts can read"},
		{"art", west, 1, "under a new key"},
		{"art", east, 2, ""},
	} {
		passtest.Run(t, func(w *passtest.World) {
			w.AWS.CreateBucket("src", awsfake.Bucket{Versioned: true})
			w.AWS.CreateBucket("art", awsfake.Bucket{})
			configure(w, list("accounts", a), list("regions", c.region), list("follow", "nested", "code", "ssm"), fmt.Sprintf("artifact_bucket = %q", c.bucket))
			w.Put("app.yaml", tree)
			w.Put("child.yaml", topic(1))
			w.Put("fn.zip", "one")
			said := fmt.Sprintf("%+v", w.Apply().Want(app, converged, "create"))
			if !strings.Contains(said, "differs by region") || !strings.Contains(said, "its own SSM parameters") {
				w.Errorf("the result is %s", said)
			}
			if sent := truth(w).Template; strings.Count(sent, "restack/sha256/") != c.copies || strings.Contains(strings.ToLower(sent), "version") {
				w.Errorf("want %d copies and no version in:\n%s", c.copies, sent)
			}
			if w.Put("fn.zip", "two"); c.advice == "" {
				w.Apply().Want(app, converged, "update", "fn.zip")
			} else {
				w.Apply().Want(app, failed, "update", c.advice)
				w.Writes()
			}
		})
	}
}

func TestLargeTemplateHasNoVersion(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.CreateBucket("src", awsfake.Bucket{Versioned: true})
		configure(w, twoAccounts)
		w.Put("app.yaml", topic(1)+"# "+strings.Repeat("x", 60_000)+"\n")
		w.Apply().Want(app, converged, "create")
		if root := w.Records()[0].Applied.Contents[0]; root.Pinned || !strings.Contains(root.Reason, "never pinned by version id") {
			w.Errorf("the template is %+v", root)
		}
	})
}

func TestAddingInstancesDeploysNoChangedCode(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, list("accounts", a), list("regions", east))
		w.Put("app.yaml", "Resources:\n  Fn: {Type: AWS::Lambda::Function, Properties: {Code: {S3Bucket: src, S3Key: fn.zip}}}\n")
		w.Put("fn.zip", "one")
		w.Apply().Want(app, converged, "create")
		w.LoseState()
		w.Put("fn.zip", "two")
		time.Sleep(time.Minute)
		_, err := outsider(w).CreateStackInstances(w.Context(), &cloudformation.CreateStackInstancesInput{StackSetName: new("app"), Accounts: []string{b}, Regions: []string{east}})
		w.Must(err)
		w.Apply().Want(app, failed, "update", "only if its location changes")
	})
}
