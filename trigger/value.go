package trigger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/restack/restack/internal/awsclient"
)

// Value is what an SSM parameter or a secret holds.
type Value struct {
	Text    string
	Version string // a parameter's number, or a secret's version id
	Secret  bool   // it is a SecureString or a secret
	// Modified is when a parameter was last written. It is zero for a secret.
	Modified time.Time
}

var errIsValue = errors.New("it is a parameter or a secret, not a file\nGive a path, an https:// URL or s3://bucket/key")

// parseName reads what follows "ssm://" or "secretsmanager://".
func parseName(scheme Scheme, name string) (Location, error) {
	if strings.Trim(name, "/") == "" {
		return Location{}, fmt.Errorf("%s:// names nothing\nAdd a name or an ARN", scheme)
	}
	loc := Location{Scheme: scheme, Key: name}
	if parsed, err := arn.Parse(name); err == nil {
		loc.Region = parsed.Region
	} else if scheme == SSM && strings.Index(name, "/") > 0 {
		loc.Key = "/" + name // a name in a hierarchy always starts with one
	}
	return loc, nil
}

// Value reads an SSM or SecretsManager location, once for each name, Identity
// and region unless the source is Fresh. Nothing of it reaches the Cache.
func (r *Reader) Value(ctx context.Context, src Source) (Value, error) {
	if !src.Location.isValue() {
		return Value{}, readError(src.Location, errors.New("it is not a parameter or a secret\nGive ssm://NAME or secretsmanager://NAME"))
	}
	cfg, err := r.awsConfig(ctx, src)
	if err != nil {
		return Value{}, readError(src.Location, err)
	}
	if src.Location.Region = cmp.Or(src.Location.Region, cfg.Region); src.Location.Region == "" {
		return Value{}, readError(src.Location, errors.New("no region is set\nSet one, as with AWS_REGION"))
	}
	got := r.await(ctx, src)
	if got.err != nil {
		return Value{}, readError(src.Location, got.err)
	}
	return got.value, nil
}

func (r *Reader) fetchValue(ctx context.Context, src Source) (Value, error) {
	cfg, err := r.awsConfig(ctx, src)
	if err != nil {
		return Value{}, err
	}
	cfg = awsclient.ForContent(cfg)
	cfg.Region = src.Location.Region
	if src.Location.Scheme == SSM {
		return getParameter(ctx, cfg, src.Location.Key)
	}
	return getSecret(ctx, cfg, src.Location.Key)
}

func getParameter(ctx context.Context, cfg aws.Config, name string) (Value, error) {
	out, err := ssm.NewFromConfig(cfg).GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: aws.Bool(true)})
	if err != nil {
		return Value{}, valueError(err, cfg.Region, "ssm:GetParameter")
	}
	p := out.Parameter
	if p == nil || p.Value == nil {
		return Value{}, errors.New("the answer holds no value\nCheck the SSM endpoint")
	}
	return Value{
		Text: *p.Value, Version: strconv.FormatInt(p.Version, 10), Secret: p.Type == types.ParameterTypeSecureString,
		Modified: aws.ToTime(p.LastModifiedDate).UTC(),
	}, nil
}

func getSecret(ctx context.Context, cfg aws.Config, name string) (Value, error) {
	out, err := secretsmanager.NewFromConfig(cfg).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &name})
	if err != nil {
		return Value{}, valueError(err, cfg.Region, "secretsmanager:GetSecretValue")
	}
	if out.SecretString == nil {
		return Value{}, errors.New("the secret is binary\nStore it as a string, such as base64")
	}
	return Value{Text: *out.SecretString, Version: aws.ToString(out.VersionId), Secret: true}, nil
}

func valueError(err error, region, action string) error {
	switch code := awsclient.Code(err); {
	case code == "ParameterNotFound", code == "ParameterVersionNotFound", code == "ResourceNotFoundException":
		return fmt.Errorf("%w in %s: %w\nCheck the name, the region and the account", ErrNotFound, region, awsclient.Explain(err))
	case strings.HasPrefix(code, "AccessDenied"), code == "DecryptionFailure", awsclient.StatusCode(err) == http.StatusForbidden:
		return denied(err, "Allow "+action+", and kms:Decrypt if it has a key of its own")
	}
	return awsclient.Explain(err)
}
