package store

import (
	"os"
	"path/filepath"
	"testing"
)

func backedUp(t *testing.T) (*Store, Options, string) {
	t.Helper()
	s, opts := newFile(t)
	must(t, s.PutBlob(t.Context(), []byte("template")))
	_, err := s.Mark(t.Context(), "sent", "yes")
	must(t, err)
	file := filepath.Join(t.TempDir(), "backup")
	_, err = s.Backup(t.Context(), file)
	must(t, err)
	return s, opts, file
}

func TestRestoreReplacesAllUnlessInUse(t *testing.T) {
	s, opts, file := backedUp(t)
	ctx, later := t.Context(), Key{"stack", "1", "r", "later"}
	write(t, s, &Record{Key: later})
	must(t, s.backend.remove(ctx, markPrefix+"sent", anyVersion))
	restore := func() error {
		_, err := Restore(ctx, opts, RestoreOptions{File: file, Force: true})
		return err
	}
	for _, key := range []Key{appKey, later} {
		lock, err := s.Lock(ctx, key)
		must(t, err)
		wantError(t, restore(), "in use: "+key.String())
		lock.Release()
	}
	release, err := s.Occupy(ctx)
	must(t, err)
	wantError(t, restore(), "restack watch")
	release()
	must(t, restore())
	names, err := s.namesIn(ctx, recordPrefix, markPrefix, blobPrefix)
	if must(t, err); len(names) != 3 || names[0] != recordPrefix+appKey.String() || names[1] != markPrefix+"sent" {
		t.Fatalf("the state holds %v", names)
	}
}

func TestRestoreWritesNothingFromADamagedBackup(t *testing.T) {
	s, _, file := backedUp(t)
	whole, err := os.ReadFile(file)
	must(t, err)
	dir := filepath.Join(t.TempDir(), "new")
	for i := range whole {
		flipped := append([]byte{}, whole...)
		flipped[i] ^= 1
		for _, data := range [][]byte{whole[:i], flipped} {
			must(t, os.WriteFile(file, data, 0o600))
			_, err := Restore(t.Context(), Options{Path: filepath.Join(dir, "state.db"), Key: s.key.identity.String()}, RestoreOptions{File: file})
			if _, missing := os.Stat(dir); err == nil || missing == nil {
				t.Fatalf("damage at byte %d: the error is %v, and a state was made", i, err)
			}
		}
	}
}

func TestCheckAndBackupNameDamage(t *testing.T) {
	s, _, file := backedUp(t)
	ctx := t.Context()
	spoil := func(name string, data []byte) {
		_, err := s.backend.put(ctx, name, data, anyVersion)
		must(t, err)
	}
	spoil(blobPrefix+"00", s.key.seal(blobPrefix+"00", []byte("other")))
	spoil(controlPrefix+appKey.String(), []byte("junk"))
	if warnings, err := s.Backup(ctx, file); err != nil || len(warnings) != 2 {
		t.Fatalf("the backup gave %q, %v", warnings, err)
	}
	spoil(recordPrefix+appKey.String(), []byte("junk"))
	_, err := s.Backup(ctx, file)
	wantError(t, err, "state forget "+appKey.String())
	if problems, err := s.Check(ctx); err != nil || len(problems) != 3 {
		t.Fatalf("the check gave %q, %v", problems, err)
	}
}
