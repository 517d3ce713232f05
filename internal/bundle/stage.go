package bundle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/trigger"
)

// Staged is a bundle as it is sent.
type Staged struct {
	// One of Body and URL is set.
	Body, URL string
	// Fingerprint is that of the template which CloudFormation gets.
	Fingerprint string
	Unpinned    []Unpinned
}

// Unpinned is an object that CloudFormation reads for itself, as it was just before the call.
type Unpinned struct {
	Bucket   string    `json:"bucket"`
	Key      string    `json:"key"`
	ETag     string    `json:"etag"`
	Modified time.Time `json:"modified"`
}

// Stage puts the content where CloudFormation can read it. It returns
// trigger.ErrMoved if that is no longer what was hashed.
func (b *Bundle) Stage(ctx context.Context) (Staged, error) {
	staged := Staged{Fingerprint: b.Summary.Fingerprint}
	if b.content.Size > inlineLimit && b.bucket.Name == "" {
		loc, loose, err := b.inPlace(ctx, b.source, b.content)
		if err != nil {
			return staged, err
		}
		staged.URL, staged.Unpinned = objectURL(loc, b.session), loose
		return staged, b.letClockTick(ctx, loose)
	}
	body, err := b.loader.Reader.Bytes(ctx, b.source, b.content)
	if err != nil {
		return staged, err
	}
	if len(body) <= inlineLimit {
		staged.Body = string(bytes.TrimPrefix(body, []byte("\ufeff")))
		return staged, nil
	}
	loc, err := b.bucket.Put(ctx, b.content.SHA256, func(w io.Writer) error {
		_, err := w.Write(body)
		return err
	})
	staged.URL = objectURL(loc, b.session)
	return staged, err
}

// inPlace names an object where it is: by version id if the deploying identity
// can read that version, and otherwise unpinned.
func (b *Bundle) inPlace(ctx context.Context, src trigger.Source, content trigger.Content) (trigger.Location, []Unpinned, error) {
	src.Location.Region = content.Region
	if pinned := src; content.Version != "" {
		pinned.Location.Version = content.Version
		_, err := b.loader.Reader.Stat(ctx, pinned)
		if err == nil || src.Location.Version != "" || !errors.Is(err, trigger.ErrDenied) && !errors.Is(err, trigger.ErrNotFound) {
			return pinned.Location, nil, err
		}
	}
	now, err := b.loader.Reader.Stat(ctx, src)
	if err == nil && now.ETag != content.ETag {
		err = fmt.Errorf("%s: %w", src.Location, trigger.ErrMoved)
	}
	return src.Location, []Unpinned{{src.Location.Bucket, src.Location.Key, now.ETag, now.Modified}}, err
}

// letClockTick makes sure that any later write shows in an object's time, which S3 keeps in whole seconds.
func (b *Bundle) letClockTick(ctx context.Context, objects []Unpinned) error {
	const clockSkew = time.Minute
	if !slices.ContainsFunc(objects, func(o Unpinned) bool { return time.Since(o.Modified) < clockSkew }) {
		return nil
	}
	if err := schedule.Sleep(ctx, time.Second); err != nil {
		return err
	}
	written, err := b.loader.Recheck(ctx, b.session, objects)
	if written != "" {
		return trigger.ErrMoved
	}
	return err
}

// Recheck says which unpinned object was written while CloudFormation may have
// been reading it, or returns "". The time counts too, since the bytes may have
// changed and changed back.
func (l *Loader) Recheck(ctx context.Context, session *awsclient.Session, objects []Unpinned) (string, error) {
	for _, was := range objects {
		loc := trigger.Location{Scheme: trigger.S3, Bucket: was.Bucket, Key: was.Key}
		now, err := l.Reader.Stat(ctx, sourceAt(loc, session))
		if err != nil && !errors.Is(err, trigger.ErrNotFound) && !errors.Is(err, trigger.ErrDenied) {
			return "", err
		}
		if now.ETag != was.ETag || !now.Modified.Equal(was.Modified) {
			return loc.String() + " was written during the last operation", nil
		}
	}
	return "", nil
}

// objectURL is in path style, which also suits a bucket with dots in its name.
func objectURL(loc trigger.Location, s *awsclient.Session) string {
	region := loc.Region
	if region == "" {
		region = s.Region
	}
	_, suffix := awsclient.Partition(region)
	path := (&url.URL{Path: "/" + loc.Bucket + "/" + loc.Key}).EscapedPath()
	u := "https://s3." + region + "." + suffix + strings.ReplaceAll(path, "+", "%2B")
	if loc.Version != "" {
		u += "?versionId=" + url.QueryEscape(loc.Version)
	}
	return u
}
