package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// replay is an earlier revision's content, which stands in for what is upstream now.
type replay struct {
	contents []store.Content
	byName   map[string]store.Content
	blobs    *store.Store
	// adopted says that it is revision zero.
	adopted bool
}

// Replay is like Open, for the bundle that a revision describes. Its templates come from blobs.
func (l *Loader) Replay(ctx context.Context, spec Spec, session *awsclient.Session, fresh bool, r *store.Revision, blobs *store.Store) (*Bundle, error) {
	old := &replay{r.Contents, byName(r.Contents), blobs, r.Adopted}
	root, ok := old.byName[kindRoot]
	if !ok {
		return nil, errors.New("that revision does not say what its template was\nRoll back to another")
	}
	if (&item{source: trigger.Source{Location: spec.Template}}).place() != root.Location {
		loc, err := trigger.Parse(root.Location, "/")
		if err != nil {
			return nil, fmt.Errorf("that revision's template: %w", err)
		}
		// Today's headers may be meant for another host.
		spec.Template, spec.Headers = loc, nil
	}
	return l.open(ctx, spec, session, fresh, old)
}

func byName(contents []store.Content) map[string]store.Content {
	named := make(map[string]store.Content, len(contents))
	for _, c := range contents {
		named[c.Name] = c
	}
	return named
}

// wants tracks what the revision tracked, whatever follow and ignore say today.
func (r *replay) wants(it *item) bool {
	was := r.byName[it.name]
	if !was.Tracked {
		if it.reason = cmp.Or(was.Reason, "that revision did not follow it"); was.Pinned {
			it.way = asWritten
		}
	}
	return was.Tracked
}

// valueKey names an SSM parameter by the version that the revision used, if it followed it.
func (r *replay) valueKey(name string) string {
	if r != nil {
		location := trigger.Location{Scheme: trigger.SSM, Key: name}.String()
		for _, c := range r.contents {
			if c.Kind == template.KindSSM && c.Location == location && c.Pinned && c.Version != "" {
				return name + ":" + c.Version
			}
		}
	}
	return name
}

// recall takes the place of a read.
func (b *Bundle) recall(ctx context.Context, it *item) (err error) {
	was := b.replay.byName[it.name]
	it.tracked, it.content = true, trigger.Content{SHA256: was.SHA256, Size: was.Size, ETag: was.ETag, Version: was.Version, Region: was.Region}
	if !it.isTemplate() {
		return nil
	}
	if it.body, err = b.replay.blobs.Blob(ctx, was.SHA256); errors.Is(err, store.ErrNoBlob) {
		var found bool
		if found, err = b.find(ctx, it, true); found {
			it.body, err = b.loader.Reader.Bytes(ctx, it.origin(), it.content)
		} else if err == nil {
			err = it.wrap(errors.New("that revision's text is not stored, and is no longer at its location\nPut it back there, or roll back to another revision"))
		}
	}
	it.content.Size = int64(len(it.body))
	return err
}

// origin is where the bytes can be read.
func (it *item) origin() trigger.Source {
	src := it.source
	if it.superseded && src.Location.Scheme == trigger.SSM {
		src.Location.Key += ":" + it.content.Version
	} else if it.superseded {
		src.Location.Version = it.content.Version
	}
	return src
}

// find looks for the recalled content by its version, if that will do, and then in place.
func (b *Bundle) find(ctx context.Context, it *item, versioned bool) (bool, error) {
	if it.superseded = versioned && it.content.Version != ""; it.superseded {
		if found, err := b.holds(ctx, it); found || err != nil {
			return found, err
		}
	}
	it.superseded = false
	return b.holds(ctx, it)
}

func (b *Bundle) holds(ctx context.Context, it *item) (found bool, err error) {
	var now trigger.Content
	if it.ref.Kind == template.KindSSM {
		var v trigger.Value
		v, err = b.loader.Reader.Value(ctx, it.origin())
		now = trigger.Content{SHA256: hashing.Bytes([]byte(v.Text)), Version: v.Version}
	} else {
		now, err = b.loader.Reader.Read(ctx, it.origin())
	}
	if isAbsent(err) || errors.Is(err, trigger.ErrTooLarge) {
		return false, nil
	}
	if found = err == nil && now.SHA256 == it.content.SHA256; found {
		it.content = now
	}
	return found, err
}

// planReplay leaves in place only what is still there.
func (b *Bundle) planReplay(ctx context.Context) error {
	b.plan(b.editable())
	for it := range b.root.all() {
		if it.stays {
			found, err := b.holds(ctx, it)
			if it.moved = !found; err != nil {
				return err
			}
		}
	}
	b.plan(b.editable())
	return nil
}

// retrieve plans a way for each content, and makes sure that it can be had in that way.
func (b *Bundle) retrieve(ctx context.Context) error {
	if err := b.planReplay(ctx); err != nil {
		return err
	}
	reached := map[string]bool{}
	for it := range b.root.all() {
		if reached[it.name] = it.tracked; !it.tracked || it.way == unsendable || it.stays {
			continue
		}
		found, err := b.available(ctx, it)
		if err != nil {
			return err
		}
		if it.lost = !found; found && it.way == byVersion && it.content.Version == "" {
			it.way, it.reason = loose, noPin
		}
	}
	if i := slices.IndexFunc(b.replay.contents, func(c store.Content) bool { return c.Tracked && !reached[c.Name] }); i >= 0 {
		b.unreached = b.replay.contents[i].Location
	}
	return nil
}

func (b *Bundle) available(ctx context.Context, it *item) (bool, error) {
	if it.way == inline || it.way == byCopy && it.isTemplate() {
		return true, nil
	}
	if it.way == byCopy {
		sum := it.content.SHA256
		err := b.bucket.verify(ctx, copyPrefix+sum, sum)
		if err == nil {
			return true, nil
		}
		if !hasNoCopy(err) {
			return false, b.bucket.Explain(err)
		}
	}
	return b.find(ctx, it, it.way.rewrites())
}

// neverKept refuses content that revision zero ran, and that had gone from its place by the time of adoption.
func (b *Bundle) neverKept(it *item) error {
	if b.replay == nil || !b.replay.byName[it.name].Lost {
		return nil
	}
	return fmt.Errorf("%s %s was overwritten or deleted before the stack was adopted, so restack cannot tell which bytes that revision ran\n"+
		"Upload the old content again, and apply", it.ref.Kind, it.source.Location)
}

// irretrievable says why a replayed content cannot be deployed again, or returns nil.
func (b *Bundle) irretrievable(it *item) error {
	if !it.lost && (!it.superseded || it.way != loose) {
		return nil
	}
	why, advice := cmp.Or(it.reason, "its old version cannot be read"), "Put the old content back there. To be able to roll back in future, set artifact_bucket (or --artifact-bucket)"
	switch {
	case it.ref.Kind == template.KindSSM:
		advice = "Set the parameter back to its old value"
	case it.way == byCopy:
		why, advice = "artifact bucket "+b.bucket.Name+" has no copy of it", "Put the old content back there, or set artifact_bucket to the bucket that the revision was deployed with"
	case it.ref.Fixed != "" || b.use.Spread != nil && !b.copyWorks(it):
		advice = "Put the old content back there"
	case it.isTemplate():
		advice = "Set artifact_bucket (or --artifact-bucket) to a bucket that restack may copy the stored template to"
	}
	return fmt.Errorf("%s %s no longer holds what that revision used, which cannot be pinned again: %s\n%s",
		it.ref.Kind, it.source.Location, why, advice)
}
