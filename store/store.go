// Package store keeps restack's state: one sealed record for each resource,
// with a lock of its own. Start with [Open].
//
// Any number of processes may share a state. A record changes by
// compare-and-swap, under its lock, and never in a transaction with another.
// A state written by a release opens in every later one.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/mount"
)

const (
	metaName     = "meta"
	cacheName    = "cache"
	recordPrefix = "records/"
)

// ErrDamaged is wrapped when stored bytes are not what was written.
var ErrDamaged = errors.New("damaged")

// Options say which state to open.
type Options struct {
	// Path is the state file, or s3://bucket/prefix.
	Path string
	// Key is an age identity. If it is empty, a state file's key is the file beside it.
	Key string
	// AWS is called only for a state in S3.
	AWS func(context.Context) (aws.Config, error)
	// ReadOnly makes nothing: a state that does not exist reads as empty.
	ReadOnly bool
	// Caller, if set, names for the log who acts on a resource. Where it returns nothing, that is the local user.
	Caller func(Key) string
	// Warn, if set, is told of trouble with the log, which fails nothing else. It may be called from many goroutines.
	Warn func(error)
}

// Store is an open state. It holds no file open, and is safe for concurrent use.
type Store struct {
	path     string
	backend  backend
	key      *key
	readOnly bool
	caller   func(Key) string
	warn     func(error)
	// absent is set for a read-only state that does not exist.
	absent bool
	// format is the state's, as last read.
	format atomic.Int64
	_      [0]func() // not comparable, so that it may gain any field
}

// Open opens a state, and creates it and its key if it is new.
func Open(ctx context.Context, opts Options) (*Store, error) {
	s := &Store{path: opts.Path, readOnly: opts.ReadOnly, caller: opts.Caller, warn: opts.Warn}
	open := s.openFile
	if strings.HasPrefix(opts.Path, "s3://") {
		open = s.openS3
	} else if mount.At(opts.Path) != nil {
		open = s.openMounted
	}
	if err := open(ctx, opts); err != nil {
		return nil, s.wrap(err)
	}
	return s, nil
}

func (s *Store) wrap(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrDamaged):
		return fmt.Errorf("state %s: %w\nRestore it from a backup. Or move it aside: stacks are adopted again, but their history is lost", s.path, err)
	}
	return fmt.Errorf("state %s: %w", s.path, err)
}

// Hash returns a keyed hash of a secret. Equal keys give equal hashes, in any state.
func (s *Store) Hash(secret string) string { return s.key.hash(secret) }

// Snapshot is every record at one time.
type Snapshot struct {
	Records map[Key]*Record
	// Damaged holds the records that could not be read, so that each fails alone.
	Damaged  map[Key]error
	Controls map[Key]Control
}

// Snapshot reads every record.
func (s *Store) Snapshot(ctx context.Context) (*Snapshot, error) {
	snap := &Snapshot{Records: map[Key]*Record{}, Damaged: map[Key]error{}, Controls: map[Key]Control{}}
	if s.absent {
		return snap, nil
	}
	var stamp []byte
	err := s.backend.list(ctx, []string{metaName, recordPrefix, controlPrefix}, func(it item) error {
		if strings.HasPrefix(it.name, controlPrefix) {
			s.addControl(snap.Controls, it)
			return nil
		}
		if it.name == metaName {
			stamp = it.data
			return nil
		}
		key, ok := parseKey(strings.TrimPrefix(it.name, recordPrefix))
		if !ok {
			return fmt.Errorf("%w: %q is not the name of a record", ErrDamaged, it.name)
		}
		if rec, err := s.decodeRecord(key, it); err != nil {
			snap.Damaged[key] = err
		} else {
			snap.Records[key] = rec
		}
		return nil
	})
	if err == nil {
		// A long-lived process must notice that the state was replaced or upgraded.
		err = s.checkMeta(stamp)
	}
	if err != nil {
		return nil, s.wrap(err)
	}
	return snap, nil
}

// Get reads one record. If there is none it returns an empty one with that key.
func (s *Store) Get(ctx context.Context, key Key) (*Record, error) {
	if s.absent {
		return &Record{Key: key}, nil
	}
	it, err := s.backend.get(ctx, recordPrefix+key.String())
	if errors.Is(err, errAbsent) {
		return &Record{Key: key}, nil
	}
	if err != nil {
		return nil, s.wrap(err)
	}
	return s.decodeRecord(key, it)
}

// Version changes with each write. It is empty for a record that is not stored.
func (r *Record) Version() string { return r.version }

func (s *Store) decodeRecord(key Key, it item) (*Record, error) {
	if it.decoded != nil {
		if known, ok := it.decoded.Load().(Record); ok {
			return &known, nil
		}
	}
	rec := &Record{version: it.version}
	plain, err := s.key.open(it.name, it.data)
	if err == nil {
		err = rec.decode(plain)
	}
	if err != nil {
		return nil, fmt.Errorf("state %s: record %s is %w\nRestore the state from a backup, or drop the record with: restack state forget %s",
			s.path, key, ErrDamaged, key)
	}
	if it.decoded != nil {
		it.decoded.Store(*rec)
	}
	return rec, nil
}
