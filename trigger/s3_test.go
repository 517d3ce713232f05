package trigger_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/trigger"
)

// fakeS3 is a bucket in eu-west-1 that refuses reads as it is told to.
type fakeS3 struct {
	t                         *testing.T
	url                       string
	backend                   *s3mem.Backend
	denySigned, denyAnonymous atomic.Bool
	reads                     atomic.Int32
}

func newFakeS3(t *testing.T) *fakeS3 {
	f := &fakeS3{t: t, backend: s3mem.New()}
	if err := f.backend.CreateBucket("bucket"); err != nil {
		t.Fatal(err)
	}
	next := gofakes3.New(f.backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		auth := r.Header.Get("Authorization")
		if r.Method != http.MethodPut {
			f.reads.Add(1)
		}
		switch {
		case auth != "" && !strings.Contains(auth, "/eu-west-1/"):
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			w.WriteHeader(http.StatusMovedPermanently)
		case auth != "" && f.denySigned.Load(), auth == "" && f.denyAnonymous.Load():
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fakeS3) config(key, region string) aws.Config {
	return aws.Config{Region: region, BaseEndpoint: &f.url, Credentials: credentials.NewStaticCredentialsProvider(key, "s", "")}
}

func (f *fakeS3) put(body string) {
	_, err := awsclient.NewS3(f.config("KEY", "eu-west-1")).PutObject(f.t.Context(), &s3.PutObjectInput{
		Bucket: aws.String("bucket"), Key: aws.String("k"), Body: strings.NewReader(body),
	})
	if err != nil {
		f.t.Fatal(err)
	}
}

// source reads raw with an access key, or with no credentials if that is empty.
func (f *fakeS3) source(raw, key string) trigger.Source {
	return trigger.Source{Location: parse(f.t, raw), Identity: key, AWS: func(context.Context) (aws.Config, error) {
		return f.config(key, "us-east-1"), nil
	}}
}

func TestS3RemembersTheWay(t *testing.T) {
	f, hints := newFakeS3(t), &cache{}
	pass := func(want string, reads, sets int32) {
		t.Helper()
		got := expect(t, trigger.NewReader(trigger.Options{Cache: hints}), f.source("s3://bucket/k", "KEY"), want)
		if r, s := f.reads.Swap(0), hints.sets.Swap(0); r != reads || s != sets || got.Region != "eu-west-1" {
			t.Errorf("%d reads, %d cache writes, %+v", r, s, got)
		}
	}
	f.put("one")
	f.denySigned.Store(true)
	pass("one", 3, 1)
	pass("one", 1, 0)
	f.denySigned.Store(false)
	f.denyAnonymous.Store(true)
	pass("one", 2, 1)
	f.put("two")
	pass("two", 1, 1)
	pass("two", 1, 0)
}

func TestS3Failures(t *testing.T) {
	f, r := newFakeS3(t), trigger.NewReader(trigger.Options{})
	f.put("one")
	expect(t, trigger.NewReader(trigger.Options{}), f.source("s3://bucket/k", ""), "one")
	f.denyAnonymous.Store(true)
	expectError(t, r, f.source("s3://bucket/k", ""), trigger.ErrDenied)
	expect(t, r, f.source("s3://bucket/k", "KEY"), "one")
	expectError(t, r, f.source("s3://bucket/missing", "KEY"), trigger.ErrNotFound)
	if _, err := r.Read(t.Context(), f.source("s3://bucket/dir/", "KEY")); err == nil {
		t.Error("read a prefix")
	}
}

func TestS3Versions(t *testing.T) {
	f, r := newFakeS3(t), trigger.NewReader(trigger.Options{})
	err := f.backend.SetVersioningConfiguration("bucket", gofakes3.VersioningConfiguration{Status: gofakes3.VersioningEnabled})
	if err != nil {
		t.Fatal(err)
	}
	f.put("one")
	src := f.source("s3://bucket/k", "KEY")
	one := expect(t, r, src, "one")
	src.Location.Version = one.Version
	if got, err := r.Stat(t.Context(), src); err != nil || got.SHA256 != one.SHA256 || got.Version == "" {
		t.Errorf("Stat: %+v, %v", got, err)
	}
	f.put("two")
	expect(t, r, src, "one")
	f.denySigned.Store(true)
	if _, err := r.Stat(t.Context(), src); !errors.Is(err, trigger.ErrDenied) {
		t.Errorf("Stat of a version fell back to anonymous: %v", err)
	}
}
