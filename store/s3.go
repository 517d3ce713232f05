package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/errgroup"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/schedule"
)

const (
	// liveDir holds what every pass reads, so that one listing covers it and nothing else.
	liveDir  = "live/"
	fetchers = 32
)

// s3Backend keeps each item in an object. Its version is the ETag, which differs
// for each write since each is sealed with a new nonce.
type s3Backend struct {
	client         *s3.Client
	bucket, prefix string

	mu sync.Mutex
	// known spares a download of each live item whose ETag has not moved.
	known map[string]item
	// watched holds other processes' leases, and since when each has stood still.
	watched map[string]sighting
}

func isLive(name string) bool {
	return name == metaName || strings.HasPrefix(name, recordPrefix) || strings.HasPrefix(name, controlPrefix)
}

func (b *s3Backend) key(name string) *string {
	if isLive(name) {
		name = liveDir + name
	}
	return aws.String(b.prefix + name)
}

func (s *Store) openS3(ctx context.Context, opts Options) (err error) {
	if opts.Key == "" {
		return errors.New("a state in S3 takes its key from RESTACK_KEY, which is not set\n" +
			"For a new state, make one with: export RESTACK_KEY=$(restack state keygen), and keep it in your secret store")
	}
	if s.key, err = parseIdentity(opts.Key, "RESTACK_KEY"); err != nil {
		return err
	}
	b, stamp, err := connect(ctx, opts)
	if s.backend = b; errors.Is(err, errAbsent) {
		stamp, err = s.createS3(ctx, b)
	}
	if err != nil || s.absent {
		return err
	}
	return s.checkMeta(stamp.data)
}

// connect reads the state's meta, in whichever region the bucket is.
func connect(ctx context.Context, opts Options) (*s3Backend, item, error) {
	b := &s3Backend{known: map[string]item{}, watched: map[string]sighting{}}
	if b.bucket, b.prefix, _ = strings.Cut(strings.Trim(strings.TrimPrefix(opts.Path, "s3://"), "/"), "/"); b.prefix != "" {
		b.prefix += "/"
	}
	if b.bucket == "" || opts.AWS == nil {
		return nil, item{}, errors.New("a state in S3 needs a bucket and AWS settings\nWrite it as s3://bucket/prefix")
	}
	cfg, err := opts.AWS(ctx)
	if err != nil {
		return nil, item{}, err
	}
	cfg.Region = cmp.Or(cfg.Region, "us-east-1")
	b.client = awsclient.NewS3(cfg)
	stamp, err := b.get(ctx, metaName)
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.Response != nil && failed.Response.Response != nil {
		if region := failed.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != cfg.Region {
			cfg.Region = region
			b.client = awsclient.NewS3(cfg)
			stamp, err = b.get(ctx, metaName)
		}
	}
	return b, stamp, err
}

func (s *Store) createS3(ctx context.Context, b *s3Backend) (item, error) {
	records, err := b.names(ctx, recordPrefix)
	switch {
	case err != nil:
		return item{}, err
	case len(records) > 0: // another process has just made the state, or its meta is lost
	case s.readOnly:
		s.absent = true
		return item{}, nil
	default:
		if _, err := b.put(ctx, metaName, s.newMeta(), ""); err != nil && !errors.Is(err, errConflict) {
			return item{}, err
		}
	}
	stamp, err := b.get(ctx, metaName)
	if errors.Is(err, errAbsent) {
		err = nil // checkMeta calls that damage
	}
	return stamp, err
}

func explainS3(err error) error {
	switch {
	case awsclient.Code(err) == "NoSuchBucket":
		return fmt.Errorf("%w\nCreate the bucket, or correct its name", awsclient.Explain(err))
	case awsclient.Code(err) == "AccessDenied":
		return fmt.Errorf("%w\nThe state needs s3:ListBucket, and s3:GetObject, s3:PutObject and s3:DeleteObject on its prefix", awsclient.Explain(err))
	}
	if _, unsent := errors.AsType[*smithyhttp.RequestSendError](err); unsent && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w\nNothing is deployed until the state's bucket can be reached", awsclient.Explain(err))
	}
	return awsclient.Explain(err)
}

func (b *s3Backend) get(ctx context.Context, name string) (item, error) {
	it, _, err := b.read(ctx, name)
	return it, err
}

