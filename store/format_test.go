package store

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
)

func storedFormat(t *testing.T, s *Store) int {
	t.Helper()
	it, err := s.backend.get(t.Context(), metaName)
	must(t, err)
	m, err := parseMeta(it.data)
	must(t, err)
	return m.Format
}

func TestFormatRisesWithTheFirstGateAndSurvivesABackup(t *testing.T) {
	s, opts := newFile(t)
	if got := storedFormat(t, s); got != 1 {
		t.Fatalf("a state with no gate has format %d", got)
	}
	must(t, s.UseGates(t.Context()))
	s, err := Open(t.Context(), opts)
	must(t, err)
	file := filepath.Join(t.TempDir(), "backup")
	_, err = s.Backup(t.Context(), file)
	must(t, err)
	other := Options{Path: filepath.Join(t.TempDir(), "state.db"), Key: s.key.identity.String()}
	_, err = Restore(t.Context(), other, RestoreOptions{File: file})
	must(t, err)
	restored, err := Open(t.Context(), other)
	must(t, err)
	rec, err := restored.Get(t.Context(), appKey)
	if must(t, err); storedFormat(t, s) != 2 || storedFormat(t, restored) != 2 || rec.Address != "stack.app" {
		t.Fatalf("the formats are %d and %d, and the record %+v", storedFormat(t, s), storedFormat(t, restored), rec)
	}
}

func TestRewrittenRecordKeepsUnknownFields(t *testing.T) {
	s, _ := newFile(t)
	ctx, name := t.Context(), recordPrefix+appKey.String()
	key, _ := json.Marshal(appKey)
	newer := `{"key":` + string(key) + `,"address":"stack.app","error":"old","top":[1],"applied":{"digest":"a","inside":2},` +
		`"history":[{"time":"2030-01-01T00:00:00Z","action":"none","result":"noted","item":3}],"failure":{"count":1,"stale":4}}`
	_, err := s.backend.put(ctx, name, s.key.seal(name, []byte(newer)), anyVersion)
	must(t, err)
	for range 2 {
		rec, err := s.Get(ctx, appKey)
		must(t, err)
		rec.Error, rec.Failure, rec.History = "", nil, append(rec.History, Entry{Message: "added"})
		write(t, s, rec)
	}
	it, err := s.backend.get(ctx, name)
	must(t, err)
	plain, err := s.key.open(name, it.data)
	must(t, err)
	for text, want := range map[string]int{`"top":[1]`: 1, `"inside":2`: 1, `"item":3`: 1, `"added"`: 2, "stale": 0, `"old"`: 0} {
		if got := strings.Count(string(plain), text); got != want {
			t.Errorf("%s is there %d times, want %d, in %s", text, got, want, plain)
		}
	}
}
