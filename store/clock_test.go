package store

import (
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/restack/restack/internal/hashing"
)

// afterAClockAhead runs first on a machine whose clock is a year ahead, and then second on the same state.
func afterAClockAhead(t *testing.T, first, second func(*testing.T, *Store)) {
	opts := Options{Path: filepath.Join(t.TempDir(), "state.db")}
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(365 * 24 * time.Hour)
		first(t, opener(t, opts)())
	})
	synctest.Test(t, func(t *testing.T) { second(t, opener(t, opts)()) })
}

func TestSweepFromTheFutureDelaysNoOther(t *testing.T) {
	blob := []byte("unused")
	afterAClockAhead(t, func(t *testing.T, s *Store) {
		must(t, errors.Join(s.PutBlob(t.Context(), blob), s.Sweep(t.Context())))
	}, func(t *testing.T, s *Store) {
		must(t, s.Sweep(t.Context()))
		_, err := s.Blob(t.Context(), hashing.Bytes(blob))
		must(t, err) // its record may be about to be written
		time.Sleep(sweepEvery)
		must(t, s.Sweep(t.Context()))
		if _, err := s.Blob(t.Context(), hashing.Bytes(blob)); !errors.Is(err, ErrNoBlob) {
			t.Errorf("the blob is still there: %v", err)
		}
	})
}

func TestCacheEntryFromTheFutureExpires(t *testing.T) {
	open := func(t *testing.T, s *Store) *Cache {
		c, err := s.Cache(t.Context())
		must(t, err)
		return c
	}
	set := func(t *testing.T, s *Store, key string) {
		c := open(t, s)
		c.Set(key, []byte("value"))
		must(t, c.Save(t.Context()))
	}
	afterAClockAhead(t, func(t *testing.T, s *Store) { set(t, s, "old") }, func(t *testing.T, s *Store) {
		set(t, s, "new")
		time.Sleep(cacheLife + time.Hour)
		set(t, s, "new")
		if _, ok := open(t, s).Get("old"); ok {
			t.Error("the entry is still there")
		}
	})
}
