package customres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/reconcile"
)

const (
	// Some providers filter on the subject.
	subject = "AWS CloudFormation custom resource request"
	// readyWait is how long a new function may take to become ready.
	readyWait = 2 * time.Minute
	// mostRead bounds an answer, which is then stored in the record.
	mostRead = 1 << 20
)

// exchange gets the answer to m. After an error it is not known whether m was delivered.
func (r *runner) exchange(ctx context.Context, m *message) (a answer, err error) {
	r.job.Report(reconcile.Event{Resource: m.To.Type, Status: m.status("IN_PROGRESS")})
	if m.To.Mode == Invoke {
		a, err = r.invoke(ctx, *m)
	} else {
		a, err = r.post(ctx, m)
	}
	if cfn.IsRefusal(err) && m.Sent.IsZero() {
		a, err = answer{refused: true, problem: "could not be sent: " + awsclient.Explain(err).Error()}, nil
	}
	if err != nil {
		return a, awsclient.Explain(err)
	}
	status := "COMPLETE"
	if !a.ok() {
		status = "FAILED"
	}
	r.job.Report(reconcile.Event{Resource: m.To.Type, Status: m.status(status)})
	return a, nil
}

func (m message) status(phase string) string {
	if m.Undo {
		return "UPDATE_ROLLBACK_" + phase
	}
	return map[requestType]string{create: "CREATE_", update: "UPDATE_", remove: "DELETE_"}[m.Type] + phase
}

func (r *runner) invoke(ctx context.Context, m message) (answer, error) {
	bounded, cancel := context.WithTimeout(awsclient.Patient(ctx), m.Timeout)
	defer cancel()
	out, err := r.callFunction(bounded, m, lambdatypes.InvocationTypeRequestResponse, m.event("", ""))
	switch {
	case err != nil && bounded.Err() != nil && ctx.Err() == nil:
		return m.silence(), nil
	case err != nil:
		return answer{}, err
	case out.FunctionError != nil:
		var crash struct{ ErrorMessage string }
		_ = json.Unmarshal(out.Payload, &crash) // the kind of error will do
		return answer{problem: "failed, since the function crashed: " + cmp.Or(crash.ErrorMessage, *out.FunctionError)}, nil
	case len(out.Payload) > mostRead:
		return answer{problem: fmt.Sprintf("got an answer of %d bytes, and the limit is %d", len(out.Payload), mostRead)}, nil
	}
	return m.read(out.Payload, ""), nil
}

// providerConfig is for the provider's own region.
func (r *runner) providerConfig(m message) aws.Config {
	cfg := r.session.Config
	if parsed, err := arn.Parse(m.To.Token); err == nil {
		cfg.Region = parsed.Region
	}
	return cfg
}

