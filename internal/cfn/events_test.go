package cfn

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
)

func TestEarlyValidationIsSpeltOut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("Action") != "DescribeEvents" || r.FormValue("Filters.FailedEvents") != "true" {
			t.Errorf("got %v", r.Form)
		}
		_, _ = io.WriteString(w, `<DescribeEventsResponse><DescribeEventsResult><OperationEvents><member><LogicalResourceId>B</LogicalResourceId>
<ResourceType>AWS::S3::Bucket</ResourceType><ValidationStatusReason>it exists</ValidationStatusReason></member><member/>
</OperationEvents></DescribeEventsResult></DescribeEventsResponse>`)
	}))
	defer server.Close()
	c := Client{api: cloudformation.NewFromConfig(aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("a", "b", "")})}
	for reason, want := range map[string]string{"[AWS::EarlyValidation::ResourceExistenceCheck] failed": "\nB (AWS::S3::Bucket): it exists", "no quota": ""} {
		if got := c.findings(t.Context(), reason, cloudformation.DescribeEventsInput{StackName: aws.String("app")}); got != want {
			t.Errorf("%s: got %q", reason, got)
		}
		if err := c.changeSetFailure(t.Context(), "id", &cloudformation.DescribeChangeSetOutput{StatusReason: &reason}); err == nil || err.Error() != reason+want {
			t.Errorf("%s: a change set gives %v", reason, err)
		}
	}
}
