package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/restack/restack/internal/text"
	"github.com/restack/restack/store"
)

// files remembers what was read while loading.
type files struct {
	content map[string][]byte
	// varFiles are watched, but stay out of the digest because they hold secrets.
	varFiles []string
	// sealed says that loading has ended. Files are then read anew, and not remembered.
	sealed bool
}

func (f *files) read(path string) ([]byte, error) {
	if data, ok := f.content[path]; ok && !f.sealed {
		return data, nil
	}
	data, err := readFile(path)
	if err == nil && !f.sealed {
		f.content[path] = data
	}
	return data, err
}

func (f *files) paths() []string { return sortedSet(slices.Concat(sortedKeys(f.content), f.varFiles)) }

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxValueSize+1))
	if len(data) > maxValueSize {
		return nil, fmt.Errorf("%s is larger than %d MB", path, maxValueSize>>20)
	}
	return data, err
}

// decodeSource unifies line endings too, or a heredoc's value would depend on the checkout.
func decodeSource(data []byte) ([]byte, error) {
	data, err := text.Decode(data)
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))), err
}

// discover returns the config's directory, and its files as the user would name them.
func discover(opts Options) (dir string, names []string, err error) {
	path := opts.Path
	if path == "" {
		path = defaultPath
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, notFound(path + " does not exist")
	} else if err != nil {
		return "", nil, fmt.Errorf("read config: %w", err)
	}
	if !info.IsDir() {
		dir, err = filepath.Abs(filepath.Dir(path))
		return dir, []string{path}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return "", nil, fmt.Errorf("read config: %w", err)
	}
	for _, entry := range entries {
		name := filepath.Join(path, entry.Name())
		isVarFile := slices.ContainsFunc(opts.VarFiles, func(f string) bool { return sameFile(f, name) })
		if strings.HasSuffix(name, ".hcl") && !strings.HasSuffix(name, ".vars.hcl") && entry.Name()[0] != '.' && !entry.IsDir() && !isVarFile {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "", nil, notFound(path + " has no *.hcl files")
	}
	dir, err = filepath.Abs(path)
	return dir, names, err
}

func notFound(why string) error {
	return fmt.Errorf("%w: %s\nWrite a %s, name a file or a directory with -c, or use `restack deploy NAME TEMPLATE`, which needs no config", ErrNotFound, why, defaultPath)
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// keepOut adds a state and the var files to what zips leave out. Those beside
// the config count even if this run does not use them: they hold secrets too.
func (m *module) keepOut(state string) {
	m.private = append(m.private, m.files.varFiles...)
	m.keepVarFilesOut(m.dir)
	if strings.Contains(state, "://") {
		return
	}
	m.private = append(m.private, store.Files(state)...)
	if target, err := filepath.EvalSymlinks(state); err == nil { // its key is beside the target
		m.private = append(m.private, store.Files(target)...)
	}
}

func (m *module) keepVarFilesOut(dir string) {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be zipped
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".vars.hcl") {
			m.private = append(m.private, filepath.Join(dir, entry.Name()))
		}
	}
}

// excluded shares one list among all stacks, unless more has a file that loading did not know.
func (m *module) excluded(more []string) []string {
	isNew := func(path string) bool {
		_, found := slices.BinarySearch(m.private, path)
		return !found
	}
	if !slices.ContainsFunc(more, isNew) {
		return m.private
	}
	return sortedSet(slices.Concat(m.private, more))
}

func (m *module) digest() string {
	var all []byte
	for _, path := range sortedKeys(m.files.content) {
		all = fmt.Appendf(all, "file %x\n", sha256.Sum256(m.files.content[path]))
	}
	for _, name := range sortedKeys(m.variables) {
		all = fmt.Appendf(all, "var %s %q\n", name, m.variables[name].term.json())
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(all))
}