func (r *runner) callFunction(ctx context.Context, m message, how lambdatypes.InvocationType, payload []byte) (*lambda.InvokeOutput, error) {
	client := lambda.NewFromConfig(r.providerConfig(m))
	pace, deadline := schedule.Pace{First: time.Second, Most: 10 * time.Second}, time.Now().Add(readyWait)
	for {
		if err := r.job.Check(ctx); err != nil {
			return nil, err
		}
		out, err := client.Invoke(ctx, &lambda.InvokeInput{FunctionName: &m.To.Token, InvocationType: how, Payload: payload})
		if code := awsclient.Code(err); code != "ResourceNotReadyException" && code != "ResourceConflictException" || time.Now().After(deadline) {
			return out, err
		}
		if err := pace.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// post looks in the mailbox before it sends: an earlier run's answer may be
// waiting, and a bucket that does not work must be found before the provider acts.
func (r *runner) post(ctx context.Context, m *message) (answer, error) {
	for pace := (schedule.Pace{First: 100 * time.Millisecond, Most: 5 * time.Second}); ; {
		left := m.Timeout - time.Since(m.Sent)
		a, found, err := m.fetch(ctx, r.session, r.State.StackID)
		switch {
		case err != nil || found:
			return a, err
		case m.Sent.IsZero():
			if err = r.send(ctx, *m); err == nil {
				m.Sent = time.Now()
				err = r.checkpoint(ctx)
			}
		case left <= 0:
			return m.silence(), nil
		default:
			pace.Most = min(pace.Most, left)
			err = pace.Wait(ctx)
		}
		if err != nil {
			return answer{}, err
		}
	}
}

// renewCredentials replaces those that would expire within the timeout, since a presigned URL dies with them.
// If they cannot be had, signing says so.
func (r *runner) renewCredentials(ctx context.Context, timeout time.Duration) {
	provider := r.session.Config.Credentials
	tooShort := func() (time.Duration, bool) {
		keys, err := provider.Retrieve(ctx)
		life := time.Until(keys.Expires)
		return life, err == nil && keys.CanExpire && life < timeout
	}
	if cache, ok := provider.(interface{ Invalidate() }); ok {
		if _, short := tooShort(); short {
			cache.Invalidate()
		}
		if life, short := tooShort(); short {
			r.job.Report(reconcile.Event{Message: fmt.Sprintf("the provider must answer within %s, when the credentials that sign its ResponseURL expire", life.Truncate(time.Second))})
		}
	}
}

func (r *runner) send(ctx context.Context, m message) error {
	r.renewCredentials(ctx, m.Timeout)
	bucket := bundle.NewArtifacts(r.session, m.Mailbox.Bucket)
	// Providers send an empty Content-Type and no other header, so nothing but the host may be signed.
	signed, err := s3.NewPresignClient(r.session.S3).PresignPutObject(ctx,
		&s3.PutObjectInput{Bucket: &bucket.Name, Key: &m.Mailbox.Key}, s3.WithPresignExpires(m.urlLife()))
	if err != nil {
		return err
	}
	payload := m.event(r.State.StackID, signed.URL)
	if !m.To.isTopic() {
		_, err := r.callFunction(ctx, m, lambdatypes.InvocationTypeEvent, payload)
		return err
	}
	if err := r.job.Check(ctx); err != nil {
		return err
	}
	_, err = sns.NewFromConfig(r.providerConfig(m)).Publish(ctx, &sns.PublishInput{TopicArn: &m.To.Token, Subject: aws.String(subject), Message: aws.String(string(payload))})
	return err
}

func (m message) fetch(ctx context.Context, session *awsclient.Session, stackID string) (a answer, found bool, err error) {
	bucket := bundle.NewArtifacts(session, m.Mailbox.Bucket)
	out, err := session.S3.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket.Name, Key: &m.Mailbox.Key, ExpectedBucketOwner: bucket.Owner})
	// Without s3:ListBucket, "not yet" is a denial.
	if code := awsclient.Code(err); code == "NoSuchKey" || code == "AccessDenied" {
		return a, false, nil
	}
	if awsclient.StatusCode(err) == http.StatusMovedPermanently && m.Sent.IsZero() {
		return answer{refused: true, problem: "could not be sent: " + bucket.Explain(err).Error()}, true, nil
	}
	if err != nil {
		return a, false, bucket.Explain(err)
	}
	body, err := io.ReadAll(io.LimitReader(out.Body, mostRead))
	if err = errors.Join(err, out.Body.Close()); err != nil {
		return a, false, fmt.Errorf("read the response: %w", err)
	}
	a = m.read(body, stackID)
	a.delivered = true
	return a, true, nil
}

// emptyMailboxes deletes the responses that are stored. One that cannot be deleted is reported, and given up.
func (r *runner) emptyMailboxes(ctx context.Context) {
	r.State.Read = slices.DeleteFunc(r.State.Read, func(box mailbox) bool {
		bucket := bundle.NewArtifacts(r.session, box.Bucket)
		_, err := r.session.S3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &bucket.Name, Key: &box.Key, ExpectedBucketOwner: bucket.Owner})
		if cfn.IsRefusal(err) {
			r.Spoken.Said = append(r.Spoken.Said, fmt.Sprintf("the response s3://%s/%s is left: %v", bucket.Name, box.Key, awsclient.Explain(err)))
		}
		return err == nil || cfn.IsRefusal(err)
	})
}
