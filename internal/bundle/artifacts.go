package bundle

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/trigger"
)

const copyPrefix = "restack/sha256/"

// Artifacts is the bucket that holds copies, each named by its hash. A copy is
// never overwritten or deleted, since a rollback reads the old ones.
type Artifacts struct {
	// Name is empty if there is no bucket.
	Name string
	// Owner is set if the name says whose bucket it must be: anyone can guess such a name and take it.
	Owner   *string
	session *awsclient.Session
}

// NewArtifacts fills in {account} and {region}.
func NewArtifacts(s *awsclient.Session, pattern string) Artifacts {
	if pattern == "" {
		return Artifacts{}
	}
	a := Artifacts{Name: strings.NewReplacer("{account}", s.Account, "{region}", s.Region).Replace(pattern), session: s}
	if strings.Contains(pattern, "{account}") {
		a.Owner = &s.Account
	}
	return a
}

// Location returns where the copy with that hash is, or will be.
func (a Artifacts) Location(sum string) trigger.Location {
	return trigger.Location{Scheme: trigger.S3, Bucket: a.Name, Key: copyPrefix + sum, Region: a.session.Region}
}

// Put makes sure that the copy exists. It calls write only if it does not.
func (a Artifacts) Put(ctx context.Context, sum string, write func(io.Writer) error) (trigger.Location, error) {
	loc := a.Location(sum)
	for pace, tries := (schedule.Pace{First: time.Second, Most: 8 * time.Second}), 1; ; tries++ {
		err := a.put(ctx, loc.Key, sum, write)
		if err == nil {
			return loc, nil
		}
		// A conflict is another upload that is still under way, and may yet fail.
		if awsclient.StatusCode(err) != http.StatusConflict || tries == 5 {
			return loc, a.Explain(err)
		}
		if err := pace.Wait(ctx); err != nil {
			return loc, err
		}
	}
}

func (a Artifacts) put(ctx context.Context, key, sum string, write func(io.Writer) error) error {
	err := a.verify(ctx, key, sum)
	if hasNoCopy(err) {
		err = a.upload(ctx, key, sum, write)
	}
	if awsclient.StatusCode(err) == http.StatusPreconditionFailed {
		return a.verify(ctx, key, sum)
	}
	return err
}

// hasNoCopy allows for a missing key being denied without s3:ListBucket.
func hasNoCopy(err error) bool {
	status := awsclient.StatusCode(err)
	return status == http.StatusNotFound || status == http.StatusForbidden
}

// Explain says what to do about an error from the bucket.
func (a Artifacts) Explain(err error) error {
	advice := ""
	switch awsclient.StatusCode(err) {
	case http.StatusMovedPermanently:
		advice = "\nThe bucket must be in " + a.session.Region + ": use one for each region, as in \"artifacts-{account}-{region}\""
	case http.StatusNotFound:
		advice = "\nCreate the bucket; examples/artifact-bucket.yaml is a template for it"
	case http.StatusForbidden:
		advice = "\nrestack needs s3:GetObject and s3:PutObject on restack/* in it"
	}
	return fmt.Errorf("artifact bucket %s: %w%s", a.Name, awsclient.Explain(err), advice)
}

func checksum(sum string) string {
	raw, _ := hex.DecodeString(sum) // a hash of restack's own making
	return base64.StdEncoding.EncodeToString(raw)
}

func (a Artifacts) verify(ctx context.Context, key, sum string) error {
	head, err := a.session.S3.HeadObject(ctx, &s3.HeadObjectInput{
		Bucket: &a.Name, Key: &key, ExpectedBucketOwner: a.Owner, ChecksumMode: types.ChecksumModeEnabled,
	})
	if err != nil || aws.ToString(head.ChecksumSHA256) == checksum(sum) {
		return err
	}
	// The checksum may be absent or composite, so the bytes decide.
	out, err := a.session.S3.GetObject(ctx, &s3.GetObjectInput{Bucket: &a.Name, Key: &key, ExpectedBucketOwner: a.Owner})
	if err != nil {
		return err
	}
	h := sha256.New()
	_, err = io.Copy(h, out.Body)
	if err = errors.Join(err, out.Body.Close()); err == nil && hex.EncodeToString(h.Sum(nil)) != sum {
		err = fmt.Errorf("%s does not hold the bytes that its name promises\nFind out who changed it, then delete it", key)
	}
	return err
}

// upload spools to a file, since signing and retries need a body that can be read again.
func (a Artifacts) upload(ctx context.Context, key, sum string, write func(io.Writer) error) error {
	spool, err := os.CreateTemp("", "restack-")
	if err != nil {
		return err
	}
	defer func() { _ = spool.Close() }()
	// With no name, not even a crash leaves it behind.
	if err := os.Remove(spool.Name()); err != nil {
		return err
	}
	h := sha256.New()
	if err := write(io.MultiWriter(spool, h)); err != nil {
		return err
	}
	if hex.EncodeToString(h.Sum(nil)) != sum {
		return trigger.ErrMoved
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err = a.session.S3.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &a.Name, Key: &key, ExpectedBucketOwner: a.Owner, Body: spool,
		IfNoneMatch: aws.String("*"), ChecksumSHA256: aws.String(checksum(sum)),
	})
	return err
}
