package sim

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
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

var states = []stateKind{{name: "file", open: openFile, stored: storedInFiles}, {name: "s3", open: openBucket, stored: storedInBucket}}

func openFile(ctx context.Context, w *world, _ aws.Config) (*store.Store, error) {
	return store.Open(ctx, store.Options{Path: filepath.Join(w.dir, "state", "state.db")})
}

func storedInFiles(w *world) (all []byte) {
	files := os.DirFS(filepath.Join(w.dir, "state"))
	w.failOn(fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, path)
		all = append(all, data...)
		return err
	}))
	return all
}

func openBucket(ctx context.Context, w *world, base aws.Config) (*store.Store, error) {
	w.aws.CreateBucket("state", awsfake.Bucket{})
	pool := awsclient.NewPool(awsclient.Options{Base: &base})
	return store.Open(ctx, store.Options{Path: "s3://state/sim", Key: passtest.Key, AWS: func(ctx context.Context) (aws.Config, error) {
		return pool.Config(ctx, awsclient.Identity{})
	}})
}

func storedInBucket(w *world) (all []byte) {
	for _, key := range w.aws.Keys("state") {
		object, _ := w.aws.Object("state", key)
		all = append(all, object.Body...)
	}
	return all
}
