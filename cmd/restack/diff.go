package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type diffCommand struct {
	Address string `arg:"" help:"Such as stack.app or 'stack.app[0]'."`
	From    string `arg:"" optional:"" help:"The start of a digest from restack history or status. The default is the revision before the live one."`
	To      string `arg:"" optional:"" help:"Another revision. The default is the live one."`
}

func (c *diffCommand) Run(ctx context.Context, a *app) error {
	state, err := a.findState(ctx, readOnly)
	if err != nil {
		return err
	}
	snapshot, err := state.Snapshot(ctx)
	if err != nil {
		return err
	}
	records, err := reconcile.Find(snapshot, []string{c.Address})
	if err != nil {
		return err
	}
	var found []report.Comparison
	var failures []error
	for _, rec := range records {
		if comparison, err := c.compare(ctx, state, rec); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", rec.Address, err))
		} else {
			found = append(found, comparison)
		}
	}
	if a.JSON && found != nil {
		failures = append(failures, report.ComparisonsJSON(a.out, found))
	}
	for i := 0; i < len(found) && !a.JSON; i++ {
		a.out.Comparison(found[i])
	}
	return errors.Join(failures...)
}

func (c *diffCommand) compare(ctx context.Context, state *store.Store, rec *store.Record) (out report.Comparison, err error) {
	from, to := previousRevision(rec), rec.Applied
	if c.From != "" {
		from, err = revisionNamed(rec, c.From)
	}
	if c.To != "" && err == nil {
		to, err = revisionNamed(rec, c.To)
	}
	switch {
	case err != nil:
		return out, err
	case to == nil:
		return out, errors.New("it has never been deployed\nrestack plan --diff shows what would be")
	case from == nil:
		return out, errors.New("it has no earlier revision\n" + revisionChoices(rec))
	}
	out = report.Comparison{Record: rec, From: from.Digest, To: to.Digest}
	out.Changes, out.Diffs, err = resource.Compare(ctx, state, rec, from, to)
	return out, err
}

// previousRevision returns the one before the live one. If a rollback has gone back to the oldest, that is the newest that it left.
func previousRevision(rec *store.Record) *store.Revision {
	standing := slices.DeleteFunc(slices.Clone(rec.Revisions), func(r store.Revision) bool { return r.Undone })
	if len(standing) > 1 {
		return &standing[len(standing)-2]
	}
	for _, r := range slices.Backward(rec.Revisions) {
		if r.Undone {
			return &r
		}
	}
	return nil
}

func revisionNamed(rec *store.Record, start string) (*store.Revision, error) {
	found := slices.DeleteFunc(resource.Revisions(rec), func(r store.Revision) bool {
		return !strings.HasPrefix(r.Digest, "sha256:"+strings.TrimPrefix(start, "sha256:"))
	})
	if len(found) == 0 || slices.ContainsFunc(found, func(r store.Revision) bool { return r.Digest != found[0].Digest }) {
		return nil, fmt.Errorf("%q does not name one of its revisions\n%s", start, revisionChoices(rec))
	}
	return &found[0], nil
}

func revisionChoices(rec *store.Record) string {
	var known []string
	for _, r := range resource.Revisions(rec) {
		if short := report.Short(r.Digest); !slices.Contains(known, short) {
			known = append(known, short)
		}
	}
	if known == nil {
		return "It has none yet"
	}
	return "Its revisions are, newest first: " + strings.Join(known, ", ")
}
