package trigger

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/restack/restack/internal/awsclient"
)

// Source is a location and the way to read it.
type Source struct {
	Location Location
	// Headers are sent to an HTTP location's own host, and to no other.
	Headers map[string]string
	// AWS is called only for S3, SSM and Secrets Manager. If nil, the SDK's usual chain is used.
	AWS func(context.Context) (aws.Config, error)
	// Identity tells the credentials that AWS returns from those of other sources.
	Identity string
	// MaxSize is the most bytes to accept, after decoding. Zero means no limit.
	MaxSize int64
	// Keep holds downloaded bytes in the Reader, for Bytes.
	Keep bool
	// Fresh makes Read ask again, whatever the Reader has seen.
	Fresh bool
	// Unshared makes Read take no other identity's word that the source can be read.
	Unshared bool

	// Archive allows a directory, which reads as a zip whose bytes depend only on
	// the names, content and owner's execute bit of its files. The zip lacks .git,
	// .restack, and each .restackignore with what it names.
	//
	// It also allows an S3 prefix, which ends in "/". That has a hash and a size,
	// but no bytes to copy.
	Archive bool
	// Zip wraps a local file in a zip, unless it is a zip or a jar.
	Zip bool
	// Exclude lists absolute paths to leave out of a directory, however they are reached.
	Exclude []string
	// IgnoreFrom is a directory whose .restackignore, and those on the way down,
	// also apply to a directory below it.
	IgnoreFrom string
}

// Content describes the bytes at a location.
type Content struct {
	SHA256   string // in hex
	Size     int64
	ETag     string // as the server sent it, quotes included
	Version  string // S3's version id; empty if the object has none
	Region   string // the bucket's
	Modified time.Time
}

// Cache carries hints from one Reader to the next. It must be safe for
// concurrent use, and may lose entries. It is never given a URL or a header.
type Cache interface {
	Get(key string) ([]byte, bool)
	Set(key string, value []byte)
}

// Options configure a Reader. All are optional.
type Options struct {
	Cache Cache
	// HTTPClient reads HTTP locations. Its redirect policy is not used.
	HTTPClient *http.Client
	// Progress is called concurrently as bytes arrive. An unknown total is -1.
	Progress func(loc Location, done, total int64)
}

// Reader reads sources for one pass: each location is probed once, so that all
// who ask get the same answer. It is safe for concurrent use.
type Reader struct {
	opts       Options
	http       *http.Client
	defaultAWS *awsclient.Pool

	mu        sync.Mutex
	clock     uint64 // orders probes by when they began
	seen      map[string]*sighting
	hints     map[string]hint
	kept      map[string][]byte // by SHA-256
	downloads map[downloadKey]*download
	slots     map[string]chan struct{} // by host or bucket
	clients   map[string]*s3.Client    // by identity
	listings  map[string]*listing      // by bucket
	regions   map[string]string        // by bucket
	originals map[Location]original    // by the bucket and key of their copy
}

// sighting is what a Reader knows of one location.
type sighting struct {
	latest   outcome           // of the newest probe that succeeded
	failures map[asker]outcome // kept apart, since another may be allowed more
	allowed  map[string]bool   // the identities whose own probe has succeeded
	probing  chan struct{}     // closed when the running probe ends; nil if none runs
}

type asker struct {
	identity string
	maxSize  int64
}

func (s Source) asker() asker { return asker{s.Identity, s.MaxSize} }

// listedAt is the time on a Reader's clock of all that a listing shows. Probes come later.
const listedAt = 1

type outcome struct {
	began   uint64
	content Content
	value   Value
	err     error
}

