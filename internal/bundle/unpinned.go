package bundle

import (
	"context"
	"slices"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/trigger"
)

// Unpinned is an object that CloudFormation reads for itself, as it was just before the call.
type Unpinned struct {
	Bucket   string    `json:"bucket"`
	Key      string    `json:"key"`
	ETag     string    `json:"etag"`
	Modified time.Time `json:"modified"`
}

func (b *Bundle) stampUnpinned(ctx context.Context) ([]Unpinned, error) {
	var objects []Unpinned
	for it := range b.root.all() {
		loc := it.source.Location
		seen := func(o Unpinned) bool { return o.Bucket == loc.Bucket && o.Key == loc.Key && o.ETag == it.content.ETag }
		// The rollback of an update that first pins code reads its old place.
		_, wasLoose := b.use.Memory.Loose[it.looseKey()]
		if it.way != loose && (!wasLoose || !it.tracked || it.isTemplate() || b.replay != nil) || loc.Scheme != trigger.S3 || slices.ContainsFunc(objects, seen) {
			continue
		}
		now, err := b.loader.Reader.Stat(ctx, it.source)
		if err != nil {
			return nil, err
		}
		if now.ETag != it.content.ETag {
			return nil, trigger.ErrMoved
		}
		objects = append(objects, Unpinned{loc.Bucket, loc.Key, now.ETag, now.Modified})
	}
	return objects, b.letClockTick(ctx, objects)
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
		if err != nil && !isAbsent(err) {
			return "", err
		}
		if now.ETag != was.ETag || !now.Modified.Equal(was.Modified) {
			return loc.String() + " was written during the last operation", nil
		}
	}
	return "", nil
}