// read also returns the object's age by S3's own clock, or zero if that is not told.
func (b *s3Backend) read(ctx context.Context, name string) (it item, age time.Duration, err error) {
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.bucket, Key: b.key(name)})
	if awsclient.Code(err) == "NoSuchKey" {
		return item{}, 0, errAbsent
	}
	if err != nil {
		return item{}, 0, explainS3(err)
	}
	data, err := io.ReadAll(out.Body)
	if err = errors.Join(err, out.Body.Close()); err != nil {
		return item{}, 0, fmt.Errorf("read %s: %w", name, err)
	}
	if now, ok := awsmiddleware.GetServerTime(out.ResultMetadata); ok && out.LastModified != nil {
		age = now.Sub(*out.LastModified)
	}
	return b.learn(item{name: name, data: data, version: aws.ToString(out.ETag)}), age, nil
}

func (b *s3Backend) learn(it item) item {
	if isLive(it.name) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.known[it.name] = it
	}
	return it
}

// versions lists the objects below dir+prefix, by the names of their items.
func (b *s3Backend) versions(ctx context.Context, dir, prefix string) (map[string]string, error) {
	versions := map[string]string{}
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.bucket, Prefix: aws.String(b.prefix + dir + prefix)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, explainS3(err)
		}
		for _, object := range page.Contents {
			// The console makes an empty object for each folder.
			if key := aws.ToString(object.Key); !strings.HasSuffix(key, "/") {
				versions[strings.TrimPrefix(key, b.prefix+dir)] = aws.ToString(object.ETag)
			}
		}
	}
	return versions, nil
}

func (b *s3Backend) names(ctx context.Context, prefix string) ([]string, error) {
	dir := ""
	if isLive(prefix) {
		dir = liveDir
	}
	versions, err := b.versions(ctx, dir, prefix)
	return slices.Sorted(maps.Keys(versions)), err
}

// list serves only live items.
func (b *s3Backend) list(ctx context.Context, prefixes []string, visit func(item) error) error {
	versions, err := b.versions(ctx, liveDir, "")
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(versions)), func(name string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	items := make([]item, len(names))
	b.mu.Lock()
	maps.DeleteFunc(b.known, func(name string, it item) bool { return versions[name] != it.version })
	for i, name := range names {
		items[i] = b.known[name]
	}
	b.mu.Unlock()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchers)
	for i, name := range names {
		if items[i].name == "" {
			group.Go(func() (err error) {
				if items[i], err = b.get(ctx, name); errors.Is(err, errAbsent) {
					return nil // deleted since the listing
				}
				return err
			})
		}
	}
	err = group.Wait()
	for i := 0; err == nil && i < len(items); i++ {
		if items[i].name != "" {
			err = visit(items[i])
		}
	}
	return err
}

func (b *s3Backend) put(ctx context.Context, name string, data []byte, version string) (string, error) {
	for pace, tries := (schedule.Pace{First: 50 * time.Millisecond, Most: time.Second}), 1; ; tries++ {
		in := &s3.PutObjectInput{Bucket: &b.bucket, Key: b.key(name), Body: bytes.NewReader(data)}
		if version == "" {
			in.IfNoneMatch = aws.String("*")
		} else if version != anyVersion {
			in.IfMatch = &version
		}
		out, err := b.client.PutObject(ctx, in)
		if err == nil {
			return b.learn(item{name: name, data: data, version: aws.ToString(out.ETag)}).version, nil
		}
		// A write whose reply was lost is retried, and then looks like a loss to itself.
		now, readErr := b.get(ctx, name)
		switch {
		case readErr == nil && bytes.Equal(now.data, data):
			return now.version, nil
		case !lostRace(err):
			return "", explainS3(err)
		case readErr != nil && !errors.Is(readErr, errAbsent):
			return "", readErr
		case now.version != version || tries == 5:
			return "", errConflict
		}
		// Nobody has won: S3 refused two writes that met.
		if err := pace.Wait(ctx); err != nil {
			return "", err
		}
	}
}

func lostRace(err error) bool {
	status := awsclient.StatusCode(err)
	return status == http.StatusPreconditionFailed || status == http.StatusConflict || awsclient.Code(err) == "NoSuchKey"
}

func (b *s3Backend) remove(ctx context.Context, name, version string) error {
	in := &s3.DeleteObjectInput{Bucket: &b.bucket, Key: b.key(name)}
	if version != anyVersion {
		in.IfMatch = &version
	}
	if version != "" {
		if _, err := b.client.DeleteObject(ctx, in); !lostRace(err) {
			return explainS3(err)
		}
	}
	// Whoever deleted it, gone is what was asked for.
	switch _, err := b.get(ctx, name); {
	case errors.Is(err, errAbsent):
		return nil
	case err != nil:
		return err
	}
	return errConflict
}
