package stackset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Cancel implements [reconcile.Canceller]. It stops the operation; the instances that have ended stay as they are.
func (k *Kind) Cancel(ctx context.Context, c *reconcile.Cancellation) (err error) {
	r, rec := request{}, c.Record
	if rec.Pending != nil {
		err = json.Unmarshal(rec.Pending.Request, &r)
	} else {
		r.State, err = resource.StateOf[state](rec)
	}
	if err != nil {
		return fmt.Errorf("read the record: %w", err)
	}
	session, err := k.Pool.SessionIn(ctx, r.State.Access.Identity, rec.Key.Account)
	if err != nil {
		return err
	}
	client, set := cfn.NewSets(session, r.State.Access.CallAs), cmp.Or(r.SetID, rec.ID, rec.Key.Name)
	running, err := client.Unfinished(ctx, set, rec.Pending != nil && rec.Waiting == nil)
	if err != nil {
		return err
	}
	if len(running) == 0 {
		return fmt.Errorf("%w: no operation is running on the stack set", reconcile.ErrNothingToCancel)
	}
	return stopOperation(ctx, client, set, r.choose(running, rec.Pending), c)
}

// choose takes the request's own operation, which may be queued, or else the oldest, which is the one that runs.
func (r *request) choose(running []cfn.SetOperation, pending *store.Operation) string {
	for _, op := range running {
		if pending != nil && r.began(op.ID, pending.Token) {
			return op.ID
		}
	}
	return running[len(running)-1].ID
}

// began reports whether an operation is one of the request's steps.
func (r *request) began(id, token string) bool {
	return strings.HasPrefix(id, token) || slices.ContainsFunc(r.Steps, func(s step) bool { return s.Started == id })
}

func stopOperation(ctx context.Context, client cfn.Sets, set, id string, c *reconcile.Cancellation) error {
	// If it is too late, the operation is stopping already or has just ended.
	if err := client.Stop(ctx, set, id); err != nil && !errors.Is(err, cfn.ErrTooLate) {
		return err
	}
	c.Accepted()
	c.Report(reconcile.Event{Message: "stopping operation " + id + "; the instances that have begun go on to their end"})
	op, err := client.Await(ctx, set, id)
	if err == nil && op != nil && op.Status == types.StackSetOperationStatusSucceeded {
		err = errors.New("the operation succeeded before it could be stopped\nTo go back, use restack rollback")
	}
	return err
}
