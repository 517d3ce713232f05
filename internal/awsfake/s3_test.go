package awsfake_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/restack/restack/internal/awsfake"
)

func TestS3Reads(t *testing.T) {
	simulate(t, awsfake.Options{Faults: awsfake.Faults{SmallPage: 1}}, func(f fixture) {
		client, ctx := s3.NewFromConfig(f.config()), f.t.Context()
		get := func(in s3.GetObjectInput) error {
			in.Bucket = new("bucket")
			return errOf(client.GetObject(ctx, &in))
		}
		f.CreateBucket("bucket", awsfake.Bucket{Versioned: true, RandomETags: true})
		old, current := f.PutObject("bucket", "a b", []byte("x")), f.PutObject("bucket", "a b", []byte("x"))
		other := f.PutObject("bucket", "c", nil)
		f.ok(get(s3.GetObjectInput{Key: new("a b"), IfNoneMatch: &old.ETag}))
		f.refused(get(s3.GetObjectInput{Key: new("a b"), IfNoneMatch: &current.ETag}), "NotModified")
		f.refused(get(s3.GetObjectInput{Key: new("missing")}), "NoSuchKey")
		head, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: new("bucket"), Key: new("a b"), VersionId: &old.VersionID})
		f.ok(err)
		equal(f, *head.ETag, old.ETag)

		var listed []string
		for pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: new("bucket")}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			f.ok(err)
			listed = append(listed, *page.Contents[0].ETag)
		}
		equal(f, listed, []string{current.ETag, other.ETag})

		f.CreateBucket("bucket", awsfake.Bucket{Versioned: true, DenyList: true, DenyVersions: true})
		f.refused(get(s3.GetObjectInput{Key: new("missing")}), "AccessDenied")
		f.refused(get(s3.GetObjectInput{Key: new("a b"), VersionId: &old.VersionID}), "AccessDenied")
		f.CreateBucket("bucket", awsfake.Bucket{Region: "eu-west-1"})
		f.refused(get(s3.GetObjectInput{Key: new("c")}), "PermanentRedirect")
		client = s3.NewFromConfig(f.config(), func(o *s3.Options) { o.Credentials = aws.AnonymousCredentials{} })
		f.ok(get(s3.GetObjectInput{Key: new("c")}))
	})
}

func TestS3Writes(t *testing.T) {
	simulate(t, awsfake.Options{}, func(f fixture) {
		client, ctx := s3.NewFromConfig(f.config()), f.t.Context()
		put := func(in s3.PutObjectInput) error {
			in.Bucket, in.Key, in.Body = new("bucket"), new("k"), strings.NewReader("x")
			return errOf(client.PutObject(ctx, &in))
		}
		f.CreateBucket("bucket", awsfake.Bucket{})
		f.refused(put(s3.PutObjectInput{IfMatch: new(`"0"`)}), "NoSuchKey")
		f.refused(put(s3.PutObjectInput{ChecksumSHA256: new("AAAA")}), "BadDigest")
		f.ok(put(s3.PutObjectInput{IfNoneMatch: new("*"), ChecksumAlgorithm: types.ChecksumAlgorithmSha256}))
		f.refused(put(s3.PutObjectInput{IfNoneMatch: new("*")}), "PreconditionFailed")
		f.refused(put(s3.PutObjectInput{IfMatch: new("*")}), "NotImplemented")
		head, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: new("bucket"), Key: new("k"), ChecksumMode: types.ChecksumModeEnabled})
		f.ok(err)
		equal(f, len(*head.ChecksumSHA256), 44)

		remove := &s3.DeleteObjectInput{Bucket: new("bucket"), Key: new("k"), IfMatch: new(`"0"`)}
		f.refused(errOf(client.DeleteObject(ctx, remove)), "PreconditionFailed")
		remove.IfMatch = head.ETag
		f.ok(errOf(client.DeleteObject(ctx, remove)))
		equal(f, f.Keys("bucket"), nil)
	})
}
