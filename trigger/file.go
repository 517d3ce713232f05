package trigger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// openLocal gives no ETag: file times are too easily kept or reset to vouch for bytes.
func openLocal(ctx context.Context, src Source) (response, error) {
	path := src.Location.Path
	info, err := os.Stat(path) // before opening, which blocks on a pipe
	switch {
	case err != nil:
		return response{}, fileError(err)
	case info.IsDir() && src.Archive:
		members, err := listDirectory(ctx, src)
		if err != nil {
			return response{}, err
		}
		return openZip(members)
	case info.IsDir():
		return response{}, errors.New("it is a directory\nName one file in it")
	case !info.Mode().IsRegular():
		return response{}, errors.New("it is a pipe or a device, which cannot be read twice\nSave the content to a file")
	}
	f, err := os.Open(path)
	if err != nil {
		return response{}, fileError(err)
	}
	if src.Zip && !isZip(f) {
		discard(f)
		return openZip([]member{newMember(filepath.Base(path), path, info)})
	}
	return response{body: f, length: info.Size(), hint: hint{Content: Content{Modified: info.ModTime().UTC()}}}, nil
}

func fileError(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err // the caller names the path
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: %w\nCheck the path", ErrNotFound, err)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w: %w\nLet this user read the file", ErrDenied, err)
	}
	return err
}
