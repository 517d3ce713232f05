package trigger

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/restack/restack/internal/awsclient"
)

// worthListing is the fewest objects in a bucket for which a listing is tried.
const worthListing = 4

// listing is one bucket's expected objects, probed together.
type listing struct {
	keys []string
	// done is nil until someone has begun, and closed once etags and sizes are final.
	done  chan struct{}
	etags map[string]string
	sizes map[string]int64
}

// Expect tells the Reader what it is about to be asked for, so that it may
// probe the objects of a bucket with a listing where that is cheaper. It
// changes no answer. Call it before reading.
func (r *Reader) Expect(locations ...Location) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, loc := range locations {
		if loc.Scheme != S3 || loc.Version != "" || loc.isPrefix() {
			continue
		}
		if r.listings[loc.Bucket] == nil {
			r.listings[loc.Bucket] = &listing{}
		}
		if l := r.listings[loc.Bucket]; l.done == nil {
			l.keys = append(l.keys, loc.Key)
		}
	}
}

// listed reports whether a listing confirms the hint. Anything else, an absence included, is left to a GET.
func (r *Reader) listed(ctx context.Context, src Source) (Content, bool) {
	loc := src.Location
	if src.Fresh || loc.Scheme != S3 || loc.Version != "" {
		return Content{}, false
	}
	known := r.loadHint(src)
	r.mu.Lock()
	l := r.listings[loc.Bucket]
	if l == nil || !known.usable() {
		r.mu.Unlock()
		return Content{}, false
	}
	first := l.done == nil
	if first {
		l.done = make(chan struct{})
	}
	r.mu.Unlock()
	if first {
		r.fill(ctx, l, src, known)
		close(l.done)
	}
	select {
	case <-l.done:
	case <-ctx.Done():
		return Content{}, false
	}
	return known.Content, l.etags[loc.Key] == strings.Trim(known.Content.ETag, `"`) && l.sizes[loc.Key] == known.Content.Size
}

// fill lists only the stretches of the bucket that hold expected keys, and stops once pages no longer pay.
func (r *Reader) fill(ctx context.Context, l *listing, src Source, known hint) {
	slices.Sort(l.keys)
	left := slices.Compact(l.keys)
	if len(left) < worthListing {
		return
	}
	b, err := r.connect(ctx, src, known)
	if err != nil {
		return
	}
	l.etags, l.sizes = map[string]string{}, map[string]int64{}
	for pages, after := 0, ""; len(left) > 1 && len(l.etags) >= 2*pages; pages++ {
		in := &s3.ListObjectsV2Input{
			Bucket: &b.name, Prefix: awsclient.Optional(commonPrefix(left[0], left[len(left)-1])), StartAfter: awsclient.Optional(max(after, justBefore(left[0]))),
		}
		var page *s3.ListObjectsV2Output
		if err := b.try(ctx, func(route func(*s3.Options)) (err error) {
			page, err = b.client.ListObjectsV2(ctx, in, route)
			return err
		}); err != nil {
			return // whatever it was, each GET will say if it matters
		}
		for _, object := range page.Contents {
			after = aws.ToString(object.Key)
			if _, expected := slices.BinarySearch(left, after); expected {
				l.etags[after], l.sizes[after] = strings.Trim(aws.ToString(object.ETag), `"`), aws.ToInt64(object.Size)
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			return
		}
		left = slices.DeleteFunc(left, func(key string) bool { return key <= after })
	}
}

// commonPrefix ends at a slash, since policies allow listing by folder.
func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:strings.LastIndex(a[:n], "/")+1]
}

func justBefore(key string) string { return strings.ToValidUTF8(key[:len(key)-1], "") }
