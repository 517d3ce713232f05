package store

import (
	"errors"
	"testing"
	"testing/synctest"
)

// eachBackend runs test on a state that holds appKey. Each call of open is another process.
func eachBackend(t *testing.T, test func(t *testing.T, open func() *Store)) {
	t.Run("file", func(t *testing.T) {
		_, opts := newFile(t)
		test(t, opener(t, opts))
	})
	t.Run("s3", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			_, opts := newBucket(t)
			test(t, opener(t, opts))
		})
	})
}

func opener(t *testing.T, opts Options) func() *Store {
	return func() *Store {
		s, err := Open(t.Context(), opts)
		must(t, err)
		return s
	}
}

func TestLockShutsOthersOut(t *testing.T) {
	eachBackend(t, func(t *testing.T, open func() *Store) {
		lock, err := open().Lock(t.Context(), appKey)
		must(t, err)
		_, err = open().Lock(t.Context(), appKey)
		if _, ok := errors.AsType[*LockedError](err); !ok {
			t.Fatal(err)
		}
		wantError(t, err, "locked by process")
		write(t, open(), &Record{Key: Key{"stack", "1", "r", "other/name"}})
		lock.Release()
		lock, err = open().Lock(t.Context(), appKey)
		must(t, err)
		lock.Release()
	})
}

func TestStaleWriteIsRefused(t *testing.T) {
	eachBackend(t, func(t *testing.T, open func() *Store) {
		s := open()
		stale, err := s.Get(t.Context(), appKey)
		must(t, err)
		newer := *stale
		write(t, open(), &newer)
		lock, err := s.Lock(t.Context(), appKey)
		must(t, err)
		defer lock.Release()
		for _, err := range []error{lock.Put(t.Context(), stale), lock.Put(t.Context(), &Record{Key: appKey}), lock.Delete(t.Context(), stale)} {
			if !errors.Is(err, errConflict) {
				t.Errorf("got %v", err)
			}
		}
		must(t, lock.Delete(t.Context(), &newer))
		if rec, err := s.Get(t.Context(), appKey); err != nil || rec.Version() != "" {
			t.Fatalf("after the delete: %v, %v", rec, err)
		}
	})
}

func TestDamagedRecordFailsAlone(t *testing.T) {
	eachBackend(t, func(t *testing.T, open func() *Store) {
		s, other := open(), Key{"stack", "1", "r", "other"}
		it, err := s.backend.get(t.Context(), recordPrefix+appKey.String())
		must(t, err)
		_, err = s.backend.put(t.Context(), recordPrefix+other.String(), it.data, "")
		must(t, err)
		snap, err := open().Snapshot(t.Context())
		must(t, err)
		if snap.Records[appKey].Address != "stack.app" || !errors.Is(snap.Damaged[other], ErrDamaged) {
			t.Fatalf("got %+v", snap)
		}
	})
}

func TestCachesMerge(t *testing.T) {
	eachBackend(t, func(t *testing.T, open func() *Store) {
		load := func() *Cache {
			c, err := open().Cache(t.Context())
			must(t, err)
			return c
		}
		a, b := load(), load()
		a.Set("a", []byte("1"))
		b.Set("b", []byte("2"))
		must(t, errors.Join(a.Save(t.Context()), b.Save(t.Context())))
		merged := load()
		one, _ := merged.Get("a")
		two, _ := merged.Get("b")
		if string(one)+string(two) != "12" {
			t.Fatalf("got %q and %q", one, two)
		}
	})
}

func TestControlsMarksAndBlobsAreShared(t *testing.T) {
	eachBackend(t, func(t *testing.T, open func() *Store) {
		ctx := t.Context()
		must(t, open().Steer(ctx, appKey, func(c *Control) { c.Paused = true }))
		snap, err := open().Snapshot(ctx)
		if must(t, err); !snap.Controls[appKey].Paused {
			t.Fatalf("got %v", snap.Controls)
		}
		must(t, open().Steer(ctx, appKey, func(c *Control) { c.Paused = false }))
		if controls, err := open().Controls(ctx); err != nil || len(controls) != 0 {
			t.Fatalf("got %v, %v", controls, err)
		}
		for i, value := range []string{"a", "a", "", "a"} {
			if changed, err := open().Mark(ctx, `x/stack.a["b c"]`, value); err != nil || changed == (i == 1) {
				t.Fatalf("mark %d: %t, %v", i, changed, err)
			}
		}
		must(t, errors.Join(open().PutBlob(ctx, nil), open().PutBlob(ctx, nil)))
		if data, err := open().Blob(ctx, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"); err != nil || len(data) != 0 {
			t.Fatalf("got %q, %v", data, err)
		}
	})
}
