// Package mount lets a test put a backend of its own under a real store.
// The store opens what is mounted at a path in place of the file of that name.
// The product mounts nothing.
package mount

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// The errors on which the store branches.
var (
	ErrAbsent   = errors.New("no such item")
	ErrConflict = errors.New("another process has changed it")
)

// AnyVersion makes a write unconditional. The empty version means "must not exist".
const AnyVersion = "*"

// Item is one named value.
type Item struct {
	Name    string
	Data    []byte
	Version string
	// Decoded, if set, keeps what the store has made of Data. Decoding is half the cost of a simulation.
	Decoded *atomic.Value
}

// Backend holds named items, each of which changes alone.
type Backend interface {
	// Get returns ErrAbsent if there is no such item.
	Get(ctx context.Context, name string) (Item, error)
	// List returns the items whose names start with one of the prefixes.
	List(ctx context.Context, prefixes []string) ([]Item, error)
	// Put returns the new version, or ErrConflict if the item is not at the one given.
	Put(ctx context.Context, name string, data []byte, version string) (string, error)
	// Remove returns ErrConflict if the item is at another version.
	Remove(ctx context.Context, name, version string) error
	// Lock does not wait: it returns a *store.LockedError if the lock is taken.
	Lock(ctx context.Context, name string) (Lease, error)
}

// Lease is a lock that is held.
type Lease interface {
	// Check fails if the lock has been lost.
	Check(context.Context) error
	// Contested reports whether it was taken from a holder that may still be at work.
	Contested() bool
	Release()
	// Abandon lets it lapse, so that the next holder knows it to be contested.
	Abandon()
}

var mounted sync.Map

// Add mounts b at path, for the life of the process.
func Add(path string, b Backend) { mounted.Store(path, b) }

// At returns what is mounted at path, or nil.
func At(path string) Backend {
	value, _ := mounted.Load(path)
	b, _ := value.(Backend)
	return b
}
