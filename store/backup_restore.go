package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// RestoreOptions say what [Restore] restores, and how.
type RestoreOptions struct {
	// File was written by [Store.Backup].
	File string
	// Force replaces a state that is not empty, and moves a damaged state file aside.
	Force bool
	// Pause picks the records that start paused. It may be nil.
	Pause func(Key) bool
}

// Restored is what [Restore] did.
type Restored struct {
	Records int
	Paused  []*Record
	// MovedAside is where a damaged state file now is. It is set even if Restore then fails.
	MovedAside string
}

// Restore makes a state hold what a backup holds. It verifies the whole backup
// before any write, never makes a key, and refuses a state that is in use.
func Restore(ctx context.Context, state Options, opts RestoreOptions) (done Restored, err error) {
	if state.ReadOnly {
		return done, fmt.Errorf("state %s: %w", state.Path, errReadOnly)
	}
	local := !strings.HasPrefix(state.Path, "s3://")
	if resolved, err := filepath.EvalSymlinks(state.Path); local && err == nil {
		state.Path = resolved
	}
	items, format, err := openBackup(opts.File, state, local)
	if err == nil {
		done, err = startPaused(items, opts.Pause)
	}
	if err != nil {
		return done, fmt.Errorf("backup %s: %w", opts.File, err)
	}
	if local {
		held, aside, err := newBolt(state.Path).clearForRestore(ctx, opts.Force)
		if err != nil {
			return done, fmt.Errorf("state %s: %w", state.Path, err)
		}
		defer func() { _ = held.Close() }()
		done.MovedAside = aside
	}
	s, err := Open(ctx, state)
	if err != nil {
		return done, err
	}
	return done, s.wrap(s.restore(ctx, items, format, opts.Force))
}

func openBackup(file string, state Options, local bool) (items map[string][]byte, format int, err error) {
	label, err := readLabel(file)
	if err != nil {
		return nil, 0, err
	}
	advice := "Set RESTACK_KEY to the key of the state that was backed up"
	k, err := (*key)(nil), fs.ErrNotExist
	if local {
		advice += ", or put that key in " + keyPath(state.Path)
	}
	if local || state.Key != "" {
		k, err = loadKey(state)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, fmt.Errorf("it needs key %s, and no key is given\n%s", label.Fingerprint, advice)
	case err != nil:
		return nil, 0, err
	case k.fingerprint != label.Fingerprint:
		return nil, 0, fmt.Errorf("wrong key: it needs key %s, but %s is key %s\n%s", label.Fingerprint, k.origin, k.fingerprint, advice)
	}
	items, err = readBackup(file, k)
	return items, label.Format, err
}

// startPaused adds the pauses to items.
func startPaused(items map[string][]byte, pause func(Key) bool) (done Restored, err error) {
	for _, name := range namesWith(items, recordPrefix) {
		rec, c := &Record{}, Control{}
		if err := json.Unmarshal(items[name], rec); err != nil {
			return done, err
		}
		if done.Records++; pause == nil || !pause(rec.Key) {
			continue
		}
		control := controlPrefix + rec.Key.String()
		_ = json.Unmarshal(items[control], &c) // it is verified, or there is none
		c.Address, c.Paused = rec.Address, true
		items[control], _ = json.Marshal(c) // plain fields always encode
		done.Paused = append(done.Paused, rec)
	}
	return done, nil
}

func namesWith(items map[string][]byte, prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(items)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

func (s *Store) restore(ctx context.Context, items map[string][]byte, format int, force bool) error {
	leases := map[string]lease{}
	defer func() {
		for _, held := range leases {
			held.release()
		}
	}()
	// A record may appear while the locks are being taken.
	for wanted := namesWith(items, recordPrefix); ; {
		if err := s.lockAll(ctx, wanted, leases); err != nil {
			return err
		}
		present, err := s.namesIn(ctx, recordPrefix, controlPrefix, markPrefix, blobPrefix)
		if err != nil {
			return err
		}
		if len(present) > 0 && !force {
			return errors.New("it is not empty\nAdd --force to replace all that it holds")
		}
		wanted = slices.DeleteFunc(slices.Clone(present), func(name string) bool { return !strings.HasPrefix(name, recordPrefix) || leases[name] != nil })
		if len(wanted) > 0 {
			continue
		}
		if err := s.raise(ctx, format); err != nil {
			return err
		}
		if err := s.replaceAll(ctx, items, present, leases); err != nil {
			return fmt.Errorf("%w\nIt is only partly restored. Restore again with --force before anything uses it", err)
		}
		return nil
	}
}

func (s *Store) lockAll(ctx context.Context, names []string, leases map[string]lease) error {
	for _, name := range names {
		held, err := s.backend.lock(ctx, name, holder())
		if locked, ok := errors.AsType[*LockedError](err); ok {
			return inUse(strings.TrimPrefix(name, recordPrefix) + " is " + locked.Error())
		}
		if err != nil {
			return err
		}
		leases[name] = held
		if held.contested() {
			if err := s.fence(ctx, name); err != nil {
				delete(leases, name)
				held.abandon()
				return err
			}
		}
	}
	return nil
}

// replaceAll writes records last, so that none is seen without its pause or its blobs.
// Sealing anew gives each item a version that no earlier reader holds.
func (s *Store) replaceAll(ctx context.Context, items map[string][]byte, present []string, leases map[string]lease) error {
	// The last sweep's list of unused blobs is about other records.
	names := []string{sweepName}
	for _, prefix := range []string{blobPrefix, markPrefix, controlPrefix, recordPrefix} {
		names = append(names, namesWith(items, prefix)...)
	}
	names = append(names, slices.DeleteFunc(present, func(name string) bool { _, kept := items[name]; return kept })...)
	for _, name := range names {
		var err error
		if held := leases[name]; held != nil {
			err = held.check(ctx)
		}
		if plain, kept := items[name]; err == nil && kept {
			_, err = s.backend.put(ctx, name, s.key.seal(name, plain), anyVersion)
		} else if err == nil {
			err = s.backend.remove(ctx, name, anyVersion)
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", name, err)
		}
	}
	return nil
}
