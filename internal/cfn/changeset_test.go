package cfn

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
)

func TestSweepGoesByTheServersClock(t *testing.T) {
	const fresh, stale = previewPrefix + "fresh", previewPrefix + "stale"
	for _, c := range []struct {
		name    string
		ahead   time.Duration
		undated bool
		want    []string
	}{
		{name: "the clocks agree", want: []string{stale}},
		{name: "the local clock is ahead", ahead: 24 * time.Hour, want: []string{stale}},
		{name: "the local clock is behind", ahead: -24 * time.Hour, want: []string{stale}},
		{name: "the server gives no time", ahead: 24 * time.Hour, undated: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			now := time.Now().Add(-c.ahead).UTC()
			member := func(name string, age time.Duration) string {
				return fmt.Sprintf("<member><ChangeSetName>%s</ChangeSetName><CreationTime>%s</CreationTime></member>", name, now.Add(-age).Format(time.RFC3339))
			}
			var deleted []string
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if w.Header().Set("Date", now.Format(http.TimeFormat)); c.undated {
					w.Header()["Date"] = nil
				}
				action, result := r.FormValue("Action"), ""
				if action == "DeleteChangeSet" {
					deleted = append(deleted, r.FormValue("ChangeSetName"))
				} else {
					result = "<Summaries>" + member(fresh, time.Minute) + member(stale, 2*time.Hour) + member("theirs", 2*time.Hour) + "</Summaries>"
				}
				_, _ = fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", action, result)
			}))
			api := cloudformation.NewFromConfig(aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("a", "b", "")})
			Client{api: api}.sweep(t.Context(), "app")
			if server.Close(); !slices.Equal(deleted, c.want) {
				t.Errorf("deleted %v, want %v", deleted, c.want)
			}
		})
	}
}
