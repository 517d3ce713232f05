package store

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"maps"
	"sync"
	"time"
)

// An entry that nothing has used for this long is dropped.
const cacheLife = 7 * 24 * time.Hour

// Cache holds what can be worked out again, such as the hash behind an ETag.
// Losing it costs time and nothing else. It is safe for concurrent use.
type Cache struct {
	store *Store

	mu      sync.Mutex
	entries map[string]cacheEntry
	changed map[string]cacheEntry
}

type cacheEntry struct {
	Value []byte
	Used  int64 // Unix time, renewed once a day so that an idle pass writes nothing
}

// Cache reads the state's cache. One that is missing or damaged is empty.
func (s *Store) Cache(ctx context.Context) (*Cache, error) {
	entries, _, err := s.readCache(ctx)
	if err != nil {
		return nil, s.wrap(err)
	}
	return &Cache{store: s, entries: entries, changed: map[string]cacheEntry{}}, nil
}

func (s *Store) readCache(ctx context.Context) (map[string]cacheEntry, string, error) {
	entries := map[string]cacheEntry{}
	if s.absent {
		return entries, "", nil
	}
	it, err := s.backend.get(ctx, cacheName)
	if err != nil && !errors.Is(err, errAbsent) {
		return nil, "", err
	}
	plain, err := s.key.open(cacheName, it.data)
	if err != nil || gob.NewDecoder(bytes.NewReader(plain)).Decode(&entries) != nil {
		clear(entries)
	}
	// An entry from a clock that is ahead would outstay cacheLife.
	now := time.Now().Unix()
	for key, e := range entries {
		entries[key] = cacheEntry{e.Value, min(e.Used, now)}
	}
	return entries, it.version, nil
}

// Get returns the value for key, which the caller must not change.
func (c *Cache) Get(key string) ([]byte, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	if ok && time.Since(time.Unix(e.Used, 0)) > 24*time.Hour {
		c.set(key, e.Value)
	}
	return e.Value, ok
}

// Set keeps value for key, in memory until Save.
func (c *Cache) Set(key string, value []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.set(key, value)
}

func (c *Cache) set(key string, value []byte) {
	e := cacheEntry{value, time.Now().Unix()}
	c.entries[key], c.changed[key] = e, e
}

// Save merges what has changed into the stored cache. It does nothing in a read-only state.
func (c *Cache) Save(ctx context.Context) error {
	c.mu.Lock()
	changed := c.changed
	c.changed = map[string]cacheEntry{}
	maps.DeleteFunc(c.entries, expired)
	c.mu.Unlock()
	if len(changed) == 0 || c.store.readOnly {
		return nil
	}
	for range 3 {
		if err := c.merge(ctx, changed); !errors.Is(err, errConflict) {
			return c.store.wrap(err)
		}
	}
	return nil // others are busy writing much the same hints
}

func (c *Cache) merge(ctx context.Context, changed map[string]cacheEntry) error {
	entries, version, err := c.store.readCache(ctx)
	if err != nil {
		return err
	}
	maps.Copy(entries, changed)
	maps.DeleteFunc(entries, expired)
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(entries); err != nil {
		return err
	}
	_, err = c.store.backend.put(ctx, cacheName, c.store.key.seal(cacheName, plain.Bytes()), version)
	return err
}

func expired(_ string, e cacheEntry) bool { return time.Since(time.Unix(e.Used, 0)) > cacheLife }
