package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/trigger"
)

// A scriptedSQS answers in memory.
type scriptedSQS func(r *http.Request, deleting bool) (status int, body string)

func (s scriptedSQS) Do(r *http.Request) (*http.Response, error) {
	status, body := s(r, strings.HasSuffix(r.Header.Get("X-Amz-Target"), "DeleteMessageBatch"))
	w := httptest.NewRecorder()
	w.WriteHeader(status)
	_, _ = w.WriteString(body)
	return w.Result(), r.Context().Err()
}

// listen runs the listener for ten minutes of a bubble's time.
func (s scriptedSQS) listen(t *testing.T, wake func([]trigger.Location)) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	synctest.Test(t, func(t *testing.T) {
		pool := awsclient.NewPool(awsclient.Options{Region: "us-east-1", Base: &aws.Config{
			BaseEndpoint: aws.String("http://127.0.0.1:1"), HTTPClient: s,
			Credentials: credentials.NewStaticCredentialsProvider("testing", "testing", ""),
		}})
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		listenToQueue(ctx, pool, "https://sqs.eu-west-1.example.test/1/q", slog.New(slog.DiscardHandler), wake)
		if took := time.Since(began); took != 10*time.Minute {
			t.Errorf("it returned after %s, want when its context ended", took)
		}
	})
}

var eventAndJunk = fmt.Sprintf(`{"Messages":[{"ReceiptHandle":"junk","Body":"?"},{"ReceiptHandle":"event","Body":%q}]}`,
	`{"Records":[{"s3":{"bucket":{"name":"b"},"object":{"key":"k"}}}]}`)

func TestQueueRecoversWakesAndDeletes(t *testing.T) {
	var seen []string
	receives := 0
	scriptedSQS(func(r *http.Request, deleting bool) (int, string) {
		body, _ := io.ReadAll(r.Body)
		if deleting {
			seen = append(seen, fmt.Sprint("deleted ", strings.Count(string(body), "ReceiptHandle")))
			return 200, "{}"
		}
		if !strings.Contains(string(body), `"WaitTimeSeconds":20`) || !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
			t.Errorf("want a long poll in eu-west-1: %s %v", body, r.Header)
		}
		switch receives++; receives {
		case 1, 2:
			return 403, `{"__type":"AccessDenied"}`
		case 3:
			return 200, eventAndJunk
		}
		<-r.Context().Done()
		return 200, "{}"
	}).listen(t, func(changed []trigger.Location) { seen = append(seen, fmt.Sprint(changed)) })
	if want := []string{"[s3://b/k]", "deleted 2"}; !slices.Equal(seen, want) {
		t.Errorf("got %q, want %q", seen, want)
	}
}

func TestQueueNeverSpins(t *testing.T) {
	for name, c := range map[string]struct {
		status           int
		received, delete string
		most             int
	}{
		"empty at once":  {200, "{}", "", 601},
		"no such queue":  {400, `{"__type":"QueueDoesNotExist"}`, "", 20},
		"not SQS":        {200, "<html>", "", 20},
		"cannot discard": {200, eventAndJunk, `{"Failed":[{"Id":"0","Code":"AccessDenied"}]}`, 20},
	} {
		t.Run(name, func(t *testing.T) {
			receives := 0
			scriptedSQS(func(_ *http.Request, deleting bool) (int, string) {
				if deleting {
					return 200, c.delete
				}
				receives++
				return c.status, c.received
			}).listen(t, func([]trigger.Location) {})
			if receives < 10 || receives > c.most {
				t.Errorf("%d receives in ten minutes, want 10 to %d", receives, c.most)
			}
		})
	}
}

func TestQueueRegion(t *testing.T) {
	for url, want := range map[string]string{
		"https://sqs.eu-west-1.amazonaws.com/1/q":               "eu-west-1",
		"https://sqs.cn-north-1.amazonaws.com.cn/1/q":           "cn-north-1",
		"https://sqs-fips.us-gov-west-1.amazonaws.com/1/q":      "us-gov-west-1",
		"https://vpce-1-a.sqs.us-west-2.vpce.amazonaws.com/1/q": "us-west-2",
		"https://ap-south-1.queue.amazonaws.com/1/q":            "ap-south-1",
		"https://queue.amazonaws.com/1/q":                       "us-east-1",
		"http://127.0.0.1:5000/1/sqs.eu-west-1.fifo":            "",
	} {
		if got := queueRegion(url); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}
