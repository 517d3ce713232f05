package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const daemonLock = "daemon"

// Occupy makes [Restore] refuse a state file until release is called, as a daemon
// needs between its passes. It waits for a restore under way. In S3 it does nothing.
func (s *Store) Occupy(ctx context.Context) (release func(), err error) {
	db, ok := s.backend.(*boltBackend)
	if !ok {
		return func() {}, nil
	}
	held, err := db.occupancy()
	if err == nil {
		_, err = held.TryRLockContext(ctx, 50*time.Millisecond)
	}
	if err != nil {
		return nil, s.wrap(err)
	}
	return func() { _ = held.Close() }, nil
}

func (b *boltBackend) occupancy() (*flock.Flock, error) {
	return flock.New(filepath.Join(lockDir(b.path), daemonLock)), os.MkdirAll(lockDir(b.path), 0o700)
}

func inUse(by string) error {
	return fmt.Errorf("it is in use: %s\nStop what uses it, and restore again", by)
}

func takeAlone(held *flock.Flock, by string) error {
	ok, err := held.TryLock()
	if err == nil && !ok {
		return inUse(by)
	}
	return err
}

// clearForRestore shuts daemons out of a state file, and with force moves a damaged one aside.
func (b *boltBackend) clearForRestore(ctx context.Context, force bool) (held *flock.Flock, aside string, err error) {
	if err := makeStateDir(filepath.Dir(b.path)); err != nil {
		return nil, "", err
	}
	if held, err = b.occupancy(); err != nil {
		return nil, "", err
	}
	if err := takeAlone(held, "restack watch, or another restore, is running"); err != nil {
		return nil, "", err
	}
	switch damage := b.damage(ctx); {
	case damage != nil && force:
		aside, err = b.moveAside()
	case damage != nil:
		err = fmt.Errorf("it is %w\nAdd --force to move it aside and restore", damage)
	}
	if err != nil {
		return nil, "", errors.Join(err, held.Close())
	}
	return held, aside, nil
}

// damage leaves any other error for Open to report.
func (b *boltBackend) damage(ctx context.Context) error {
	stamp, err := b.get(ctx, metaName)
	if err == nil || errors.Is(err, errAbsent) {
		_, err = parseMeta(stamp.data)
	}
	if err == nil {
		err = b.checkStructure(ctx)
	}
	if errors.Is(err, ErrDamaged) {
		return err
	}
	return nil
}

// moveAside takes every lock that there is, since a damaged file cannot name its records.
func (b *boltBackend) moveAside() (string, error) {
	locks, err := os.ReadDir(lockDir(b.path))
	if err != nil {
		return "", err
	}
	for _, entry := range locks {
		if entry.Name() == daemonLock {
			continue
		}
		held := flock.New(filepath.Join(lockDir(b.path), entry.Name()))
		if err := takeAlone(held, "another process has locked a record"); err != nil {
			return "", err
		}
		defer func() { _ = held.Close() }()
	}
	aside, err := os.CreateTemp(filepath.Dir(b.path), filepath.Base(b.path)+".damaged-*")
	if err != nil {
		return "", err
	}
	return aside.Name(), errors.Join(aside.Close(), os.Rename(b.path, aside.Name()))
}
