package bundle

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// inlineLimit is the largest TemplateBody.
const inlineLimit = 51_200

// Loader reads templates for one pass.
type Loader struct {
	Reader *trigger.Reader
	// Cache keeps what was learnt from a template, by its hash. It may be nil.
	Cache trigger.Cache
}

// Bundle is a template as it is now.
type Bundle struct {
	Summary template.Summary

	loader  *Loader
	session *awsclient.Session
	bucket  Artifacts
	source  trigger.Source
	content trigger.Content
}

// Open reads the template. With fresh set, no answer from earlier in the pass will do.
func (l *Loader) Open(ctx context.Context, spec Spec, session *awsclient.Session, fresh bool) (*Bundle, error) {
	b := &Bundle{loader: l, session: session, bucket: NewArtifacts(session, spec.ArtifactBucket), source: sourceAt(spec.Template, session)}
	b.source.Headers, b.source.MaxSize, b.source.Keep, b.source.Fresh = spec.Headers, template.MaxSize, true, fresh
	var err error
	if b.content, err = l.Reader.Read(ctx, b.source); err != nil {
		return nil, err
	}
	if b.Summary, err = l.summary(ctx, b.source, b.content); err != nil {
		return nil, err
	}
	return b, nil
}

func sourceAt(loc trigger.Location, s *awsclient.Session) trigger.Source {
	return trigger.Source{
		Location: loc,
		Identity: strings.Join([]string{s.Identity.Profile, s.Identity.RoleARN}, "\n"),
		AWS:      func(context.Context) (aws.Config, error) { return s.Config, nil },
	}
}

func (l *Loader) summary(ctx context.Context, src trigger.Source, content trigger.Content) (template.Summary, error) {
	var s template.Summary
	key := "summary/1/" + content.SHA256
	if l.Cache != nil {
		if data, ok := l.Cache.Get(key); ok && json.Unmarshal(data, &s) == nil {
			return s, nil
		}
	}
	body, err := l.Reader.Bytes(ctx, src, content)
	if err != nil {
		return s, err
	}
	t, err := template.Parse(body)
	if err != nil {
		return s, fmt.Errorf("template %s: %w", src.Location, err)
	}
	s = t.Summary()
	if data, err := json.Marshal(s); err == nil && l.Cache != nil {
		l.Cache.Set(key, data)
	}
	return s, nil
}

// Place returns a location as records hold it: a file's path does not depend on the working directory.
func Place(loc trigger.Location) string {
	if loc.Scheme == trigger.File {
		return loc.Path
	}
	return loc.String()
}

// Describe adds the bundle's content to a revision.
func (b *Bundle) Describe(r *store.Revision) {
	c := store.Content{
		Name: "template", Kind: "template", Location: Place(b.source.Location), ETag: b.content.ETag, SHA256: b.content.SHA256,
		Tracked: true, Pinned: b.content.Size <= inlineLimit || b.bucket.Name != "" || b.content.Version != "",
	}
	if !c.Pinned {
		c.Reason = "too large to send inline, and there is no artifact_bucket or version id"
	}
	r.Contents = append(r.Contents, c)
	r.Inputs = append(r.Inputs, store.Input{Name: c.Name, Value: "sha256:" + c.SHA256, Label: c.Location})
}

// Obstacle says why the bundle cannot be sent, or returns nil.
func (b *Bundle) Obstacle() error {
	if b.content.Size <= inlineLimit || b.bucket.Name != "" || b.source.Location.Scheme == trigger.S3 {
		return nil
	}
	return fmt.Errorf("template %s has %d bytes, and over %d CloudFormation reads a template only from S3\nSet artifact_bucket (or --artifact-bucket) to a bucket that restack may copy it to",
		b.source.Location, b.content.Size, inlineLimit)
}
