package awsclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

const (
	roleDuration = time.Hour // the most that every role allows, chained or not
	renewBefore  = 5 * time.Minute
	// recheckAfter gives the SDK's own cache a chance to renew ahead of time.
	recheckAfter = time.Minute
)

var errNoCredentials = errors.New("no AWS credentials were found")

// credentialsError marks a call that was never sent, for want of credentials.
type credentialsError struct{ cause error }

func (e *credentialsError) Error() string { return "get credentials: " + e.cause.Error() }
func (e *credentialsError) Unwrap() error { return e.cause }

// credentials is a provider that starts over when AWS rejects what it gave.
// The SDK reads the shared files only once, which would strand a daemon.
type credentials struct {
	open    func(context.Context) (aws.CredentialsProvider, error)
	current atomic.Pointer[generation]
}

// generation is what is known between two rejections.
type generation struct {
	provider atomic.Pointer[aws.CredentialsProvider]
	keys     memo[struct{}, aws.Credentials]
}

func newCredentials(open func(context.Context) (aws.CredentialsProvider, error)) *credentials {
	c := &credentials{open: open}
	c.current.Store(newGeneration())
	return c
}

func newGeneration() *generation {
	return &generation{keys: memo[struct{}, aws.Credentials]{expiry: recheckAt}}
}

func recheckAt(keys aws.Credentials) time.Time {
	if !keys.CanExpire {
		return time.Time{}
	}
	return time.Now().Add(min(time.Until(keys.Expires), recheckAfter))
}

// Retrieve implements aws.CredentialsProvider.
func (c *credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	g := c.current.Load()
	return g.keys.get(ctx, struct{}{}, func(ctx context.Context) (aws.Credentials, error) {
		keys, err := c.retrieve(ctx, g)
		if err != nil {
			g.provider.Store(nil) // someone may log in before the next try
			return keys, &credentialsError{err}
		}
		return keys, nil
	})
}

// Invalidate makes the next Retrieve get new credentials, as the SDK's own cache does.
func (c *credentials) Invalidate() { c.current.Store(newGeneration()) }

func (c *credentials) retrieve(ctx context.Context, g *generation) (aws.Credentials, error) {
	if provider := g.provider.Load(); provider != nil {
		return (*provider).Retrieve(ctx)
	}
	provider, err := c.open(ctx)
	if err != nil {
		return aws.Credentials{}, err
	}
	g.provider.Store(&provider)
	return provider.Retrieve(ctx)
}

func (c *credentials) reloadIfRejected(_ context.Context, send func() error) error {
	used := c.current.Load()
	err := send()
	if isRejection(err) && !isUnsent(err) {
		c.current.CompareAndSwap(used, newGeneration())
	}
	return err
}

// credentialsOf returns the provider that all regions of id share. STS is
// called in the region that asks first.
func (p *Pool) credentialsOf(ctx context.Context, id Identity, cfg aws.Config) (*credentials, error) {
	cfg.Region = cmp.Or(cfg.Region, homeRegion(id.RoleARN))
	if id.RoleARN == "" {
		id = Identity{Profile: id.Profile}
	} else if _, err := roleAccount(id.RoleARN); err != nil {
		return nil, err
	}
	id.Region = ""
	return p.credentials.get(ctx, id, func(context.Context) (*credentials, error) {
		return newCredentials(func(ctx context.Context) (aws.CredentialsProvider, error) {
			if id.RoleARN != "" {
				return p.openRole(ctx, id, cfg.Region)
			}
			return p.openProfile(ctx, id.Profile, cfg)
		}), nil
	})
}

func (p *Pool) openRole(ctx context.Context, id Identity, region string) (aws.CredentialsProvider, error) {
	cfg, err := p.Config(ctx, Identity{Profile: id.Profile, Region: region})
	if err != nil {
		return nil, err
	}
	role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), id.RoleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(id.SessionName, "restack")
		o.Duration = roleDuration
		if id.ExternalID != "" {
			o.ExternalID = &id.ExternalID
		}
	})
	return aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewBefore }), nil
}

func (p *Pool) openProfile(ctx context.Context, profile string, cfg aws.Config) (aws.CredentialsProvider, error) {
	loaded, err := p.load(ctx, profile, cfg.Region)
	if err != nil {
		return nil, err
	}
	provider := loaded.Credentials
	if provider == nil || aws.IsCredentialsProvider(provider, aws.AnonymousCredentials{}) {
		return nil, errNoCredentials
	}
	if cache, ok := provider.(*aws.CredentialsCache); ok && p.opts.Base != nil {
		cache.Invalidate()
	}
	cfg.Credentials = provider
	return provider, p.checkAccount(ctx, profile, cfg)
}

// checkAccount refuses reloaded credentials of another account, since sessions
// already handed out would write there under the old account's name.
func (p *Pool) checkAccount(ctx context.Context, profile string, cfg aws.Config) error {
	want, known := p.accounts.peek(profile)
	if !known {
		return nil
	}
	got, err := p.callerAccount(ctx, profile, cfg)
	if err == nil && got != want {
		return fmt.Errorf("the AWS credentials are now for account %s, not %s\n"+
			"Restore them, or restart restack to use the new account", got, want)
	}
	return err
}

func (p *Pool) callerAccount(ctx context.Context, profile string, cfg aws.Config) (string, error) {
	out, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", Explain(err)
	}
	if aws.ToString(out.Account) == "" {
		return "", errors.New("GetCallerIdentity: the answer names no account\nCheck that AWS_ENDPOINT_URL points at AWS or an emulator")
	}
	p.callers.is(profile, aws.ToString(out.Arn))
	return *out.Account, nil
}

// homeRegion is a region in the role's partition, for when none is set.
func homeRegion(roleARN string) string {
	for _, p := range partitions {
		if strings.HasPrefix(roleARN, "arn:"+p.name+":") {
			return p.home
		}
	}
	return "us-east-1"
}
