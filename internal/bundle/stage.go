package bundle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/trigger"
)

// Staged is a bundle as it is sent.
type Staged struct {
	// One of Body and URL is set.
	Body, URL string
	// Fingerprint is that of the template which CloudFormation gets.
	Fingerprint string
	Unpinned    []Unpinned
	Memory      Memory
}

// stager stages one bundle, children first, since a parent names their pins.
type stager struct {
	*Bundle
	copied map[string]bool
}

// Stage puts the content where CloudFormation can read it. It returns
// trigger.ErrMoved if that is no longer what was hashed.
func (b *Bundle) Stage(ctx context.Context) (staged Staged, err error) {
	s := &stager{b, map[string]bool{}}
	if err := s.stageRoot(ctx, &staged); err != nil {
		return staged, err
	}
	// A version that could not be read has left its content unpinned.
	if err := b.Obstacle(); err != nil {
		return staged, err
	}
	if err := b.CopyCode(ctx); err != nil {
		return staged, err
	}
	if b.deployed != nil {
		if obstacle, err := b.Stranded(ctx, *b.deployed); obstacle != nil || err != nil {
			return staged, cmp.Or(obstacle, err)
		}
	}
	staged.Memory = b.Remember()
	b.NoteCopies(&staged.Memory)
	staged.Unpinned, err = b.stampUnpinned(ctx)
	return staged, err
}

func (s *stager) stageRoot(ctx context.Context, staged *Staged) error {
	root := s.root
	if root.way == byVersion || root.way == loose || root.way == asWritten {
		loc, err := s.inPlace(ctx, root)
		staged.URL, staged.Fingerprint = objectURL(loc, s.session), root.summary.Fingerprint
		return err
	}
	body, err := s.render(ctx, root)
	if err == nil && len(body) > inlineLimit && s.bucket.Name == "" {
		// The pins have made it too long to go inline, so it goes without them.
		s.plan(false)
		body, err = s.render(ctx, root)
	}
	if err != nil {
		return err
	}
	if staged.Fingerprint = template.Fingerprint(body); len(body) <= inlineLimit {
		staged.Body = string(bytes.TrimPrefix(body, []byte("\ufeff")))
		return nil
	}
	loc, err := s.copyBytes(ctx, body)
	staged.URL = objectURL(loc, s.session)
	return err
}

// render returns a template that names all that it pulls in by its pin.
func (s *stager) render(ctx context.Context, it *item) ([]byte, error) {
	pins := map[string]template.Pin{}
	for _, child := range it.children {
		if !child.rewritten() {
			continue
		}
		loc, err := s.stage(ctx, child)
		if err != nil {
			return nil, err
		}
		if child.rewritten() { // staging may have left it loose
			pins[child.ref.ID] = template.Pin{Bucket: loc.Bucket, Key: loc.Key, Version: loc.Version, URL: objectURL(loc, s.session)}
		}
	}
	if len(pins) == 0 {
		return s.text(ctx, it)
	}
	t, err := s.parse(ctx, it)
	if err != nil {
		return nil, err
	}
	body, err := t.Pin(it.context, pins)
	if err == nil && len(body) > template.MaxSize {
		err = errors.New("with its pins it is over CloudFormation's limit of 1 MB\nSplit it into nested stacks")
	}
	return body, it.wrap(err)
}

func (s *stager) stage(ctx context.Context, it *item) (trigger.Location, error) {
	switch {
	case it.ref.Kind == template.KindSSM:
		// SSM keeps only a parameter's last 100 versions.
		old := it.source
		old.Location.Key += ":" + s.use.Memory.Versions[it.versionKey()]
		if !strings.HasSuffix(old.Location.Key, ":") {
			if v, err := s.loader.Reader.Value(ctx, old); err == nil && hashing.Bytes([]byte(v.Text)) == it.content.SHA256 {
				it.content.Version = v.Version
			}
		}
		return trigger.Location{Version: it.content.Version}, nil
	case it.way != byCopy:
		return s.inPlace(ctx, it)
	case it.isTemplate():
		body, err := s.render(ctx, it)
		if err != nil {
			return trigger.Location{}, err
		}
		return s.copyBytes(ctx, body)
	}
	return s.copyCode(ctx, it)
}

func (s *stager) copyCode(ctx context.Context, it *item) (trigger.Location, error) {
	return s.copy(ctx, it.content.SHA256, func(w io.Writer) error { return s.loader.Reader.Copy(ctx, w, it.origin(), it.content) })
}

func (s *stager) copyBytes(ctx context.Context, body []byte) (trigger.Location, error) {
	return s.copy(ctx, hashing.Bytes(body), func(w io.Writer) error {
		_, err := w.Write(body)
		return err
	})
}

// copy shares one upload among the stacks that need it at the same time.
func (s *stager) copy(ctx context.Context, sum string, write func(io.Writer) error) (loc trigger.Location, err error) {
	if !s.copied[sum] {
		key := keyOf(s.bucket.Name, sum, s.session.Identity.Profile, s.session.Identity.RoleARN, s.session.Region)
		_, err, _ = s.loader.uploads.Do(key, func() (any, error) { return s.bucket.Put(ctx, sum, write) })
		s.copied[sum] = err == nil
	}
	return s.bucket.Location(sum), err
}

// inPlace names an object where it is. It prefers the version that pinned the
// same bytes before, and uses none that the deploying identity cannot read.
func (s *stager) inPlace(ctx context.Context, it *item) (trigger.Location, error) {
	src := it.source
	src.Location.Region = it.content.Region
	if it.way == loose {
		return src.Location, nil
	}
	for _, version := range slices.Compact([]string{cmp.Or(src.Location.Version, s.use.Memory.Versions[it.versionKey()], it.content.Version), it.content.Version}) {
		pinned := src
		pinned.Location.Version = version
		_, err := s.loader.Reader.Stat(ctx, pinned)
		if it.content.Version = version; !isAbsent(err) || src.Location.Version != "" {
			return pinned.Location, err
		}
	}
	it.way, it.reason = loose, "the deploying identity cannot read its version (s3:GetObjectVersion)"
	return src.Location, nil
}

func isAbsent(err error) bool {
	return errors.Is(err, trigger.ErrNotFound) || errors.Is(err, trigger.ErrDenied)
}

// objectURL is in path style, which also suits a bucket with dots in its name.
func objectURL(loc trigger.Location, s *awsclient.Session) string {
	region := cmp.Or(loc.Region, s.Region)
	_, suffix := awsclient.Partition(region)
	path := (&url.URL{Path: "/" + loc.Bucket + "/" + loc.Key}).EscapedPath()
	u := "https://s3." + region + "." + suffix + strings.ReplaceAll(path, "+", "%2B")
	if loc.Version != "" {
		u += "?versionId=" + url.QueryEscape(loc.Version)
	}
	return u
}
