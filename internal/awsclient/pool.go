// Package awsclient makes AWS clients that share credentials, retries and rate
// limits, and puts their errors in plain words. Start with [NewPool].
package awsclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
)

// Identity says where to act and as whom. Empty fields take the pool's defaults.
type Identity struct {
	Region      string `json:"region,omitempty"`
	Profile     string `json:"profile,omitempty"`
	RoleARN     string `json:"role_arn,omitempty"`
	ExternalID  string `json:"external_id,omitempty"`
	SessionName string `json:"session_name,omitempty"`
}

// Call describes one HTTP attempt. Service is the SDK's id, such as "CloudFormation".
type Call struct {
	Service, Operation string
	Throttled          bool
}

// Options configure a Pool.
type Options struct {
	Region, Profile string      // for identities that name none
	Version         string      // shown in the user agent
	Base            *aws.Config // replaces the SDK's chain, for tests
	OnCall          func(Call)  // called concurrently, after each attempt
}

// Session holds the clients of one identity in one region.
type Session struct {
	Identity                              Identity // with the pool's defaults filled in
	Account, Region, Partition, URLSuffix string
	Config                                aws.Config
	CloudFormation                        *cloudformation.Client
	S3                                    *s3.Client
	// Throttled reports whether CloudFormation calls are being held back. It may be nil.
	Throttled func() bool
}

// Pool caches configurations and sessions. It is safe for concurrent use.
type Pool struct {
	opts        Options
	profiles    memo[string, aws.Config]
	credentials memo[Identity, *credentials] // keyed without the region
	configs     memo[Identity, aws.Config]
	accounts    memo[string, string] // by profile
	limits      memo[scope, *limits]
	sessions    memo[Identity, *Session]
	callers     callers
}

// scope is what CloudFormation counts requests by.
type scope struct{ account, region string }

var (
	regionName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	accountID  = regexp.MustCompile(`^\d{12}$`)

	errNoRegion = errors.New("no AWS region is set\n" +
		"Pass --region, set AWS_REGION, or set region in the config or the AWS profile")
)

// NewPool returns a Pool that has read nothing yet.
func NewPool(opts Options) *Pool { return &Pool{opts: opts} }

// Config returns the SDK configuration of id without using the network.
// Its Region is empty if nothing sets one.
func (p *Pool) Config(ctx context.Context, id Identity) (aws.Config, error) {
	id = p.withDefaults(id)
	return p.configs.get(ctx, id, func(ctx context.Context) (aws.Config, error) {
		return p.newConfig(ctx, id)
	})
}

// Session returns the clients of id, which needs a region from somewhere.
func (p *Pool) Session(ctx context.Context, id Identity) (*Session, error) {
	id = p.withDefaults(id)
	return p.sessions.get(ctx, id, func(ctx context.Context) (*Session, error) {
		return p.newSession(ctx, id)
	})
}

func (p *Pool) withDefaults(id Identity) Identity {
	id.Region = cmp.Or(id.Region, p.opts.Region)
	id.Profile = cmp.Or(id.Profile, p.opts.Profile)
	return id
}

func (p *Pool) newConfig(ctx context.Context, id Identity) (aws.Config, error) {
	cfg, err := p.profiles.get(ctx, id.Profile, func(ctx context.Context) (aws.Config, error) {
		return p.newProfile(ctx, id.Profile)
	})
	if err != nil {
		return aws.Config{}, err
	}
	cfg.Region = cmp.Or(id.Region, cfg.Region)
	if cfg.Region != "" && !regionName.MatchString(cfg.Region) {
		return aws.Config{}, fmt.Errorf("%q is not an AWS region\nUse a name such as us-east-1", cfg.Region)
	}
	creds, err := p.credentialsOf(ctx, id, cfg)
	if err != nil {
		return aws.Config{}, err
	}
	cfg.Credentials = creds
	return with(cfg, eachAttempt("RestackReload", creds.reloadIfRejected)), nil
}

// newProfile builds what all identities of one profile have in common.
func (p *Pool) newProfile(ctx context.Context, profile string) (aws.Config, error) {
	cfg, err := p.load(ctx, profile, "")
	if err != nil {
		return aws.Config{}, err
	}
	cfg.HTTPClient = shareClient(cfg.HTTPClient)
	cfg.Retryer = newRetryer
	cfg = with(cfg, awsmiddleware.AddUserAgentKeyValue("restack", cmp.Or(p.opts.Version, "dev")))
	if p.opts.OnCall != nil {
		cfg = with(cfg, reportTo(p.opts.OnCall))
	}
	return cfg, nil
}

// load reads the environment and the shared files anew.
func (p *Pool) load(ctx context.Context, profile, fallbackRegion string) (aws.Config, error) {
	if p.opts.Base != nil {
		return p.opts.Base.Copy(), nil
	}
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithSharedConfigProfile(profile),
		config.WithDefaultRegion(fallbackRegion),
		// The SDK would give a profile's role 15 minutes, which is too short for a presigned URL.
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) { o.Duration = cmp.Or(o.Duration, roleDuration) }),
		config.WithHTTPClient(newHTTPClient()))
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return cfg, &explained{cause: err, text: fmt.Sprintf("AWS profile %q does not exist\n"+
			"Add it to ~/.aws/config, or correct --profile, AWS_PROFILE or profile in the config", missing.Profile)}
	}
	if err != nil {
		return cfg, fmt.Errorf("load AWS settings: %w", err)
	}
	return cfg, nil
}

func (p *Pool) newSession(ctx context.Context, id Identity) (*Session, error) {
	cfg, err := p.Config(ctx, id)
	if err != nil {
		return nil, err
	}
	if cfg.Region == "" {
		return nil, errNoRegion
	}
	if id.Region == "" {
		id.Region = cfg.Region
		return p.Session(ctx, id)
	}
	account, err := p.account(ctx, id, cfg)
	if err != nil {
		return nil, err
	}
	limits, err := p.limits.get(ctx, scope{account, id.Region}, func(context.Context) (*limits, error) {
		return newLimits(), nil
	})
	if err != nil {
		return nil, err
	}
	p.callers.acts(id.Profile, scope{account, id.Region})
	cfg = with(cfg, eachAttempt("RestackRate", limits.pace))
	partition, suffix := Partition(id.Region)
	return &Session{
		Identity: id, Account: account, Region: id.Region, Partition: partition, URLSuffix: suffix,
		Config: cfg, CloudFormation: cloudformation.NewFromConfig(cfg), S3: NewS3(cfg), Throttled: limits.engaged,
	}, nil
}

func (p *Pool) account(ctx context.Context, id Identity, cfg aws.Config) (string, error) {
	if id.RoleARN != "" {
		return roleAccount(id.RoleARN)
	}
	return p.accounts.get(ctx, id.Profile, func(ctx context.Context) (string, error) {
		return p.callerAccount(ctx, id.Profile, cfg)
	})
}

func roleAccount(role string) (string, error) {
	parsed, err := arn.Parse(role)
	if err != nil || parsed.Service != "iam" || !accountID.MatchString(parsed.AccountID) ||
		!strings.HasPrefix(parsed.Resource, "role/") {
		return "", fmt.Errorf("assume role: %q is not a role's ARN\nWrite it as arn:aws:iam::123456789012:role/NAME", role)
	}
	return parsed.AccountID, nil
}

// with adds an option without touching the slice that other copies of cfg share.
func with(cfg aws.Config, option func(*middleware.Stack) error) aws.Config {
	cfg.APIOptions = slices.Clip(append(slices.Clip(cfg.APIOptions), option))
	return cfg
}
