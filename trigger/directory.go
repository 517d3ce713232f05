package trigger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var alwaysLeftOut = []string{".git", ".restack", ignoreFile}

// walker collects the files of a directory.
type walker struct {
	exclude []string // without symlinks
	members []member
}

// folder is a directory on the way down.
type folder struct {
	name    string // in the zip
	real    string
	above   []string // real paths, to notice a loop
	ignores []ignoreList
}

// listDirectory returns the files to zip, sorted by name.
func listDirectory(ctx context.Context, src Source) ([]member, error) {
	ignores, err := inheritedIgnores(src.IgnoreFrom, src.Location.Path)
	if err != nil {
		return nil, err
	}
	var w walker
	for _, excluded := range src.Exclude {
		// The second is the link itself, or a file that does not exist yet.
		w.exclude = append(w.exclude, realPath(excluded), filepath.Join(realPath(filepath.Dir(excluded)), filepath.Base(excluded)))
	}
	if err := w.walk(ctx, folder{real: realPath(src.Location.Path), ignores: ignores}); err != nil {
		return nil, err
	}
	if len(w.members) == 0 {
		return nil, fmt.Errorf("the directory is empty, or all of it is left out\nBuild its content first, and check %s", ignoreFile)
	}
	slices.SortFunc(w.members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	return w.members, nil
}

func (w *walker) walk(ctx context.Context, dir folder) error {
	entries, err := os.ReadDir(dir.real)
	if err != nil {
		return fmt.Errorf("%s/: %w", path.Clean(dir.name), fileError(err))
	}
	own, err := readIgnores(dir.real)
	if err != nil {
		return err
	}
	own.below = dir.name
	dir.ignores = append(slices.Clip(dir.ignores), own)
	dir.above = append(slices.Clip(dir.above), dir.real)
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.visit(ctx, dir, entry); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) visit(ctx context.Context, dir folder, entry fs.DirEntry) error {
	name, at := path.Join(dir.name, entry.Name()), filepath.Join(dir.real, entry.Name())
	isLink, target := entry.Type()&fs.ModeSymlink != 0, at
	if isLink {
		target = realPath(at)
	}
	if w.excludes(at) || w.excludes(target) {
		return nil
	}
	info, err := os.Stat(target)
	switch {
	case ignored(dir.ignores, name, err == nil && info.IsDir()):
		return nil
	case err != nil && isLink && !errors.Is(err, fs.ErrPermission):
		return unzippable(name, "is a symlink that leads nowhere, or in a loop")
	case errors.Is(err, fs.ErrNotExist):
		return transientError{error: fmt.Errorf("%s: %w", name, errRewritten)}
	case err != nil:
		return fmt.Errorf("%s: %w", name, fileError(err))
	case info.IsDir() && slices.ContainsFunc(dir.above, func(above string) bool { return within(target, above) }):
		return unzippable(name, "is a symlink to a directory that holds it, which is a loop")
	case info.IsDir():
		dir.name, dir.real = name, target
		return w.walk(ctx, dir)
	case !info.Mode().IsRegular():
		return unzippable(name, "is a pipe, a socket or a device")
	}
	w.members = append(w.members, newMember(name, target, info))
	return nil
}

func (w *walker) excludes(file string) bool {
	return slices.Contains(alwaysLeftOut, filepath.Base(file)) ||
		slices.ContainsFunc(w.exclude, func(excluded string) bool { return within(excluded, file) })
}

func within(dir, file string) bool { return holds(filepath.ToSlash(dir), filepath.ToSlash(file)) }

func unzippable(name, why string) error {
	return fmt.Errorf("%s %s\nRemove it, or name it in %s", name, why, ignoreFile)
}
