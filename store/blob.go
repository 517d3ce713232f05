package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/restack/restack/internal/hashing"
)

const (
	blobPrefix = "blobs/"
	sweepName  = "sweep"
	// sweepEvery is also the least time for which an unused blob is kept.
	sweepEvery = 6 * time.Hour
)

// ErrNoBlob is wrapped by [Store.Blob] when nothing with that hash is stored.
var ErrNoBlob = errors.New("the content is not stored")

// PutBlob stores data under its SHA-256. It is kept while a record's revisions name that hash.
func (s *Store) PutBlob(ctx context.Context, data []byte) error {
	if s.readOnly {
		return s.wrap(errReadOnly)
	}
	name := blobPrefix + hashing.Bytes(data)
	if _, err := s.backend.put(ctx, name, s.key.seal(name, data), ""); !errors.Is(err, errConflict) {
		return s.wrap(err)
	}
	return nil
}

// Blob returns the data whose SHA-256, in hex, is sum.
func (s *Store) Blob(ctx context.Context, sum string) ([]byte, error) {
	it, err := item{}, errAbsent
	if !s.absent {
		it, err = s.backend.get(ctx, blobPrefix+sum)
	}
	if errors.Is(err, errAbsent) {
		return nil, fmt.Errorf("sha256:%.12s: %w", sum, ErrNoBlob)
	}
	if err != nil {
		return nil, s.wrap(err)
	}
	data, err := s.key.open(it.name, it.data)
	return data, s.wrap(err)
}

type sweep struct {
	Time   time.Time `json:"time"`
	Unused []string  `json:"unused"`
	// Logs says since when each log has been without its record.
	Logs map[string]time.Time `json:"logs,omitempty"`
}

// Sweep deletes the blobs that no record uses, and the logs of records that have long
// gone. It does nothing if it has run lately. A blob is stored before the record
// that names it, so only one that the sweep before also found unused is deleted.
func (s *Store) Sweep(ctx context.Context) error {
	var last sweep
	it, err := s.backend.get(ctx, sweepName)
	if err != nil && !errors.Is(err, errAbsent) {
		return s.wrap(err)
	}
	if plain, err := s.key.open(sweepName, it.data); err == nil && json.Unmarshal(plain, &last) == nil {
		switch age := time.Since(last.Time); {
		case age < 0: // a clock that is ahead wrote it, perhaps a moment ago, so the wait starts now
			return s.putSweep(ctx, sweep{time.Now(), last.Unused, last.Logs})
		case age < sweepEvery:
			return nil
		}
	}
	blobs, err := s.backend.names(ctx, blobPrefix)
	if err != nil {
		return s.wrap(err)
	}
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return err
	}
	next := sweep{Time: time.Now()}
	if next.Logs, err = s.sweepLogs(ctx, snapshot, last.Logs); err != nil {
		return err
	}
	for _, name := range unusedBlobs(blobs, snapshot) {
		if !slices.Contains(last.Unused, name) {
			next.Unused = append(next.Unused, name)
		} else if err := s.backend.remove(ctx, name, anyVersion); err != nil {
			return s.wrap(err)
		}
	}
	return s.putSweep(ctx, next)
}

func (s *Store) putSweep(ctx context.Context, sw sweep) error {
	plain, _ := json.Marshal(sw) // plain fields always encode
	_, err := s.backend.put(ctx, sweepName, s.key.seal(sweepName, plain), anyVersion)
	return s.wrap(err)
}

func unusedBlobs(names []string, snapshot *Snapshot) []string {
	if len(snapshot.Damaged) > 0 {
		return nil // a damaged record may use any of them
	}
	used := map[string]bool{}
	for _, rec := range snapshot.Records {
		revisions := slices.Clone(rec.Revisions)
		if rec.Applied != nil {
			revisions = append(revisions, *rec.Applied)
		}
		if rec.Pending != nil {
			revisions = append(revisions, rec.Pending.Revision)
		}
		if rec.Hold != nil {
			revisions = append(revisions, rec.Hold.Revision)
		}
		if rec.Failure != nil {
			revisions = append(revisions, rec.Failure.Revision)
		}
		for _, op := range rec.Abandoned {
			revisions = append(revisions, op.Revision)
		}
		for _, revision := range revisions {
			for _, c := range revision.Contents {
				used[blobPrefix+c.SHA256] = true
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return used[name] })
}
