package store

import (
	"context"
	"errors"

	"github.com/restack/restack/internal/mount"
)

// mountedBackend is a backend that a test supplies.
type mountedBackend struct{ mount.Backend }

func (s *Store) openMounted(ctx context.Context, opts Options) (err error) {
	s.backend = mountedBackend{mount.At(opts.Path)}
	if s.key, err = loadKey(opts); err != nil {
		return err
	}
	if _, err = s.backend.put(ctx, metaName, s.newMeta(), ""); errors.Is(err, errConflict) {
		return nil // each snapshot checks the one that is there
	}
	return err
}

func (b mountedBackend) get(ctx context.Context, name string) (item, error) {
	it, err := b.Get(ctx, name)
	return item{it.Name, it.Data, it.Version, it.Decoded}, err
}

func (b mountedBackend) list(ctx context.Context, prefixes []string, visit func(item) error) error {
	items, err := b.List(ctx, prefixes)
	for i := 0; i < len(items) && err == nil; i++ {
		err = visit(item{items[i].Name, items[i].Data, items[i].Version, items[i].Decoded})
	}
	return err
}

func (b mountedBackend) names(ctx context.Context, prefix string) (names []string, err error) {
	items, err := b.List(ctx, []string{prefix})
	for _, it := range items {
		names = append(names, it.Name)
	}
	return names, err
}

func (b mountedBackend) put(ctx context.Context, name string, data []byte, version string) (string, error) {
	return b.Put(ctx, name, data, version)
}

func (b mountedBackend) remove(ctx context.Context, name, version string) error {
	return b.Remove(ctx, name, version)
}

func (b mountedBackend) lock(ctx context.Context, name, _ string) (lease, error) {
	held, err := b.Lock(ctx, name)
	if err != nil {
		return nil, err
	}
	return mountedLease{held}, nil
}

type mountedLease struct{ mount.Lease }

func (l mountedLease) check(ctx context.Context) error { return l.Check(ctx) }
func (l mountedLease) contested() bool                 { return l.Contested() }
func (l mountedLease) release()                        { l.Release() }
func (l mountedLease) abandon()                        { l.Abandon() }
