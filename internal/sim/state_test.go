package sim

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/store"
)

// stateKind is a place to keep the state. Seeds take turns among states.
type stateKind struct {
	name string
	// open is given the process's own connection, which dies with it.
	open func(context.Context, *world, aws.Config) (*store.Store, error)
	// stored returns every byte that is kept there.
	stored func(*world) []byte
}

var states = []stateKind{{name: "file", open: openFile, stored: storedInFiles}}

func openFile(ctx context.Context, w *world, _ aws.Config) (*store.Store, error) {
	return store.Open(ctx, store.Options{Path: filepath.Join(w.dir, "state", "state.db")})
}

func storedInFiles(w *world) (all []byte) {
	files := os.DirFS(filepath.Join(w.dir, "state"))
	w.ok(fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, path)
		all = append(all, data...)
		return err
	}))
	return all
}
