package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// logLife is how long the log of a resource outlives its record.
const logLife = 400 * 24 * time.Hour

// ReadLog returns the whole log, oldest first: the snapshot's histories and journals, with what is
// stored beside them. A part that is damaged is left out, and goes to Options.Warn.
func (s *Store) ReadLog(ctx context.Context, snapshot *Snapshot) ([]LogEntry, error) {
	logs, err := s.storedLogs(ctx)
	if err != nil {
		return nil, s.wrap(err)
	}
	for key, rec := range snapshot.Records {
		own := logOfHistory(rec.Address, rec.History)
		if op := rec.Pending; op != nil && rec.Waiting == nil {
			own = append(own, LogEntry{Time: op.Started, Address: rec.Address, Event: Event(op.Action), Result: Running, Token: op.Token, Digest: op.Revision.Digest, By: op.By})
		}
		logs[key] = mergeLogs(logs[key], own)
	}
	var all []LogEntry
	for _, key := range slices.SortedFunc(maps.Keys(logs), func(a, b Key) int { return cmp.Compare(a.String(), b.String()) }) {
		for _, e := range logs[key] {
			e.Key = key
			all = append(all, e)
		}
	}
	slices.SortStableFunc(all, func(a, b LogEntry) int { return a.Time.Compare(b.Time) })
	return all, nil
}

func (s *Store) storedLogs(ctx context.Context) (map[Key][]LogEntry, error) {
	logs := map[Key][]LogEntry{}
	if s.absent {
		return logs, nil
	}
	names, err := s.backend.names(ctx, logPrefix)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchers)
	for _, name := range names {
		group.Go(func() error {
			it, err := s.backend.get(ctx, name)
			key, named := parseKey(strings.TrimPrefix(name, logPrefix))
			if errors.Is(err, errAbsent) || !named {
				return nil
			} else if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if logs[key], err = s.decodeLog(it); err != nil && s.warn != nil {
				s.warn(err)
			}
			return nil
		})
	}
	return logs, group.Wait()
}

// sweepLogs deletes the logs whose records have long gone. It is given, and returns, when each
// of the others was first seen without its record, so that it need not read them.
func (s *Store) sweepLogs(ctx context.Context, snapshot *Snapshot, before map[string]time.Time) (map[string]time.Time, error) {
	names, err := s.backend.names(ctx, logPrefix)
	if err != nil {
		return nil, s.wrap(err)
	}
	alone := map[string]time.Time{}
	for _, name := range names {
		key, _ := parseKey(strings.TrimPrefix(name, logPrefix))
		switch since := cmp.Or(before[name], time.Now()); {
		case snapshot.Records[key] != nil, snapshot.Damaged[key] != nil:
		case time.Since(since) < logLife:
			alone[name] = since
		default:
			if err := s.swap(ctx, name, s.dropIfOld); err != nil {
				return nil, err
			}
		}
	}
	return alone, nil
}

// dropIfOld spares the log of a resource that has come and gone again between two sweeps.
func (s *Store) dropIfOld(it item) ([]byte, bool) {
	entries, _ := s.decodeLog(it) // a damaged one has nothing to lose
	return nil, !slices.ContainsFunc(entries, func(e LogEntry) bool { return time.Since(e.Time) < logLife })
}
