package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/restack/restack/internal/hashing"
)

var errNoState = errors.New("it does not exist\nName the state with --state, or run this beside its config")

// Check reads the whole state, and describes each thing in it that is damaged.
func (s *Store) Check(ctx context.Context) (problems []string, err error) {
	if db, ok := s.backend.(*boltBackend); ok && !s.absent {
		if err := db.checkStructure(ctx); errors.Is(err, ErrDamaged) {
			return []string{"the file is " + err.Error()}, nil
		}
	}
	err = s.walk(ctx, func(it item) error {
		if _, err := s.key.verify(it.name, it.data); err != nil {
			problems = append(problems, err.Error())
		}
		return nil
	})
	slices.Sort(problems)
	return problems, s.wrap(err)
}

// walk visits all that cannot be worked out again. A blob is stored before
// the record that names it, so reading blobs last misses none while others write.
func (s *Store) walk(ctx context.Context, visit func(item) error) error {
	if s.absent {
		return errNoState
	}
	if err := s.backend.list(ctx, []string{recordPrefix, controlPrefix}, visit); err != nil {
		return err
	}
	names, err := s.namesIn(ctx, markPrefix, blobPrefix)
	if err != nil {
		return err
	}
	for _, name := range names {
		it, err := s.backend.get(ctx, name)
		if err == nil {
			err = visit(it)
		}
		if err != nil && !errors.Is(err, errAbsent) {
			return err
		}
	}
	return nil
}

func (s *Store) namesIn(ctx context.Context, prefixes ...string) (all []string, err error) {
	for _, prefix := range prefixes {
		names, err := s.backend.names(ctx, prefix)
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	return all, nil
}

// verify unseals an item, which must be what its name says.
func (k *key) verify(name string, sealed []byte) ([]byte, error) {
	plain, err := k.open(name, sealed)
	if err != nil {
		return nil, err
	}
	kind, rest, _ := strings.Cut(name, "/")
	key, sound := parseKey(rest)
	switch kind + "/" {
	case recordPrefix:
		var rec Record
		sound = sound && json.Unmarshal(plain, &rec) == nil && rec.Key == key
	case controlPrefix:
		sound = sound && json.Unmarshal(plain, new(Control)) == nil
	case blobPrefix:
		if rest != hashing.Bytes(plain) {
			return nil, fmt.Errorf("%s is %w: its content has another hash", name, ErrDamaged)
		}
		sound = true
	default:
		sound = kind+"/" == markPrefix && (!strings.HasPrefix(name, logPrefix) || json.Unmarshal(plain, new([]LogEntry)) == nil)
	}
	if !sound {
		return nil, fmt.Errorf("%s is %w", name, ErrDamaged)
	}
	return plain, nil
}

// checkStructure walks the tree itself, since a fault in the goroutine of bbolt's Tx.Check would end the process.
func (b *boltBackend) checkStructure(ctx context.Context) error {
	err := b.transact(ctx, false, func(bucket *bolt.Bucket) error {
		var last []byte
		return bucket.ForEach(func(k, v []byte) error {
			if bytes.Compare(last, k) >= 0 || !bytes.Equal(bucket.Get(k), v) {
				return fmt.Errorf("%w: its index is out of order", ErrDamaged)
			}
			last = k
			return nil
		})
	})
	if err != nil {
		return err
	}
	// Only a writer reads the list of free pages. Failing rolls it back.
	if err := b.transact(ctx, true, func(*bolt.Bucket) error { return errReadOnly }); errors.Is(err, ErrDamaged) {
		return err
	}
	return nil
}
