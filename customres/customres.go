// Package customres runs a CloudFormation custom resource provider as a
// resource of its own, whose Data comes back as values. Bind a [Spec] with a
// [Kind], and give both to package reconcile.
//
// Delivery is at least once: after a crash a request may be sent again, with
// the same RequestId.
package customres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// KindName is the kind in a custom resource's record key.
const KindName = "custom_resource"

const defaultTimeout = 15 * time.Minute

// Mode is how requests reach the provider.
type Mode string

// The modes.
const (
	// Stack has CloudFormation send them, from a generated stack.
	Stack Mode = "stack"
	// Direct speaks CloudFormation's protocol, with a presigned URL for the response.
	Direct Mode = "direct"
	// Invoke calls a Lambda function, and takes what it returns as the response.
	Invoke Mode = "invoke"
)

// Spec is the desired state of a custom resource. Its name is that in its record's key.
type Spec struct {
	Identity Identity
	// Mode is Stack if it is empty.
	Mode Mode
	// ServiceToken is the ARN of a Lambda function or an SNS topic.
	ServiceToken reconcile.Text
	// ResourceType gets the prefix "Custom::" if it lacks it, except in Invoke mode.
	ResourceType string
	Properties   map[string]Property
	// Attributes names the keys of Data that Stack mode returns.
	Attributes []string
	// SensitiveAttributes names the keys of Data that are secret. Stack mode refuses it.
	SensitiveAttributes []string
	// Triggers travel as one hash, in the property RestackTrigger.
	Triggers map[string]reconcile.Text
	// ArtifactBucket takes the responses in Direct mode. It may hold {account} and {region}.
	ArtifactBucket string
	Timeouts       Timeouts
	// Partial says that something is known only after apply.
	Partial bool
	// Secrets are masked in whatever is said about the resource, as are secret properties.
	Secrets []string
}

// Property is a scalar, a list or a map: exactly one of Scalar, List and Map is not nil.
type Property struct {
	// Scalar is a string, a number or a bool.
	Scalar json.RawMessage
	List   []Property
	Map    map[string]Property
	// Secret and Unknown are said of a scalar. An unknown one needs no value.
	Secret, Unknown bool
}

// Identity says as whom to act. It is stored, so that a resource can be deleted once its spec has gone.
type Identity struct {
	Region      string `json:"region,omitempty"`
	Profile     string `json:"profile,omitempty"`
	RoleARN     string `json:"role_arn,omitempty"`
	ExternalID  string `json:"external_id,omitempty"`
	SessionName string `json:"session_name,omitempty"`
}

// Timeouts bound the wait for each answer. Zero means 15 minutes.
type Timeouts struct {
	Create time.Duration `json:"create,omitempty"`
	Update time.Duration `json:"update,omitempty"`
	Delete time.Duration `json:"delete,omitempty"`
}

func (t Timeouts) of(what requestType) time.Duration {
	return cmp.Or(map[requestType]time.Duration{create: t.Create, update: t.Update, remove: t.Delete}[what], defaultTimeout)
}

// Kind observes and runs custom resources. It implements [reconcile.Kind].
type Kind struct {
	// AWS returns the configuration of an identity, and fails if that is not in the account.
	AWS func(ctx context.Context, id Identity, account string) (aws.Config, error)
}

// Bind returns the spec as the engine sees it. The resource offers the fields
// id and old_resource_properties, and its Data as outputs.
func (k Kind) Bind(spec Spec) reconcile.Spec {
	spec.Mode = cmp.Or(spec.Mode, Stack)
	return bound{k, spec}
}

func (k Kind) session(ctx context.Context, id Identity, key store.Key) (*awsclient.Session, error) {
	cfg, err := k.AWS(ctx, id, key.Account)
	if err != nil {
		return nil, err
	}
	partition, suffix := awsclient.Partition(key.Region)
	return &awsclient.Session{
		Account: key.Account, Region: key.Region, Partition: partition, URLSuffix: suffix,
		Config: cfg, CloudFormation: cloudformation.NewFromConfig(cfg), S3: awsclient.NewS3(cfg),
	}, nil
}

// request is what the journal holds: one of Wrapped and Spoken.
type request struct {
	// State is the resource's as far as the request has come.
	State   state           `json:"state"`
	Wrapped *wrappedRequest `json:"wrapped,omitempty"`
	Spoken  *spokenRequest  `json:"spoken,omitempty"`
}

// runner carries out one stored request.
type runner struct {
	request
	job     *reconcile.Job
	session *awsclient.Session
}

// Run implements [reconcile.Kind].
func (k Kind) Run(ctx context.Context, job *reconcile.Job) (outcome reconcile.Outcome, err error) {
	r := &runner{job: job}
	if err := json.Unmarshal(job.Request, &r.request); err != nil {
		return outcome, fmt.Errorf("read the stored request: %w", err)
	}
	if r.session, err = k.session(ctx, r.State.Identity, job.Record.Key); err != nil {
		return outcome, err
	}
	if r.Wrapped != nil {
		outcome, err = r.runWrapped(ctx)
	} else {
		outcome, err = r.runSpoken(ctx)
	}
	outcome.Message = r.mask(outcome.Message)
	return outcome, secret.Error(err, r.State.secrets())
}

func (r *runner) mask(text string) string { return secret.Mask(text, r.State.secrets()) }

func (r *runner) checkpoint(ctx context.Context) error {
	data, err := json.Marshal(r.request)
	if err != nil {
		return err
	}
	return r.job.Checkpoint(ctx, data)
}

// PrepareDelete implements [reconcile.Kind].
func (k Kind) PrepareDelete(ctx context.Context, rec *store.Record) (json.RawMessage, error) {
	st, err := resource.StateOf[state](rec)
	if err != nil || len(rec.State) == 0 || st.Current != nil && st.Wrapper != "" && !resource.Owned(rec, rec.ID) {
		return nil, err
	}
	session, err := k.session(ctx, st.Identity, rec.Key)
	if err != nil {
		return nil, err
	}
	r := request{State: st}
	if st.Wrapper != "" {
		r.Wrapped, err = unwrap(ctx, session, st)
	} else {
		r.Spoken, err = r.State.farewell(ctx, session)
	}
	if err != nil || r.Wrapped == nil && r.Spoken == nil {
		return nil, err
	}
	return json.Marshal(r)
}
