package main

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type logCommand struct {
	Address string `arg:"" optional:"" help:"Only this, such as stack.app or 'stack.app[0]'."`
	Since   age    `placeholder:"TIME" help:"Only what is newer, such as 90m, 12h or 7d."`
}

func (c *logCommand) Run(ctx context.Context, a *app) error {
	state, err := a.findState(ctx, readOnly)
	if err != nil {
		return err
	}
	snapshot, err := state.Snapshot(ctx)
	if err != nil {
		return err
	}
	for _, damage := range snapshot.Damaged {
		a.errs.Error("warning", damage)
	}
	entries, err := state.ReadLog(ctx, snapshot)
	if err != nil {
		return err
	}
	empty := len(entries)+len(snapshot.Records) == 0
	if entries, err = c.choose(entries, snapshot); err != nil {
		return err
	}
	slices.Reverse(entries)
	switch {
	case a.JSON:
		return report.LogJSON(a.out, entries)
	case empty:
		return a.sayEmpty()
	}
	a.out.Log(entries)
	return nil
}

// choose goes by the address that a resource had then, and by the one that it has now.
func (c *logCommand) choose(entries []store.LogEntry, snapshot *store.Snapshot) ([]store.LogEntry, error) {
	known := &store.Snapshot{Records: map[store.Key]*store.Record{}}
	for _, e := range entries {
		known.Records[e.Key] = &store.Record{Key: e.Key, Address: e.Address}
	}
	maps.Copy(known.Records, snapshot.Records)
	if c.Address != "" {
		records, err := reconcile.Find(known, []string{c.Address})
		named := map[store.Key]bool{}
		for _, rec := range records {
			named[rec.Key] = true
		}
		entries = slices.DeleteFunc(entries, func(e store.LogEntry) bool { return !named[e.Key] && !addr.Matches(c.Address, e.Address) })
		if err != nil && len(entries) == 0 {
			return nil, err
		}
	}
	return slices.DeleteFunc(entries, func(e store.LogEntry) bool { return c.Since > 0 && time.Since(e.Time) > time.Duration(c.Since) }), nil
}

// age is a duration that may start with days.
type age time.Duration

var leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)d`)

// UnmarshalText is called by kong.
func (a *age) UnmarshalText(text []byte) error {
	inHours := leadingDays.ReplaceAllStringFunc(string(text), func(days string) string {
		n, _ := strconv.ParseFloat(days[:len(days)-1], 64) // too many are infinite, which is no duration
		return strconv.FormatFloat(24*n, 'f', -1, 64) + "h"
	})
	d, err := time.ParseDuration(inHours)
	if err != nil || d <= 0 {
		return errors.New("give a length of time, such as 90m, 12h or 7d")
	}
	*a = age(d)
	return nil
}
