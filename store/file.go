package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Files lists what a state at path keeps on disk: the file, its key and its locks.
func Files(path string) []string { return []string{path, keyPath(path), lockDir(path)} }

func keyPath(path string) string { return strings.TrimSuffix(path, ".db") + ".key" }
func lockDir(path string) string { return path + ".locks" }

func (s *Store) openFile(ctx context.Context, opts Options) error {
	// Two names for one file must lead to the same locks and key.
	if resolved, err := filepath.EvalSymlinks(opts.Path); err == nil {
		opts.Path = resolved
	}
	db := newBolt(opts.Path)
	s.backend = db
	if _, err := os.Stat(opts.Path); errors.Is(err, fs.ErrNotExist) {
		if opts.ReadOnly {
			s.absent = true
			s.key, err = loadOrMakeKey(opts, func(string) error { return nil })
			return err
		}
		if err := s.createFile(ctx, db, opts); err != nil {
			return fmt.Errorf("create: %w", err)
		}
	}
	stamp, err := db.get(ctx, metaName)
	if err != nil && !errors.Is(err, errAbsent) {
		return err
	}
	m, err := parseMeta(stamp.data)
	if err != nil {
		return err
	}
	s.key, err = loadKey(opts)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its key is missing: the state is sealed with key %s\nPut the key back in %s, or set RESTACK_KEY to it", m.Fingerprint, keyPath(opts.Path))
	}
	if err != nil {
		return err
	}
	return s.checkMeta(stamp.data)
}

// createFile writes the key before the state, each whole or not at all, so
// that a crash never leaves a state that cannot be opened.
func (s *Store) createFile(ctx context.Context, db *boltBackend, opts Options) error {
	if err := makeStateDir(filepath.Dir(opts.Path)); err != nil {
		return err
	}
	if err := os.MkdirAll(lockDir(opts.Path), 0o700); err != nil {
		return err
	}
	creating := flock.New(filepath.Join(lockDir(opts.Path), "create"))
	if _, err := creating.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = creating.Close() }()
	if _, err := os.Stat(opts.Path); err == nil {
		return nil
	}
	var err error
	s.key, err = loadOrMakeKey(opts, func(text string) error {
		return publish(opts.Path, keyPath(opts.Path), func(tmp string) error { return os.WriteFile(tmp, []byte(text+"\n"), 0o600) })
	})
	if err != nil {
		return err
	}
	return publish(opts.Path, opts.Path, func(tmp string) error { return db.create(tmp, s.newMeta()) })
}

// makeStateDir keeps a directory of restack's own making out of git, since it holds the key.
func makeStateDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil || filepath.Base(dir) != ".restack" {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
}

// publish has write make a file among the state's locks, and moves it to path once it is on disk.
func publish(state, path string, write func(tmp string) error) error {
	tmp := filepath.Join(lockDir(state), "new")
	if err := os.RemoveAll(tmp); err != nil {
		return err
	}
	if err := write(tmp); err != nil {
		return err
	}
	if err := syncPath(tmp); err != nil {
		return err
	}
	if err := os.Rename(tmp, path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func loadKey(opts Options) (*key, error) {
	if opts.Key != "" {
		return parseIdentity(opts.Key, "RESTACK_KEY")
	}
	text, err := os.ReadFile(keyPath(opts.Path))
	if err != nil {
		return nil, err
	}
	return parseIdentity(string(text), keyPath(opts.Path))
}

func loadOrMakeKey(opts Options, save func(text string) error) (*key, error) {
	if k, err := loadKey(opts); !errors.Is(err, fs.ErrNotExist) {
		return k, err
	}
	text, err := NewKey()
	if err == nil {
		err = save(text)
	}
	if err != nil {
		return nil, err
	}
	return parseIdentity(text, keyPath(opts.Path))
}
