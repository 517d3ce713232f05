package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// LockedError is returned by [Store.Lock] when another process has the record.
type LockedError struct {
	// Holder says who has it, and since when.
	Holder string
}

func (e *LockedError) Error() string { return "locked by " + e.Holder }

// Lock is the right to write one record. It is not safe for concurrent use.
type Lock struct {
	store *Store
	key   Key
	name  string
	lease lease
	_     [0]func() // not comparable, so that it may gain any field
}

// Lock takes a record's lock without waiting. The record need not exist.
// The lock ends with the process; in S3, 30 seconds after that or after ctx ends.
func (s *Store) Lock(ctx context.Context, key Key) (*Lock, error) {
	if s.readOnly {
		return nil, s.wrap(errReadOnly)
	}
	name := recordPrefix + key.String()
	held, err := s.backend.lock(ctx, name, holder())
	if locked, ok := errors.AsType[*LockedError](err); ok {
		return nil, locked
	}
	if err == nil && held.contested() {
		if err = s.fence(ctx, name); err != nil {
			held.abandon()
		}
	}
	if err != nil {
		return nil, s.wrap(fmt.Errorf("lock %s: %w", key, err))
	}
	return &Lock{store: s, key: key, name: name, lease: held}, nil
}

// fence writes a record anew as it is, so that a write which its last holder has under way fails.
func (s *Store) fence(ctx context.Context, name string) error {
	for {
		it, err := s.backend.get(ctx, name)
		var plain []byte
		if err == nil {
			plain, err = s.key.open(name, it.data)
		}
		if err == nil {
			_, err = s.backend.put(ctx, name, s.key.seal(name, plain), it.version)
		}
		if errors.Is(err, errAbsent) || errors.Is(err, ErrDamaged) {
			return nil
		}
		if !errors.Is(err, errConflict) {
			return err
		}
	}
}

func holder() string {
	host, _ := os.Hostname() // only a help to whoever waits
	return fmt.Sprintf("process %d on %s since %s", os.Getpid(), host, time.Now().UTC().Format(time.RFC3339))
}

// Put writes the record, unless it has changed since it was read.
func (l *Lock) Put(ctx context.Context, rec *Record) error {
	if recordPrefix+rec.Key.String() != l.name {
		return fmt.Errorf("write %s: the lock is for %s", rec.Key, l.name)
	}
	plain, err := rec.encode()
	if err != nil {
		return fmt.Errorf("encode %s: %w", rec.Key, err)
	}
	if err := l.Check(ctx); err != nil {
		return err
	}
	version, err := l.store.backend.put(ctx, l.name, l.store.key.seal(l.name, plain), rec.version)
	if err != nil {
		return l.store.wrap(fmt.Errorf("write %s: %w", rec.Key, err))
	}
	rec.version = version
	return nil
}

// Delete removes the record, unless it has changed since it was read.
// A nil rec removes whatever is there, even if it is damaged. Its history stays in the log.
func (l *Lock) Delete(ctx context.Context, rec *Record) error {
	version := anyVersion
	if rec != nil {
		version = rec.version
	}
	if err := l.Check(ctx); err != nil {
		return err
	}
	var unreadable error
	if rec == nil {
		if rec, unreadable = l.store.Get(ctx, l.key); unreadable != nil {
			rec = &Record{Address: l.key.String()}
		}
	}
	l.store.LogHistory(ctx, l.key, rec.Address, rec.History)
	if err := l.store.backend.remove(ctx, l.name, version); err != nil {
		return l.store.wrap(err)
	}
	if unreadable != nil || leavesSomething(rec) {
		l.store.Log(ctx, l.key, rec.Address, EventForget, "")
	}
	return nil
}

// Check fails if the lock has been lost.
func (l *Lock) Check(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return l.store.wrap(l.lease.check(ctx))
}

// Release gives the lock up.
func (l *Lock) Release() { l.lease.release() }
