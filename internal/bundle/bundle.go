package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/singleflight"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

const kindRoot = "template"

// Loader reads templates for one pass.
type Loader struct {
	Reader *trigger.Reader
	// Cache keeps what was learnt from a template, by its hash. It may be nil.
	Cache trigger.Cache

	uploads singleflight.Group
}

// Bundle is a template as it is now. Open reads the template, and Follow the rest.
type Bundle struct {
	// Summary is the root template's.
	Summary template.Summary

	loader  *Loader
	spec    Spec
	session *awsclient.Session
	bucket  Artifacts
	fresh   bool
	use     Use
	root    *item
	size    int
	// readable lists what has been read, for Memory.
	readable []string
	// deployed is what Stranded was given, for Stage to ask again.
	deployed *Deployed
	// replay is nil unless the bundle is an earlier revision's.
	replay *replay
	// running is nil unless the bundle is what a resource runs.
	running *Running
	// unreached is a location that the replayed revision used, and its templates no longer lead to.
	unreached string
}

// item is a template, or something that one pulls in.
type item struct {
	// name is that of its input, and so part of the digest.
	name     string
	ref      template.Reference
	parent   *item
	children []*item

	source  trigger.Source
	content trigger.Content
	tracked bool
	// relative is set if CloudFormation cannot use the location as it is written.
	relative bool
	way      way
	// respelt is set if it is loose, and its resolved location is written into the template so that a move shows there.
	respelt bool
	// stays is set if it is loose only so that a pin does not redeploy it.
	stays bool
	// reason says why it is not tracked, or not pinned.
	reason string

	// These are for templates and includes.
	context template.Context
	summary template.Summary
	scan    template.Scan
	parsed  *template.Template

	// ssm holds the SSM parameters that were read to find what it pulls in.
	ssm map[string]trigger.Value

	// These are for a replay, and for what a resource runs. body is the stored text.
	body []byte
	// superseded says that it was found by its version, and lost that it was not found.
	superseded, lost bool
	// moved says that its place now holds other bytes.
	moved bool
}

// Open reads the template. With fresh set, no answer from earlier in the pass will do.
func (l *Loader) Open(ctx context.Context, spec Spec, session *awsclient.Session, fresh bool) (*Bundle, error) {
	return l.open(ctx, spec, session, fresh, nil)
}

func (l *Loader) open(ctx context.Context, spec Spec, session *awsclient.Session, fresh bool, old *replay) (*Bundle, error) {
	b := &Bundle{loader: l, spec: spec, session: session, bucket: NewArtifacts(session, spec.ArtifactBucket), fresh: fresh, replay: old}
	b.root = &item{name: kindRoot, ref: template.Reference{Kind: kindRoot}}
	b.root.source = b.source(b.root, spec.Template)
	b.root.source.Headers = spec.Headers
	if err := b.read(ctx, b.root); err != nil {
		return nil, err
	}
	if err := b.summarise(ctx, b.root); err != nil {
		return nil, err
	}
	b.Summary = b.root.summary
	return b, nil
}

func sourceAt(loc trigger.Location, s *awsclient.Session) trigger.Source {
	return trigger.Source{
		Location: loc,
		Identity: strings.Join([]string{s.Identity.Profile, s.Identity.RoleARN}, "\n"),
		AWS:      func(context.Context) (aws.Config, error) { return s.Config, nil },
	}
}

func (b *Bundle) source(it *item, loc trigger.Location) trigger.Source {
	src := sourceAt(loc, b.session)
	src.Fresh = b.fresh
	if it.isTemplate() {
		src.MaxSize, src.Keep = template.MaxSize, true
	} else if loc.Scheme == trigger.File {
		src.Archive, src.Zip, src.Exclude, src.IgnoreFrom = true, it.ref.Zip, b.spec.Exclude, b.spec.IgnoreFrom
	}
	return src
}

func (b *Bundle) read(ctx context.Context, it *item) (err error) {
	if b.replay != nil {
		return b.recall(ctx, it)
	}
	it.content, err = b.loader.Reader.Read(ctx, it.source)
	if errors.Is(err, trigger.ErrTooLarge) {
		return fmt.Errorf("template %s is too large: more than %d bytes, which is CloudFormation's limit\nCheck that this is the right location, or split it into nested stacks",
			it.source.Location, template.MaxSize)
	}
	it.tracked = err == nil
	return err
}

func (it *item) isTemplate() bool { return isText(it.ref.Kind) }

func (it *item) depth() int {
	if it.parent == nil {
		return 0
	}
	return it.parent.depth() + 1
}

// all visits it and everything below, parents first.
func (it *item) all() iter.Seq[*item] {
	return func(yield func(*item) bool) { it.visit(yield) }
}

func (it *item) visit(yield func(*item) bool) bool {
	return yield(it) && !slices.ContainsFunc(it.children, func(child *item) bool { return !child.visit(yield) })
}

// place returns the location as records hold it: a file's path does not depend on the working directory.
func (it *item) place() string {
	switch loc := it.source.Location; loc.Scheme {
	case "":
		location, _, _ := strings.Cut(it.ref.Location, "?")
		return location
	case trigger.File:
		return loc.Path
	default:
		return loc.String()
	}
}

// Describe adds the bundle's content to a revision.
func (b *Bundle) Describe(r *store.Revision) {
	for it := range b.root.all() {
		c := store.Content{
			Name: it.name, Depth: it.depth(), Kind: it.ref.Kind, Location: it.place(), Tracked: it.tracked, Pinned: it.way.pinned(), Reason: it.reason,
			Lost: it.lost && b.running != nil,
		}
		if _, wentLoose := b.use.Memory.Loose[it.looseKey()]; wentLoose && it.way == byVersion {
			c.Pinned, c.Reason = false, "the deploying identity cannot read its version (s3:GetObjectVersion)"
		}
		if it.tracked {
			c.ETag, c.SHA256 = it.content.ETag, it.content.SHA256
			c.Version, c.Region, c.Size = it.content.Version, it.content.Region, it.content.Size
			c.InPlace = b.use.Memory.Loose[it.looseKey()] == c.SHA256
			if it.way == byVersion && it.source.Location.Version == "" {
				c.Version = cmp.Or(b.use.Memory.Versions[it.versionKey()], c.Version)
			}
			r.Inputs = append(r.Inputs, store.Input{Name: c.Name, Value: "sha256:" + c.SHA256, Label: c.Location})
		}
		r.Contents = append(r.Contents, c)
		// Exports and imports belong to one account and region.
		if b.use.Spread == nil {
			r.Provides, r.Needs = append(r.Provides, it.scan.Exports...), append(r.Needs, it.scan.Imports...)
		}
	}
}

// Redescribe brings a revision that the bundle has described in step with a new plan.
func (b *Bundle) Redescribe(r *store.Revision) {
	var now store.Revision
	b.Describe(&now)
	r.Contents = now.Contents
}

// Origins gives the origin of each tracked content, by its name.
func (b *Bundle) Origins() map[string]string {
	origins := map[string]string{}
	for it := range b.root.all() {
		if it.tracked {
			origins[it.name] = it.source.Origin()
		}
	}
	return origins
}

// Capabilities lists what the template and its children need.
func (b *Bundle) Capabilities() []string {
	var all []string
	for it := range b.root.all() {
		all = append(all, it.summary.Capabilities...)
	}
	if slices.Contains(all, "CAPABILITY_NAMED_IAM") {
		all = slices.DeleteFunc(all, func(c string) bool { return c == "CAPABILITY_IAM" })
	}
	slices.Sort(all)
	return slices.Compact(all)
}
