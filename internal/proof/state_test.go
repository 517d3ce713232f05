package proof

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/restack/restack/internal/mount"
	"github.com/restack/restack/store"
)

// memory is the store's backend. It holds nothing itself: a call's context
// leads to its process and world, so that one open store serves every history.
type memory struct{}

// item keeps every edition, oldest first, so that a rule can ask what was stored when.
type item struct {
	name     string
	editions []*edition
}

// edition is an item as one write left it. It has no version if it was removed.
type edition struct {
	mount.Item
	tick   int
	writer *process
	// record and control are decoded when a rule first needs them.
	record  *store.Record
	control *store.Control
}

func (it *item) latest() *edition { return it.editions[len(it.editions)-1] }

func (w *world) item(name string) *item {
	if i := slices.IndexFunc(w.items, func(it *item) bool { return it.name == name }); i >= 0 {
		return w.items[i]
	}
	it := &item{name, []*edition{{}}}
	w.items = append(w.items, it)
	return it
}

func (memory) Get(ctx context.Context, name string) (it mount.Item, err error) {
	p := processOf(ctx)
	err = p.call(verbGet, name, func() error {
		e := p.pinned
		if e == nil {
			e = p.item(name).latest()
		}
		if it = e.Item; it.Version == "" {
			return mount.ErrAbsent
		}
		return nil
	})
	return it, err
}

func (memory) List(ctx context.Context, prefixes []string) (items []mount.Item, err error) {
	p := processOf(ctx)
	err = p.call(verbList, prefixes[0], func() error {
		if p.daemon != nil && p.daemon.began == 0 {
			p.daemon.began = p.tick
		}
		for _, it := range p.items {
			if it.latest().Version != "" && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(it.name, prefix) }) {
				items = append(items, it.latest().Item)
			}
		}
		return nil
	})
	return items, err
}

func (memory) Put(ctx context.Context, name string, data []byte, version string) (next string, err error) {
	p := processOf(ctx)
	err = p.call(verbPut, name, func() error {
		p.versions++
		next = strconv.Itoa(p.versions)
		return p.swap(mount.Item{Name: name, Data: data, Version: next, Decoded: new(atomic.Value)}, version)
	})
	return next, err
}

func (memory) Remove(ctx context.Context, name, version string) error {
	p := processOf(ctx)
	return p.call(verbPut, name, func() error { return p.swap(mount.Item{Name: name}, version) })
}

func (p *process) swap(next mount.Item, version string) error {
	it := p.item(next.Name)
	if version != mount.AnyVersion && version != it.latest().Version {
		return mount.ErrConflict
	}
	it.editions = append(it.editions, &edition{Item: next, tick: p.tick, writer: p})
	p.wrote = next.Name
	p.judgeWrite(next.Name)
	return nil
}

// lease is a record's lock.
type lease struct {
	holder *process
	name   string
	taken  int
	seized bool
	// lost says that its holder no longer has it. Nobody else can take it before lapses.
	lost   bool
	lapses time.Time
}

const leaseLife = 30 * time.Second

var errLeaseLost = errors.New("the lease is lost")

func (memory) Lock(ctx context.Context, name string) (mount.Lease, error) {
	p := processOf(ctx)
	l := &lease{holder: p, name: name}
	return l, p.call(verbLock, name, func() error {
		old := p.locks[name]
		if old != nil && (!old.lost || time.Now().Before(old.lapses)) {
			return &store.LockedError{Holder: old.holder.name}
		}
		l.taken, l.seized = p.tick, old != nil
		p.locks[name], p.leases[name] = l, l
		return nil
	})
}

func (l *lease) Check(context.Context) error {
	return l.holder.call(verbRenew, l.name, func() error {
		if l.lost {
			return errLeaseLost
		}
		return nil
	})
}

func (l *lease) Contested() bool { return l.seized }

func (l *lease) Release() {
	if l.holder.park(verbUnlock, l.name) != killed && !l.lost {
		l.lost = true
		delete(l.holder.locks, l.name)
	}
}

func (l *lease) Abandon() {
	if l.holder.park(verbUnlock, l.name) != killed {
		l.lapse()
	}
}

func (l *lease) lapse() {
	if !l.lost {
		l.lost, l.lapses = true, time.Now().Add(leaseLife)
	}
}
