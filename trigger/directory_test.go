package trigger_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/restack/restack/trigger"
)

// tree takes names and contents in turn. A content of "-> x" makes a symlink.
func tree(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, ok := strings.CutPrefix(files[i+1], "-> "); ok {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(files[i+1]), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func local(path ...string) trigger.Source {
	return trigger.Source{Location: trigger.Location{Scheme: trigger.File, Path: filepath.Join(path...)}, Archive: true}
}

// unzip returns the names in the source's zip, having checked each member.
func unzip(t *testing.T, src trigger.Source) (string, trigger.Content) {
	t.Helper()
	r := trigger.NewReader(trigger.Options{})
	var data bytes.Buffer
	content, err := r.Read(t.Context(), src)
	if err = errors.Join(err, r.Copy(t.Context(), &data, src, content)); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data.Bytes()), content.Size)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, f := range archive.File {
		body, err := f.Open()
		if err == nil {
			_, err = io.Copy(io.Discard, body)
		}
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, f.Name)
	}
	return strings.Join(names, " "), content
}

// If this hash moves, every function that is deployed from a directory is deployed again.
func TestZipIsGolden(t *testing.T) {
	for _, modes := range [][2]os.FileMode{{0o600, 0o700}, {0o664, 0o775}} {
		dir := tree(t, "a/é.txt", "text", "a.txt", "", "run", "#!/bin/sh\n")
		if err := errors.Join(os.Chmod(filepath.Join(dir, "a.txt"), modes[0]), os.Chmod(filepath.Join(dir, "run"), modes[1])); err != nil {
			t.Fatal(err)
		}
		if names, content := unzip(t, local(dir)); names != "a.txt a/é.txt run" || content.SHA256 != "84a93163faac57524621eecf422898072b01f09755568f83b9826f28c2a6b60d" {
			t.Errorf("%s: %s", names, content.SHA256)
		}
	}
}

func TestZipLeavesOut(t *testing.T) {
	dir := tree(t,
		".restackignore", "\ufeff*.log\r\n# x\r\n/app/top\r\napp/\r\ncache/ \r\n", "state.key", "", "shared/lib.js", "",
		"app/.restackignore", "!keep.log\ndocs/**\n!docs/api\n{a,b}\ngone\n", "app/sub/.restackignore", "/only",
		"app/a", "", "app/{a,b}", "", "app/x.log", "", "app/keep.log", "", "app/top", "", "app/sub/top", "", "app/only", "", "app/sub/only", "",
		"app/cache/x", "", "app/sub/cache", "", "app/docs/api", "", "app/docs/x", "", "app/sub/.git/HEAD", "", "app/.restack/x", "",
		"app/key", "-> ../state.key", "app/lib", "-> ../shared", "app/gone", "-> nowhere")
	src := local(dir, "app")
	src.IgnoreFrom, src.Exclude = dir, []string{filepath.Join(dir, "state.key")}
	if names, _ := unzip(t, src); names != "a docs/api keep.log lib/lib.js only sub/cache sub/top" {
		t.Error(names)
	}
}

func TestUnzippable(t *testing.T) {
	for want, files := range map[string][]string{
		"is empty":             {".git/HEAD", ""},
		"leads nowhere":        {"a", "-> missing"},
		"or in a loop":         {"a", "-> b", "b", "-> a"},
		"a/b/up is a symlink":  {"a/b/up", "-> .."},
		"a/x/y is a symlink":   {"a/x", "-> ../b", "b/y", "-> ../a"},
		".restackignore:2: th": {".restackignore", "a\n[b"},
	} {
		_, err := trigger.NewReader(trigger.Options{}).Read(t.Context(), local(tree(t, files...)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestZipWrapsAFileOnce(t *testing.T) {
	dir := tree(t, "index.py", "code", "app.JAR", "code", "built", "PK\x03\x04")
	src := local(dir, "index.py")
	src.Zip = true
	if names, _ := unzip(t, src); names != "index.py" {
		t.Error(names)
	}
	for _, name := range []string{"app.JAR", "built"} {
		src.Location.Path = filepath.Join(dir, name)
		if content, err := trigger.NewReader(trigger.Options{}).Read(t.Context(), src); err != nil || content.Size != 4 {
			t.Errorf("%s: %v, %v", name, content, err)
		}
	}
}
