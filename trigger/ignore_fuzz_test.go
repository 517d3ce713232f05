package trigger

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"unicode/utf8"
)

func FuzzIgnore(f *testing.F) {
	for _, seed := range []string{"*.log\n!keep.log\n", "/build/\r\n**/tmp/**\r\n", "\ufeff# note\na\\ \n{b}\n[c-d]\n"} {
		f.Add([]byte(seed), "src/a.log")
	}
	dir := f.TempDir()
	read := func(t *testing.T, data []byte) (ignoreList, error) {
		if err := os.WriteFile(filepath.Join(dir, ignoreFile), data, 0o600); err != nil {
			t.Fatal(err)
		}
		return readIgnores(dir)
	}
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		list, err := read(t, data)
		if err != nil || !utf8.Valid(data) || len(name) > 200 {
			return
		}
		windows, err := read(t, bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")))
		if err != nil || ignored([]ignoreList{windows}, name, false) != ignored([]ignoreList{list}, name, false) {
			t.Fatalf("with CRLF, %q treats %q otherwise: %v", data, name, err)
		}
	})
}