// NewReader returns a Reader that has seen nothing.
func NewReader(opts Options) *Reader {
	return &Reader{
		opts:       opts,
		clock:      listedAt,
		http:       withoutRedirects(opts.HTTPClient),
		defaultAWS: awsclient.NewPool(awsclient.Options{}),
		seen:       map[string]*sighting{},
		hints:      map[string]hint{},
		kept:       map[string][]byte{},
		downloads:  map[downloadKey]*download{},
		slots:      map[string]chan struct{}{},
		clients:    map[string]*s3.Client{},
		listings:   map[string]*listing{},
		regions:    map[string]string{},
		originals:  map[Location]original{},
	}
}

// Read describes what is at the source, downloading it unless the server
// confirms a cached hint. Content is shared among all identities, and a
// failure only within one. With Fresh, the answer comes from a probe that began
// after the call, and replaces what the Reader remembers.
func (r *Reader) Read(ctx context.Context, src Source) (Content, error) {
	if src.Location.isValue() {
		return Content{}, readError(src.Location, errIsValue)
	}
	got := r.await(ctx, src)
	if o, ok := r.standIn(src, got.err); ok {
		got = outcome{content: o.copied}
	}
	if got.err == nil {
		got.err = checkSize(src, got.content.Size)
	}
	if got.err != nil {
		return Content{}, readError(src.Location, got.err)
	}
	return got.content, nil
}

// await waits for an outcome that suits src, and probes when nobody else does.
func (r *Reader) await(ctx context.Context, src Source) outcome {
	s, now := r.sighting(src)
	var after uint64
	if src.Fresh {
		after = now
	}
	for ctx.Err() == nil {
		known, running := r.claim(s, src, after)
		switch {
		case known.began > after:
			return known
		case running == nil:
			r.probe(ctx, s, src)
		default:
			select {
			case <-running:
			case <-ctx.Done():
			}
		}
	}
	return outcome{err: ctx.Err()}
}

func (r *Reader) sighting(src Source) (s *sighting, now uint64) {
	key := src.Origin()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen[key] == nil {
		r.seen[key] = &sighting{failures: map[asker]outcome{}, allowed: map[string]bool{}}
	}
	return r.seen[key], r.clock
}

// claim returns an outcome that is new enough, or else the running probe. If
// there is neither, the caller must probe.
func (r *Reader) claim(s *sighting, src Source, after uint64) (known outcome, running <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !src.Unshared || s.allowed[src.Identity] {
		known = s.latest
	}
	if failure := s.failures[src.asker()]; failure.began > known.began {
		known = failure
	}
	if known.began > after || s.probing != nil {
		return known, s.probing
	}
	s.probing = make(chan struct{})
	return known, nil
}

// probe records nothing if its caller gave up, so that a waiter takes over.
func (r *Reader) probe(ctx context.Context, s *sighting, src Source) {
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		close(s.probing)
		s.probing = nil
	}()
	began := r.tick()
	if !src.Unshared {
		if content, ok := r.listed(ctx, src); ok {
			// The listing may be older than any probe, and must not outrank one.
			r.record(s, src.asker(), outcome{began: listedAt, content: content})
			return
		}
	}
	got := r.ask(ctx, src)
	if got.began = began; got.err == nil || ctx.Err() == nil {
		r.record(s, src.asker(), got)
	}
}

func (r *Reader) ask(ctx context.Context, src Source) outcome {
	switch {
	case src.Location.isValue():
		value, err := r.fetchValue(ctx, src)
		return outcome{value: value, err: err}
	case src.Archive && src.Location.isPrefix():
		content, err := r.hashPrefix(ctx, src)
		return outcome{content: content, err: err}
	}
	got, err := r.fetch(ctx, request{Source: src, conditional: true, buffer: src.Keep})
	return outcome{content: got.content, err: err}
}

func (r *Reader) tick() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clock++
	return r.clock
}

func (r *Reader) record(s *sighting, who asker, o outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if o.err != nil {
		s.failures[who] = o
		return
	}
	if s.allowed[who.identity] = s.allowed[who.identity] || o.began != listedAt; o.began > s.latest.began {
		s.latest = o
	}
}
