package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/trigger"
)

const (
	// The most that SQS allows.
	queueWaitSeconds = 20
	queueBatch       = 10

	// The least time from one receive to the next, for a server that answers at once.
	queueBusyGap = 20 * time.Millisecond
	queueIdleGap = time.Second

	queueFirstRetry = time.Second
	queueLastRetry  = time.Minute
)

// listenToQueue calls wake with the objects that the S3 events in an SQS queue
// name, until ctx ends. It deletes every message, and outlasts every error.
func listenToQueue(ctx context.Context, pool *awsclient.Pool, url string, log *slog.Logger, wake func(changed []trigger.Location)) {
	q := eventQueue{pool: pool, url: url, log: log.With("queue", url), wake: wake}
	var retry time.Duration
	for {
		began := time.Now()
		received, err := q.receiveBatch(ctx)
		if ctx.Err() != nil {
			return
		}
		gap := queueIdleGap
		if received > 0 {
			gap = queueBusyGap
		}
		pause := gap - time.Since(began)
		if err != nil {
			retry = min(max(2*retry, queueFirstRetry), queueLastRetry)
			pause = retry
			q.log.Warn("cannot use the queue; changes are still found by polling", "error", awsclient.Explain(err), "retry_in", retry)
		} else if retry > 0 {
			retry = 0
			q.log.Info("the queue works again")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

type eventQueue struct {
	pool *awsclient.Pool
	url  string
	log  *slog.Logger
	wake func([]trigger.Location)
}

// receiveBatch handles one batch of messages, and returns its size.
func (q eventQueue) receiveBatch(ctx context.Context) (int, error) {
	cfg, err := q.pool.Config(ctx, awsclient.Identity{Region: queueRegion(q.url)})
	if err != nil {
		return 0, err
	}
	client := sqs.NewFromConfig(cfg)
	out, err := client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &q.url, MaxNumberOfMessages: queueBatch, WaitTimeSeconds: queueWaitSeconds,
	})
	if err != nil || len(out.Messages) == 0 {
		return 0, err
	}
	var changed []trigger.Location
	for _, m := range out.Messages {
		changed = append(changed, trigger.ParseEvent([]byte(aws.ToString(m.Body)))...)
	}
	q.log.Debug("received", "messages", len(out.Messages), "objects", len(changed))
	if len(changed) > 0 {
		q.wake(changed)
	}
	return len(out.Messages), q.deleteMessages(ctx, client, out.Messages)
}

func (q eventQueue) deleteMessages(ctx context.Context, client *sqs.Client, messages []types.Message) error {
	in := &sqs.DeleteMessageBatchInput{QueueUrl: &q.url}
	for i, m := range messages {
		in.Entries = append(in.Entries, types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle})
	}
	out, err := client.DeleteMessageBatch(ctx, in)
	if err != nil {
		return err
	}
	if len(out.Failed) > 0 {
		return fmt.Errorf("%d of %d messages were not deleted: %s", len(out.Failed), len(messages), aws.ToString(out.Failed[0].Code))
	}
	return nil
}

// queueHost matches sqs.REGION, also behind a VPC endpoint's name, and the older REGION.queue.
var queueHost = regexp.MustCompile(`^https?://(?:(?:[^/]+\.)?sqs(?:-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)|([a-z]+(?:-[a-z]+)+-\d+)\.queue|(queue\.amazonaws))\.`)

// queueRegion returns the region in a queue's URL, or "".
func queueRegion(url string) string {
	m := queueHost.FindStringSubmatch(url)
	switch {
	case m == nil:
		return ""
	case m[3] != "":
		return "us-east-1"
	}
	return m[1] + m[2]
}
