package store

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var appKey = Key{"stack", "123456789012", "us-east-1", "app"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("the error is %v, want one with %q", err, text)
	}
}

func write(t *testing.T, s *Store, rec *Record) {
	t.Helper()
	lock, err := s.Lock(t.Context(), rec.Key)
	must(t, err)
	defer lock.Release()
	must(t, lock.Put(t.Context(), rec))
}

func newFile(t *testing.T) (*Store, Options) {
	t.Helper()
	opts := Options{Path: filepath.Join(t.TempDir(), ".restack", "state.db")}
	s, err := Open(t.Context(), opts)
	must(t, err)
	write(t, s, &Record{Key: appKey, Address: "stack.app", Error: "canary-secret"})
	return s, opts
}

func TestFilesArePrivateAndSealed(t *testing.T) {
	_, opts := newFile(t)
	for _, path := range Files(opts.Path)[:2] {
		info, err := os.Stat(path)
		must(t, err)
		data, err := os.ReadFile(path)
		must(t, err)
		if info.Mode().Perm() != 0o600 || bytes.Contains(data, []byte("canary")) {
			t.Errorf("%s has mode %v, or holds the secret", path, info.Mode())
		}
	}
}

func TestMissingOrWrongKey(t *testing.T) {
	_, opts := newFile(t)
	other, err := NewKey()
	must(t, err)
	_, err = Open(t.Context(), Options{Path: opts.Path, Key: other})
	wantError(t, err, "wrong key")
	_, err = Open(t.Context(), Options{Path: opts.Path, Key: "hunter2"})
	wantError(t, err, "RESTACK_KEY does not hold one age key")
	must(t, os.Remove(keyPath(opts.Path)))
	_, err = Open(t.Context(), opts)
	wantError(t, err, "its key is missing")
	if _, err := os.Stat(keyPath(opts.Path)); err == nil {
		t.Fatal("a new key was made for an old state")
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	s, opts := newFile(t)
	_, err := s.backend.put(t.Context(), metaName, []byte(`{"format":99}`), anyVersion)
	must(t, err)
	_, err = Open(t.Context(), opts)
	wantError(t, err, "Upgrade restack")
	_, err = s.Snapshot(t.Context())
	wantError(t, err, "Upgrade restack")
}

func TestDamagedFileIsAnErrorAndIsLeftAlone(t *testing.T) {
	_, opts := newFile(t)
	good, err := os.ReadFile(opts.Path)
	must(t, err)
	noise := make([]byte, len(good))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	pages := 2 * os.Getpagesize()
	for name, data := range map[string][]byte{
		"empty": {}, "text": []byte("hello"), "noise": noise, "cut": good[:pages+100],
		"pages overwritten": append(bytes.Clone(good[:pages]), noise[pages:]...),
	} {
		must(t, os.WriteFile(opts.Path, data, 0o600))
		if _, err := Open(t.Context(), opts); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
		if after, _ := os.ReadFile(opts.Path); !bytes.Equal(after, data) {
			t.Errorf("%s: the file was changed", name)
		}
	}
}

func TestReadOnlyMakesNothing(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(t.Context(), Options{Path: filepath.Join(dir, "new", "state.db"), ReadOnly: true})
	must(t, err)
	snap, err := s.Snapshot(t.Context())
	must(t, err)
	if entries, _ := os.ReadDir(dir); len(entries) != 0 || len(snap.Records) != 0 {
		t.Fatalf("found %v and %v", entries, snap.Records)
	}
}

func TestConcurrentFirstOpensShareOneKey(t *testing.T) {
	opts := Options{Path: filepath.Join(t.TempDir(), "state.db")}
	hashes := make([]string, 8)
	var all sync.WaitGroup
	for i := range hashes {
		all.Go(func() {
			if s, err := Open(t.Context(), opts); err != nil {
				t.Error(err)
			} else {
				hashes[i] = s.Hash("x")
			}
		})
	}
	all.Wait()
	for _, h := range hashes {
		if h != hashes[0] {
			t.Fatalf("keys differ: %v", hashes)
		}
	}
}
