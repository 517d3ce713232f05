//go:build e2e

package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

func (w *world) zipOf(source string) string {
	var buf bytes.Buffer
	archive := zip.NewWriter(&buf)
	f, err := archive.Create("index.py")
	w.check(err)
	_, err = f.Write([]byte(source))
	w.check(err)
	w.check(archive.Close())
	return buf.String()
}

func (w *world) nesting(key string) string {
	return fmt.Sprintf("  Child:\n    Type: AWS::CloudFormation::Stack\n    Properties:\n      TemplateURL: https://%s.s3.amazonaws.com/%s\n", w.bucket, key)
}

func (w *world) queueAttribute(name string, attribute sqstypes.QueueAttributeName) string {
	w.t.Helper()
	client := sqs.NewFromConfig(w.aws)
	queue, err := client.GetQueueUrl(w.t.Context(), &sqs.GetQueueUrlInput{QueueName: &name})
	w.check(err)
	out, err := client.GetQueueAttributes(w.t.Context(), &sqs.GetQueueAttributesInput{QueueUrl: queue.QueueUrl, AttributeNames: []sqstypes.QueueAttributeName{attribute}})
	w.check(err)
	return out.Attributes[string(attribute)]
}

func TestGrandchildAndZipAreDeployed(t *testing.T) {
	for _, forgetful := range []bool{false, true} {
		t.Run(fmt.Sprint("state thrown away: ", forgetful), func(t *testing.T) {
			w := newWorld(t)
			name := w.name("family")
			grandchild := func(timeout int) {
				w.upload("grandchild.yaml", fmt.Sprintf("Resources:\n  Q:\n    Type: AWS::SQS::Queue\n    Properties: {QueueName: %s, VisibilityTimeout: %d}\n", name, timeout))
			}
			grandchild(31)
			w.upload("child.yaml", "Resources:\n"+w.nesting("grandchild.yaml"))
			w.upload("fn.zip", w.zipOf("one"))
			url := w.upload("root.yaml", "Resources:\n"+w.nesting("child.yaml")+fmt.Sprintf(`  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: {Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]}
  Fn:
    Type: AWS::Lambda::Function
    Properties: {FunctionName: %s, Runtime: python3.12, Handler: index.main, Role: !GetAtt Role.Arn, Code: {S3Bucket: %s, S3Key: fn.zip}}
`, name, w.bucket))
			deploy := func() result {
				if forgetful {
					w.check(os.RemoveAll(filepath.Join(w.dir, ".restack")))
				}
				// moto's change sets do not open nested stacks, so one that has a queue would be held.
				return w.run("deploy", name, url, "--artifact-bucket", w.bucket, "--capabilities", "IAM", "--hold", "none")
			}
			deploy()

			grandchild(32)
			w.wantWrites(deploy(), "PUT", "PUT", "UpdateStack")
			if got := w.queueAttribute(name, sqstypes.QueueAttributeNameVisibilityTimeout); got != strconv.Itoa(32) {
				t.Errorf("the queue's timeout is %s", got)
			}

			code := w.zipOf("two")
			w.upload("fn.zip", code)
			w.wantWrites(deploy(), "PUT", "UpdateStack")
			fn, err := lambda.NewFromConfig(w.aws).GetFunction(t.Context(), &lambda.GetFunctionInput{FunctionName: &name})
			w.check(err)
			want := sha256.Sum256([]byte(code))
			if got := aws.ToString(fn.Configuration.CodeSha256); got != base64.StdEncoding.EncodeToString(want[:]) {
				t.Errorf("CodeSha256 is %s, want %x", got, want)
			}
			w.wantWrites(deploy())
		})
	}
}
