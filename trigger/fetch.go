package trigger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/restack/restack/internal/awsclient"
)

const (
	fetchAttempts = 4
	firstPause    = 200 * time.Millisecond
	// maxUnsized ends a download that is fast and endless, long before its deadline would.
	maxUnsized = 2 << 30
)

// request says what to fetch, and where its bytes go besides the hash.
type request struct {
	Source
	conditional bool // "not modified" will do
	buffer      bool
	stream      io.Writer
	slot        *hostSlot
}

// response is a location, opened. Its body is nil if the hint still holds.
type response struct {
	hint   hint
	body   io.ReadCloser
	length int64 // -1 if unknown
}

type fetched struct {
	content Content
	data    []byte // if buffered
}

// fetch asks the location itself, a few times if need be.
func (r *Reader) fetch(ctx context.Context, req request) (fetched, error) {
	for attempt := 1; ; attempt++ {
		got, err := r.fetchOnce(ctx, req)
		if err != nil && ctx.Err() != nil {
			return got, ctx.Err()
		}
		if limit := awsclient.AsLimit(err); limit != nil {
			return got, limit // another attempt would only take as long again
		}
		transient, ok := errors.AsType[transientError](err)
		if !ok || attempt == fetchAttempts {
			return got, err
		}
		select {
		case <-time.After(transient.wait + rand.N(firstPause<<(attempt-1))):
		case <-ctx.Done():
			return got, ctx.Err()
		}
	}
}

func (r *Reader) fetchOnce(ctx context.Context, req request) (fetched, error) {
	if req.stream == nil { // a stream's consumer may itself be waiting to read
		req.slot = &hostSlot{reader: r}
		defer req.slot.release()
	}
	old := r.loadHint(req.Source)
	resp, err := r.open(ctx, req, old)
	if err != nil {
		return fetched{}, err
	}
	got := fetched{content: resp.hint.Content}
	if resp.body != nil {
		if got, err = r.consume(ctx, req, resp); err != nil {
			return fetched{}, err
		}
		resp.hint.Content = got.content
	}
	r.saveHint(req.Source, old, resp.hint)
	return got, nil
}

func (r *Reader) open(ctx context.Context, req request, known hint) (response, error) {
	if req.Location.Scheme != HTTP { // which takes a slot at each host on its way
		if err := req.slot.moveTo(ctx, req.Location.Bucket); err != nil {
			return response{}, err
		}
	}
	switch req.Location.Scheme {
	case File:
		return openLocal(ctx, req.Source)
	case HTTP:
		return r.openHTTP(ctx, req, known)
	case S3:
		return r.openS3(ctx, req, known)
	case SSM, SecretsManager:
		return response{}, errIsValue
	}
	return response{}, fmt.Errorf("unknown scheme %q\nMake locations with Parse", req.Location.Scheme)
}

// consume hashes and closes the body.
func (r *Reader) consume(ctx context.Context, req request, resp response) (fetched, error) {
	defer discard(resp.body)
	if err := checkSize(req.Source, resp.length); err != nil {
		return fetched{}, err
	}
	got := fetched{content: resp.hint.Content}
	got.content.Size = 0
	sum := sha256.New()
	chunk := make([]byte, 32<<10)
	for ctx.Err() == nil {
		n, err := resp.body.Read(chunk)
		sum.Write(chunk[:n])
		if err := r.deliver(req, &got, chunk[:n], resp.length); err != nil {
			return fetched{}, err
		}
		if err == io.EOF && got.content.Size < resp.length {
			err = io.ErrUnexpectedEOF
		}
		if err == io.EOF {
			got.content.SHA256 = hex.EncodeToString(sum.Sum(nil))
			if req.buffer && req.Keep {
				r.keep(got.content.SHA256, got.data)
			}
			return got, nil
		}
		if err != nil {
			return fetched{}, interrupted(req, got.content.Size, err)
		}
	}
	return fetched{}, ctx.Err()
}

func (r *Reader) deliver(req request, got *fetched, chunk []byte, total int64) error {
	if len(chunk) == 0 {
		return nil
	}
	got.content.Size += int64(len(chunk))
	if err := checkSize(req.Source, got.content.Size); err != nil {
		return err
	}
	if total < 0 && got.content.Size > maxUnsized && req.Location.Scheme != File {
		return errEndless
	}
	if req.buffer {
		got.data = append(got.data, chunk...)
	}
	if req.stream != nil {
		if _, err := req.stream.Write(chunk); err != nil {
			return fmt.Errorf("write the copy: %w", err)
		}
	}
	if r.opts.Progress != nil {
		r.opts.Progress(req.Location, got.content.Size, total)
	}
	return nil
}

func interrupted(req request, done int64, cause error) error {
	if failed, ok := errors.AsType[zipError](cause); ok {
		if errors.Is(failed.error, ErrMoved) && req.stream == nil {
			return transientError{error: failed.error}
		}
		return failed.error
	}
	err := fmt.Errorf("broke off after %d bytes: %w\nTry again, and check the source if it goes on", done, cause)
	if req.stream != nil && done > 0 { // what was written cannot be taken back
		return err
	}
	return transientError{error: err}
}

// discard closes something that was only read, where failing to loses nothing.
func discard(c io.Closer) { _ = c.Close() }
