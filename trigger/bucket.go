package trigger

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/restack/restack/internal/awsclient"
)

const regionHeader = "X-Amz-Bucket-Region"

// bucket finds the way to an object: in which region, and signed or not. After
// a call that succeeds, region and anonymous say which way worked.
type bucket struct {
	name        string
	client      *s3.Client
	credentials aws.CredentialsProvider
	region      string
	anonymous   bool
	signedOnly  bool
}

// An operation calls S3 with route among its options.
type operation func(route func(*s3.Options)) error

// unsignedError says why there were no credentials to sign with.
type unsignedError struct{ error }

func (r *Reader) bucket(ctx context.Context, src Source, known hint) (*bucket, error) {
	if src.Location.isPrefix() {
		return nil, errors.New("it is a bucket or a prefix, not an object\nName one object in it")
	}
	return r.connect(ctx, src, known)
}

func (r *Reader) connect(ctx context.Context, src Source, known hint) (*bucket, error) {
	loc := src.Location
	cfg, err := r.awsConfig(ctx, src)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clients[src.Identity] == nil {
		r.clients[src.Identity] = awsclient.NewS3(awsclient.ForContent(cfg))
	}
	return &bucket{
		name:        loc.Bucket,
		client:      r.clients[src.Identity],
		credentials: cfg.Credentials,
		region:      cmp.Or(r.regions[loc.Bucket], known.Content.Region, loc.Region, cfg.Region, "us-east-1"),
		anonymous:   known.Anonymous,
	}, nil
}

func (r *Reader) awsConfig(ctx context.Context, src Source) (aws.Config, error) {
	if src.AWS != nil {
		return src.AWS(ctx)
	}
	return r.defaultAWS.Config(ctx, awsclient.Identity{})
}

func (r *Reader) learnRegion(b *bucket) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.regions[b.name] = b.region
}

// call tries the way that worked last, then the other one if that is refused.
// If both are refused it returns the signed attempt's error, which says more.
func (b *bucket) call(ctx context.Context, op operation) error {
	b.anonymous = b.anonymous && !b.signedOnly
	first := b.try(ctx, op)
	if !isRefusal(first) || b.signedOnly {
		return first
	}
	b.anonymous = !b.anonymous
	second := b.try(ctx, op)
	if b.anonymous && isRefusal(second) {
		return first
	}
	return second
}

func isRefusal(err error) bool {
	if _, ok := errors.AsType[unsignedError](err); ok {
		return true
	}
	// An expired token, or an unsigned read under KMS, is a 400.
	status := awsclient.StatusCode(err)
	return status == http.StatusForbidden || status == http.StatusUnauthorized || status == http.StatusBadRequest
}

// try runs op, and again if S3 says that the bucket is in another region.
func (b *bucket) try(ctx context.Context, op operation) error {
	if !b.anonymous {
		if b.credentials == nil || aws.IsCredentialsProvider(b.credentials, aws.AnonymousCredentials{}) {
			return unsignedError{errors.New("the object is not public\nSet AWS credentials, and check the key")}
		}
		if _, err := b.credentials.Retrieve(ctx); err != nil {
			return unsignedError{err}
		}
	}
	err := op(b.route)
	if region := b.regionFrom(ctx, err); region != "" && region != b.region {
		b.region = region
		return op(b.route)
	}
	return err
}

func (b *bucket) route(o *s3.Options) {
	o.Region, o.Credentials = b.region, b.credentials
	if b.anonymous {
		o.Credentials = nil
	}
}

func (b *bucket) regionFrom(ctx context.Context, err error) string {
	if region := errorHeader(err).Get(regionHeader); region != "" || !isMisdirected(err) {
		return region
	}
	out, err := b.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &b.name}, b.route)
	if err != nil {
		return errorHeader(err).Get(regionHeader) // sent even with a denial
	}
	return aws.ToString(out.BucketRegion)
}

func isMisdirected(err error) bool {
	switch awsclient.Code(err) {
	case "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return true
	}
	status := awsclient.StatusCode(err)
	return status == http.StatusMovedPermanently || status == http.StatusTemporaryRedirect
}

func errorHeader(err error) http.Header {
	if re, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && re.Response != nil && re.Response.Response != nil {
		return re.Response.Header
	}
	return nil
}
