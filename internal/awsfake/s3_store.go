package awsfake

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// Bucket is a bucket's settings. The zero value is public and unversioned.
// The Deny switches do not bind the Server's own helpers.
type Bucket struct {
	Region        string // default DefaultRegion
	Versioned     bool
	DenySigned    bool // also binds CloudFormation, which reads as the caller
	DenyAnonymous bool
	DenyList      bool // so a missing key is 403
	DenyVersions  bool // reading by version id is 403
	DenyWrite     bool
	RandomETags   bool // equal bytes get a new ETag on each upload, as under KMS
}

// Object is one version of an object.
type Object struct {
	Body      []byte
	ETag      string // with its quotes
	VersionID string // empty in an unversioned bucket
	SHA256    string // in hex
}

type storedObject struct {
	Object
	header map[string]string
}

// objectStore is gofakes3's memory backend, with ETags of the double's choosing.
type objectStore struct {
	*s3mem.Backend
	server   *Server
	buckets  map[string]Bucket
	fallback http.Handler
}

const (
	etagKey            = "Etag"
	checksumHeader     = "X-Amz-Checksum-Sha256"
	bucketRegionHeader = "X-Amz-Bucket-Region"
)

func newObjectStore(s *Server) *objectStore {
	o := &objectStore{Backend: s3mem.New(s3mem.WithVersionSeed(int64(s.opts.Seed))), server: s, buckets: map[string]Bucket{}}
	o.fallback = gofakes3.New(o, gofakes3.WithTimeSkewLimit(0)).Server()
	return o
}

// CreateBucket makes a bucket, or replaces the settings of one that exists.
func (s *Server) CreateBucket(name string, settings Bucket) {
	defer s.lock()()
	s.s3.configure(name, settings)
}

// PutObject writes an object, making its bucket if need be.
func (s *Server) PutObject(bucket, key string, body []byte) Object {
	defer s.lock()()
	if _, ok := s.s3.buckets[bucket]; !ok {
		s.s3.configure(bucket, Bucket{})
	}
	return s.s3.put(bucket, key, body, http.Header{})
}

// DeleteObject deletes an object; in a versioned bucket its versions stay.
func (s *Server) DeleteObject(bucket, key string) {
	defer s.lock()()
	_, _ = s.s3.DeleteObject(bucket, key) // with no bucket there is nothing to delete
}

// Object returns the current version of an object.
func (s *Server) Object(bucket, key string) (Object, bool) {
	defer s.lock()()
	found, err := s.s3.get(location{bucket: bucket, key: key})
	return found.Object, err == nil
}

// Keys lists a bucket in order.
func (s *Server) Keys(bucket string) []string {
	defer s.lock()()
	var keys []string
	if list, err := s.s3.Backend.ListBucket(bucket, nil, gofakes3.ListBucketPage{}); err == nil {
		for _, item := range list.Contents {
			keys = append(keys, item.Key)
		}
	}
	return keys
}

// must guards backend calls that fail only for a bucket that does not exist.
func must(err error) {
	if err != nil {
		panic(fmt.Errorf("awsfake: %w", err))
	}
}

func (o *objectStore) configure(name string, settings Bucket) {
	if _, ok := o.buckets[name]; !ok {
		must(o.CreateBucket(name))
	}
	settings.Region = cmp.Or(settings.Region, DefaultRegion)
	o.buckets[name] = settings
	status := gofakes3.VersioningSuspended
	if settings.Versioned {
		status = gofakes3.VersioningEnabled
	}
	must(o.SetVersioningConfiguration(name, gofakes3.VersioningConfiguration{Status: status}))
}

func (o *objectStore) put(bucket, key string, body []byte, header http.Header) Object {
	sum := md5.Sum(body)
	if o.buckets[bucket].RandomETags {
		sum = md5.Sum([]byte(o.server.uuid()))
	}
	// The backend carries old metadata over unless it is overwritten.
	meta := map[string]string{}
	if old, err := o.HeadObject(bucket, key); err == nil {
		for name := range old.Metadata {
			meta[name] = ""
		}
	}
	for name := range header {
		if isStoredHeader(name) {
			meta[name] = header.Get(name)
		}
	}
	meta[etagKey], meta["Last-Modified"] = gofakes3.FormatETag(sum[:]), o.server.clock.now.Format(http.TimeFormat)
	result, err := o.PutObject(bucket, key, meta, bytes.NewReader(body), int64(len(body)), nil)
	must(err)
	return Object{body, meta[etagKey], string(result.VersionID), hashOf(body)}
}

var (
	errNoSuchBucket  = refusal(404, "NoSuchBucket", "The specified bucket does not exist")
	errNoSuchKey     = refusal(404, "NoSuchKey", "The specified key does not exist.")
	errNoSuchVersion = refusal(404, "NoSuchVersion", "The specified version does not exist.")
	errAccessDenied  = refusal(403, "AccessDenied", "Access Denied")
)

func (o *objectStore) get(at location) (storedObject, error) {
	if _, ok := o.buckets[at.bucket]; !ok {
		return storedObject{}, errNoSuchBucket
	}
	if at.version == "null" {
		at.version = ""
	}
	found, err := o.GetObjectVersion(at.bucket, at.key, gofakes3.VersionID(at.version), nil)
	switch {
	case err != nil && at.version != "":
		return storedObject{}, errNoSuchVersion
	case err != nil || found.IsDeleteMarker:
		return storedObject{}, errNoSuchKey
	}
	body, err := io.ReadAll(found.Contents)
	etag := cmp.Or(found.Metadata[etagKey], gofakes3.FormatETag(found.Hash))
	return storedObject{Object{body, etag, string(found.VersionID), hashOf(body)}, found.Metadata}, err
}

// read is get under the bucket's policy.
func (o *objectStore) read(at location, anonymous bool) (storedObject, error) {
	bucket := o.buckets[at.bucket]
	if bucket.denies(anonymous) || at.version != "" && bucket.DenyVersions {
		return storedObject{}, errAccessDenied
	}
	found, err := o.get(at)
	if bucket.DenyList && (errors.Is(err, errNoSuchKey) || errors.Is(err, errNoSuchVersion)) {
		err = errAccessDenied
	}
	return found, err
}

func (b Bucket) denies(anonymous bool) bool {
	return anonymous && b.DenyAnonymous || !anonymous && b.DenySigned
}

// ListBucket makes a listing's ETags agree with those of GET.
func (o *objectStore) ListBucket(name string, prefix *gofakes3.Prefix, page gofakes3.ListBucketPage) (*gofakes3.ObjectList, error) {
	if o.server.roll(o.server.opts.Faults.SmallPage) {
		page.MaxKeys = 1
	}
	list, err := o.Backend.ListBucket(name, prefix, page)
	if err != nil {
		return nil, err
	}
	for _, item := range list.Contents {
		if head, err := o.HeadObject(name, item.Key); err == nil {
			item.ETag = cmp.Or(head.Metadata[etagKey], item.ETag)
		}
	}
	return list, nil
}

func hashOf(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}
