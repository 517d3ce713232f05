package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/restack/restack/internal/hashing"
)

var boltBucket = []byte("restack")

// fileWait bounds the wait for bbolt's lock, which restack holds for one transaction only.
const fileWait = 30 * time.Second

// boltBackend opens the file for each transaction, so that no process shuts out another.
type boltBackend struct {
	path string
	// turn spares this process's goroutines bbolt's slow polling for the file lock.
	turn chan struct{}
}

func newBolt(path string) *boltBackend { return &boltBackend{path, make(chan struct{}, 1)} }

func (b *boltBackend) create(path string, stamp []byte) error {
	db, err := bolt.Open(path, 0o600, nil)
	if err != nil {
		return err
	}
	return errors.Join(db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucket(boltBucket)
		if err != nil {
			return err
		}
		return bucket.Put([]byte(metaName), stamp)
	}), db.Close())
}

func (b *boltBackend) transact(ctx context.Context, write bool, fn func(*bolt.Bucket) error) error {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for deadline := time.Now().Add(fileWait); time.Now().Before(deadline); {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := b.attempt(write, fn); !errors.Is(err, bolterrors.ErrTimeout) {
			return err
		}
	}
	return fmt.Errorf("another process has kept the file open for %s\nEnd the process that holds it", fileWait)
}

// attempt turns bbolt's panics and faults on a damaged file into ErrDamaged.
func (b *boltBackend) attempt(write bool, fn func(*bolt.Bucket) error) (err error) {
	var file *os.File
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, p)
			if _, fault := p.(runtime.Error); fault {
				err = fmt.Errorf("%w: it points outside itself, as one that was cut short does", ErrDamaged)
			}
			// The mapping outlives the descriptor, and would keep the lock.
			_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
			_ = file.Close()
		}
	}()
	db, err := bolt.Open(b.path, 0o600, &bolt.Options{
		ReadOnly: !write,
		Timeout:  500 * time.Millisecond,
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			file, err = openExisting(name, flag, mode)
			return file, err
		},
	})
	if err != nil {
		return openError(err)
	}
	run := db.View
	if write {
		run = db.Update
	}
	return errors.Join(run(func(tx *bolt.Tx) error {
		bucket := tx.Bucket(boltBucket)
		if bucket == nil {
			return fmt.Errorf("%w: it is not a restack state", ErrDamaged)
		}
		return fn(bucket)
	}), db.Close())
}

// openExisting stops bbolt from silently starting anew in a missing or emptied file.
func openExisting(name string, flag int, mode os.FileMode) (*os.File, error) {
	switch info, err := os.Stat(name); {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.New("is a directory; name a file in it, such as state.db")}
	case info.Size() == 0:
		return nil, fmt.Errorf("%w: the file is empty", ErrDamaged)
	}
	return os.OpenFile(name, flag&^os.O_CREATE, mode)
}

func openError(err error) error {
	_, isPath := errors.AsType[*fs.PathError](err)
	_, isSystem := errors.AsType[syscall.Errno](err)
	if isPath || isSystem || errors.Is(err, bolterrors.ErrTimeout) || errors.Is(err, ErrDamaged) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

// versionOf differs for each write, since each is sealed with a new nonce.
func versionOf(data []byte) string {
	if data == nil {
		return ""
	}
	return hashing.Bytes(data)[:32]
}

func (b *boltBackend) get(ctx context.Context, name string) (it item, err error) {
	err = b.transact(ctx, false, func(bucket *bolt.Bucket) error {
		data := bucket.Get([]byte(name))
		if data == nil {
			return errAbsent
		}
		it = item{name: name, data: bytes.Clone(data), version: versionOf(data)}
		return nil
	})
	return it, err
}

func (b *boltBackend) list(ctx context.Context, prefixes []string, visit func(item) error) error {
	var items []item
	err := b.transact(ctx, false, func(bucket *bolt.Bucket) error {
		for _, prefix := range prefixes {
			c := bucket.Cursor()
			for k, v := c.Seek([]byte(prefix)); k != nil && bytes.HasPrefix(k, []byte(prefix)); k, v = c.Next() {
				items = append(items, item{name: string(k), data: bytes.Clone(v), version: versionOf(v)})
			}
		}
		return nil
	})
	// Visiting outside the transaction keeps the file's lock short.
	for i := 0; err == nil && i < len(items); i++ {
		err = visit(items[i])
		items[i] = item{}
	}
	return err
}

func (b *boltBackend) names(ctx context.Context, prefix string) (names []string, err error) {
	err = b.transact(ctx, false, func(bucket *bolt.Bucket) error {
		c := bucket.Cursor()
		for k, _ := c.Seek([]byte(prefix)); k != nil && bytes.HasPrefix(k, []byte(prefix)); k, _ = c.Next() {
			names = append(names, string(k))
		}
		return nil
	})
	return names, err
}

func (b *boltBackend) swap(ctx context.Context, name, version string, change func(*bolt.Bucket) error) error {
	return b.transact(ctx, true, func(bucket *bolt.Bucket) error {
		if version != anyVersion && version != versionOf(bucket.Get([]byte(name))) {
			return errConflict
		}
		return change(bucket)
	})
}

func (b *boltBackend) put(ctx context.Context, name string, data []byte, version string) (string, error) {
	return versionOf(data), b.swap(ctx, name, version, func(bucket *bolt.Bucket) error { return bucket.Put([]byte(name), data) })
}

func (b *boltBackend) remove(ctx context.Context, name, version string) error {
	return b.swap(ctx, name, version, func(bucket *bolt.Bucket) error { return bucket.Delete([]byte(name)) })
}

// lock never removes a lock's file: two processes could then hold two files of one name.
func (b *boltBackend) lock(_ context.Context, name, holder string) (lease, error) {
	if err := os.MkdirAll(lockDir(b.path), 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(lockDir(b.path), versionOf([]byte(name)))
	held := flock.New(path)
	switch ok, err := held.TryLock(); {
	case err != nil:
		return nil, err
	case !ok:
		who, _ := os.ReadFile(path) // empty if the holder has yet to write it
		if len(who) == 0 {
			who = []byte("another process")
		}
		return nil, &LockedError{string(who)}
	}
	if err := os.WriteFile(path, []byte(holder), 0o600); err != nil {
		return nil, errors.Join(err, held.Close())
	}
	return fileLease{held}, nil
}

type fileLease struct{ held *flock.Flock }

func (fileLease) check(context.Context) error { return nil }
func (fileLease) contested() bool             { return false }
func (l fileLease) abandon()                  { l.release() }
func (l fileLease) release()                  { _ = l.held.Close() }
