package trigger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/restack/restack/internal/awsclient"
)

// Stat describes an S3 object with one HEAD request, whatever the Reader has
// seen. A location with a Version is asked for only as the source's identity,
// so success shows that this identity can read that version. SHA256 is set only
// if the ETag matches a hint.
func (r *Reader) Stat(ctx context.Context, src Source) (Content, error) {
	content, err := r.stat(ctx, src)
	if err != nil {
		return Content{}, readError(src.Location, err)
	}
	return content, nil
}

func (r *Reader) stat(ctx context.Context, src Source) (Content, error) {
	loc := src.Location
	if loc.Scheme != S3 {
		return Content{}, errors.New("only an S3 object can be described without reading it")
	}
	latest := src
	latest.Location.Version = ""
	hints := []hint{r.loadHint(src), r.loadHint(latest)}
	b, err := r.bucket(ctx, src, cmp.Or(hints[0], hints[1]))
	if err != nil {
		return Content{}, err
	}
	b.signedOnly = loc.Version != ""
	var out *s3.HeadObjectOutput
	err = b.call(ctx, func(route func(*s3.Options)) (err error) {
		out, err = b.client.HeadObject(ctx, &s3.HeadObjectInput{
			Bucket: &loc.Bucket, Key: &loc.Key, VersionId: awsclient.Optional(loc.Version),
		}, route)
		return err
	})
	if err != nil {
		return Content{}, s3Error(loc, err)
	}
	r.learnRegion(b)
	content := Content{
		Size: aws.ToInt64(out.ContentLength), ETag: aws.ToString(out.ETag), Version: version(aws.ToString(out.VersionId)),
		Region: b.region, Modified: aws.ToTime(out.LastModified).UTC(),
	}
	for _, h := range hints {
		if h.usable() && h.Content.ETag == content.ETag && h.Content.Size == content.Size {
			content.SHA256 = h.Content.SHA256
		}
	}
	return content, nil
}

func (r *Reader) openS3(ctx context.Context, req request, known hint) (response, error) {
	loc := req.Location
	b, err := r.bucket(ctx, req.Source, known)
	if err != nil {
		return response{}, err
	}
	in := &s3.GetObjectInput{Bucket: &loc.Bucket, Key: &loc.Key, VersionId: awsclient.Optional(loc.Version)}
	if req.conditional && known.usable() {
		in.IfNoneMatch = &known.Content.ETag
	}
	var out *s3.GetObjectOutput
	err = b.call(ctx, func(route func(*s3.Options)) (err error) {
		out, err = b.client.GetObject(ctx, in, route)
		return err
	})
	if err != nil {
		if in.IfNoneMatch == nil || awsclient.StatusCode(err) != http.StatusNotModified {
			return response{}, s3Error(loc, err)
		}
		r.learnRegion(b)
		return response{hint: confirmed(known, b, errorHeader(err))}, nil
	}
	r.learnRegion(b)
	resp := response{body: out.Body, length: -1}
	if out.ContentLength != nil {
		resp.length = *out.ContentLength
	}
	resp.hint = hint{Anonymous: b.anonymous, Content: Content{
		ETag: aws.ToString(out.ETag), Version: version(aws.ToString(out.VersionId)), Region: b.region,
		Modified: aws.ToTime(out.LastModified).UTC(),
	}}
	return resp, nil
}

// confirmed updates a hint from a 304. The same bytes uploaded again keep their
// ETag but get a new version, and the old version may then expire.
func confirmed(h hint, b *bucket, header http.Header) hint {
	h.Anonymous, h.Content.Region = b.anonymous, b.region
	if id := header.Get("X-Amz-Version-Id"); id != "" {
		h.Content.Version = version(id)
	}
	if modified, err := http.ParseTime(header.Get("Last-Modified")); err == nil {
		h.Content.Modified = modified.UTC()
	}
	return h
}

// version drops the "null" id, which pins nothing as it can be overwritten.
func version(id string) string {
	if id == "null" {
		return ""
	}
	return id
}

func s3Error(loc Location, err error) error {
	if unsigned, ok := errors.AsType[unsignedError](err); ok {
		return fmt.Errorf("%w without credentials: %w", ErrDenied, awsclient.Explain(unsigned.error))
	}
	status := awsclient.StatusCode(err)
	err = awsclient.Explain(err)
	switch {
	case awsclient.Code(err) == "NoSuchBucket":
		return fmt.Errorf("%w: %w\nCheck the bucket's name", ErrNotFound, err)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed && loc.Version != "": // a delete marker
		return fmt.Errorf("%w: %w\nCheck the key, and that the object or version has not been deleted", ErrNotFound, err)
	case status == http.StatusForbidden && strings.Contains(err.Error(), "\n"): // it has advice already
		return fmt.Errorf("%w: %w", ErrDenied, err)
	case status == http.StatusForbidden:
		action := "s3:GetObject"
		if loc.Version != "" {
			action = "s3:GetObjectVersion"
		}
		return fmt.Errorf("%w: %w\nAllow %s, and check the key: without s3:ListBucket a missing key is 403 too", ErrDenied, err, action)
	}
	return err
}
