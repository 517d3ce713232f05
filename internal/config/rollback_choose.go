package config

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/store"
)

// A subject is a record that is to go back.
type subject struct {
	*store.Record
	// declared is the config's instance, if that is this very resource and can be used.
	declared *instance
	// matched says that the config, as this command is aimed, declares it. lost says that it might.
	matched, lost bool
}

// NewRollback chooses among the records that [reconcile.Find] gives for an address. cfg may be nil.
func NewRollback(ctx context.Context, pool *awsclient.Pool, cfg *Config, snapshot *store.Snapshot, records []*store.Record) (_ *Rollback, err error) {
	r, l := &Rollback{config: cfg}, locator{Env{Pool: pool}, snapshot, map[*instance]bool{}}
	for _, rec := range records {
		s := subject{Record: rec}
		if cfg != nil && !rec.Standalone {
			l.match(ctx, cfg, &s)
		}
		r.subjects = append(r.subjects, s)
	}
	r.subjects, err = meant(r.subjects)
	return r, err
}

// meant leaves out the records that the address also fits, but that are of another place or have been left behind.
func meant(all []subject) ([]subject, error) {
	isMatched := func(s subject) bool { return s.matched }
	if slices.ContainsFunc(all, isMatched) {
		all = slices.DeleteFunc(all, func(s subject) bool { return !s.matched && (!s.lost || s.Orphaned) })
	}
	// Of two places, the one that was applied last need not be the one that is meant.
	if err := ambiguity(all, func(a, b store.Key) bool { return a.Account != b.Account || a.Region != b.Region }); err != nil {
		return nil, err
	}
	isOrphan := func(s subject) bool { return s.Orphaned && !s.matched }
	if current := slices.DeleteFunc(slices.Clone(all), isOrphan); len(current) > 0 {
		all = current
	}
	return all, ambiguity(all, func(a, b store.Key) bool { return a != b })
}

// ambiguity is given subjects in the order of their addresses.
func ambiguity(all []subject, differ func(a, b store.Key) bool) error {
	for i, s := range all {
		if i == 0 || s.Address != all[i-1].Address || !differ(s.Key, all[i-1].Key) {
			continue
		}
		var keys []string
		for _, other := range all {
			if other.Address == s.Address {
				keys = append(keys, other.Key.String())
			}
		}
		return fmt.Errorf("%s names %d resources\nName one, such as: %s", s.Address, len(keys), strings.Join(keys, ", "))
	}
	return nil
}

// locator finds the records of a config's instances.
type locator struct {
	env      Env
	snapshot *store.Snapshot
	// sound remembers the answers of reachable.
	sound map[*instance]bool
}

func (l locator) match(ctx context.Context, cfg *Config, s *subject) {
	for _, in := range cfg.instances {
		if in.name != s.Key.Name || in.block.kind.name != s.Key.Kind {
			continue
		}
		key, err := in.locate(ctx, l.env)
		if s.lost = s.lost || err != nil && in.address == s.Address; key == s.Key {
			if s.matched = true; l.reachable(ctx, in) {
				s.declared = in
			}
			return
		}
	}
}

// reachable reports whether the records of an instance and of its ancestors can all be found.
func (l locator) reachable(ctx context.Context, in *instance) bool {
	sound, known := l.sound[in]
	if known {
		return sound
	}
	sound = !slices.ContainsFunc(in.dependsOn, func(dep *instance) bool { return !l.reachable(ctx, dep) })
	if sound && in.block.kind.resource {
		key, err := in.locate(ctx, l.env)
		sound = err == nil && l.snapshot.Damaged[key] == nil
	}
	l.sound[in] = sound
	return sound
}
