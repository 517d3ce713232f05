package trigger

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/hashing"
)

const (
	prefixWorkers = 16
	maxPages      = 1000 // of up to 1,000 objects each
)

const narrowThePrefix = "Use a prefix that holds fewer objects, or check the endpoint"

// hashPrefix hashes the sorted relative keys, each with the hash of its object.
func (r *Reader) hashPrefix(ctx context.Context, src Source) (Content, error) {
	objects, region, err := r.list(ctx, src)
	if err != nil {
		return Content{}, err
	}
	contents := make([]Content, len(objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(prefixWorkers)
	for i, object := range objects {
		group.Go(func() (err error) {
			contents[i], err = r.hashListed(ctx, src, object)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Content{}, err
	}
	all := Content{Region: region}
	var fields []string
	for i, content := range contents {
		fields = append(fields, strings.TrimPrefix(aws.ToString(objects[i].Key), src.Location.Key), content.SHA256)
		all.Size += content.Size
	}
	all.SHA256 = hashing.Fields(fields...)
	return all, nil
}

func (r *Reader) hashListed(ctx context.Context, src Source, object types.Object) (Content, error) {
	src.Location.Key = aws.ToString(object.Key)
	known := r.loadHint(src)
	if known.usable() && known.Content.Size == aws.ToInt64(object.Size) &&
		strings.Trim(known.Content.ETag, `"`) == strings.Trim(aws.ToString(object.ETag), `"`) {
		return known.Content, nil
	}
	got, err := r.fetch(ctx, request{Source: src})
	if errors.Is(err, ErrNotFound) {
		err = errRewritten
	}
	if err != nil {
		return Content{}, fmt.Errorf("%s: %w", src.Location.Key, err)
	}
	return got.content, nil
}

// list returns the objects sorted by key, and the bucket's region.
func (r *Reader) list(ctx context.Context, src Source) ([]types.Object, string, error) {
	loc := src.Location
	if loc.Version != "" {
		return nil, "", errors.New("a prefix has no versions\nRemove the versionId")
	}
	b, err := r.connect(ctx, src, hint{})
	if err != nil {
		return nil, "", err
	}
	var objects []types.Object
	err = b.call(ctx, func(route func(*s3.Options)) (err error) {
		objects, err = b.listAll(ctx, loc.Key, route)
		return err
	})
	switch {
	case awsclient.StatusCode(err) == http.StatusForbidden:
		return nil, "", denied(err, "Allow s3:ListBucket on the bucket")
	case err != nil:
		return nil, "", s3Error(loc, err)
	case len(objects) == 0:
		return nil, "", fmt.Errorf("%w: the prefix holds no objects\nCheck it, or upload its content first", ErrNotFound)
	}
	r.learnRegion(b)
	slices.SortFunc(objects, func(a, b types.Object) int { return strings.Compare(aws.ToString(a.Key), aws.ToString(b.Key)) })
	return objects, b.region, nil
}

// listAll gives the pages one deadline between them, since each may come in time and still name another.
func (b *bucket) listAll(ctx context.Context, prefix string, route func(*s3.Options)) (objects []types.Object, err error) {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: awsclient.Optional(prefix)})
	for n, began := 0, time.Now(); pages.HasMorePages(); n++ {
		if n == maxPages {
			return nil, fmt.Errorf("the listing has not ended after %d pages\n%s", maxPages, narrowThePrefix)
		}
		if time.Since(began) >= awsclient.ReadDeadline {
			return nil, fmt.Errorf("timed out: the listing has not ended after %s\n%s", awsclient.ReadDeadline, narrowThePrefix)
		}
		page, err := pages.NextPage(ctx, route)
		if err != nil {
			return nil, err
		}
		objects = append(objects, slices.DeleteFunc(page.Contents, isFolderMarker)...)
	}
	return objects, nil
}

// isFolderMarker tells the empty objects that the console makes for folders.
func isFolderMarker(o types.Object) bool {
	return strings.HasSuffix(aws.ToString(o.Key), "/") && aws.ToInt64(o.Size) == 0
}

// denied adds advice to an AWS error that has none of its own.
func denied(err error, advice string) error {
	if err = awsclient.Explain(err); strings.Contains(err.Error(), "\n") {
		return fmt.Errorf("%w: %w", ErrDenied, err)
	}
	return fmt.Errorf("%w: %w\n%s", ErrDenied, err, advice)
}
