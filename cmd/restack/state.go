package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type stateCommand struct {
	Backup  backupCommand  `cmd:"" help:"Write the state to an encrypted file."`
	Restore restoreCommand `cmd:"" help:"Fill the state from a backup."`
	Check   checkCommand   `cmd:"" help:"Read the whole state, and report damage."`
	Forget  forgetCommand  `cmd:"" help:"Drop a record, and leave the resource running."`
	Keygen  keygenCommand  `cmd:"" help:"Print a new key for RESTACK_KEY."`
}

type keygenCommand struct{}

func (keygenCommand) Run(a *app) error {
	key, err := store.NewKey()
	if err == nil {
		a.out.Line(key)
	}
	return err
}

type forgetCommand struct {
	Address string `arg:"" help:"Such as stack.app, or a record's key: KIND/ACCOUNT/REGION/NAME."`
	reason  `embed:""`
}

func (c *forgetCommand) Run(ctx context.Context, a *app) error {
	doomed, err := c.find(ctx, a)
	if err != nil {
		return err
	}
	state, err := a.findState(ctx, readWrite)
	if err != nil {
		return err
	}
	for _, r := range doomed {
		if err := forget(ctx, state, r.Key); err != nil {
			return fmt.Errorf("forget %s: %w", r.Address, err)
		}
		if !a.Quiet && !a.JSON {
			a.out.Line("Forgot", report.Name(r)+". It is left as it is in AWS.")
		}
	}
	if a.JSON {
		return report.ResultsJSON(a.out, doomed)
	}
	return nil
}

func (c *forgetCommand) find(ctx context.Context, a *app) ([]reconcile.Result, error) {
	snapshot, err := a.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	for key := range snapshot.Damaged {
		if key.String() == c.Address {
			return []reconcile.Result{{Address: c.Address, Key: key, Action: store.None, Status: reconcile.Failed}}, nil
		}
	}
	records, err := reconcile.Find(snapshot, []string{c.Address})
	if err != nil {
		return nil, err
	}
	var found []reconcile.Result
	for i, rec := range records {
		// Which of two records with one label is meant cannot be guessed.
		if i > 0 && rec.Address == records[i-1].Address {
			_, err := only(rec.Address, records[i-1:i+1])
			return nil, err
		}
		found = append(found, reconcile.Recorded(rec))
	}
	return found, nil
}

func forget(ctx context.Context, state *store.Store, key store.Key) error {
	lock, err := state.Lock(ctx, key)
	if _, busy := errors.AsType[*store.LockedError](err); busy {
		return fmt.Errorf("%w\nTry again when that process has finished", err)
	}
	if err != nil {
		return err
	}
	defer lock.Release()
	return lock.Delete(ctx, nil)
}
