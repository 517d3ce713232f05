package store

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/restack/restack/internal/mount"
)

var (
	errAbsent   = mount.ErrAbsent
	errReadOnly = errors.New("it is open for reading only")
	errConflict = mount.ErrConflict
)

// anyVersion makes a write unconditional. The empty version means "must not exist".
const anyVersion = mount.AnyVersion

type item struct {
	name    string
	data    []byte
	version string
	// decoded is set only by a mounted backend.
	decoded *atomic.Value
}

// backend holds named items, each of which changes alone.
type backend interface {
	// get returns errAbsent if there is no such item.
	get(ctx context.Context, name string) (item, error)
	// list visits the items whose names start with one of the prefixes, one at a time.
	list(ctx context.Context, prefixes []string, visit func(item) error) error
	// names lists the names that start with prefix, and reads no item.
	names(ctx context.Context, prefix string) ([]string, error)
	// put returns the new version, or errConflict if the item is not at the one given.
	put(ctx context.Context, name string, data []byte, version string) (string, error)
	// remove returns errConflict if the item is at another version.
	remove(ctx context.Context, name, version string) error
	// lock does not wait: it returns a *LockedError if the lock is taken.
	lock(ctx context.Context, name, holder string) (lease, error)
}

// lease is a lock that is held.
type lease interface {
	// check fails if the lock has been lost.
	check(context.Context) error
	// contested reports whether it was taken from a holder that may still be at work.
	contested() bool
	release()
	// abandon lets it lapse, so that the next holder knows it to be contested.
	abandon()
}
