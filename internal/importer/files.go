package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
)

// files saves templates below a directory, and never changes a file that is there.
type files struct {
	root *os.Root
	// used is in lower case, since a checkout may be on a disk that ignores case.
	used map[string]bool
}

// save returns the template's path. Each place has a directory of its own, so that an edit for one reaches no other.
func (s files) save(f *found, at place) (string, error) {
	dir, ending := path.Join("templates", at.account+"-"+at.region), ".yaml"
	if bytes.HasPrefix(bytes.TrimSpace(f.body), []byte("{")) {
		ending = ".json"
	}
	if f.kind == setKind {
		ending = ".set" + ending
	}
	err := s.root.MkdirAll(dir, 0o755)
	for n := 1; err == nil; n++ {
		name := path.Join(dir, at.name+ending)
		if n > 1 {
			name = path.Join(dir, fmt.Sprint(at.name, ".", n, ending))
		}
		if s.used[strings.ToLower(name)] {
			continue
		}
		if err = s.create(name, f.body); err == nil {
			s.used[strings.ToLower(name)] = true
			return name, nil
		} else if errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	return "", fmt.Errorf("save the template of %s: %w\nRun import where templates is, or can be made as, a directory that you may write to", f.name, err)
}

// create succeeds if the file has these bytes already, as after an earlier import.
func (s files) create(name string, body []byte) error {
	file, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		if s.holds(name, body) {
			return nil
		}
		return err
	}
	_, err = file.Write(body)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = s.root.Remove(name) // half a template is worse than none
	}
	return err
}

func (s files) holds(name string, body []byte) bool {
	if info, err := s.root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(body)) {
		return false
	}
	held, err := s.root.ReadFile(name)
	return err == nil && bytes.Equal(held, body)
}
