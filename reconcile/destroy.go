package reconcile

import (
	"context"
	"errors"
	"fmt"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/store"
)

// Destroy deletes the resources, each after all that depend on it by the
// stored edges. One that a remaining resource depends on is left, as failed.
// Of opts it uses Kinds and OnEvent.
func (e *Engine) Destroy(ctx context.Context, opts Pass, keys []store.Key) ([]Result, error) {
	snapshot, err := e.state.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	p := &pass{Engine: e, Pass: Pass{Kinds: opts.Kinds, OnEvent: opts.OnEvent, Wait: true}, snapshot: snapshot, deleting: true, pruned: opts.Prune != nil}
	p.author = e.sign(opts.Config)
	p.linkForDeletion(keys)
	if err := p.checkCycle(); err != nil {
		return nil, err
	}
	p.graph.Walk(0, func(i int) {
		t := p.tasks[i]
		if dep := t.brokenDependency(); dep != nil {
			t.block(dep.Address + " depends on it, and was not deleted")
		} else if t.result.Err == nil {
			p.conclude(ctx, t, p.locked(ctx, t, p.remove))
		}
	})
	return p.results(), nil
}

func (p *pass) linkForDeletion(keys []store.Key) {
	index := map[store.Key]int{}
	for _, key := range keys {
		if rec, ok := p.snapshot.Records[key]; ok {
			index[key] = len(p.tasks)
			p.tasks = append(p.tasks, &task{
				Node: &Node{Address: rec.Address}, key: key, record: rec, selected: true, todo: true,
				result: Result{Action: store.Delete, Status: Pending},
			})
		}
	}
	p.graph = make(schedule.Graph, len(p.tasks))
	for key, rec := range p.snapshot.Records {
		for _, used := range rec.DependsOn {
			i, doomed := index[used]
			user, userDoomed := index[key]
			if doomed && userDoomed {
				t := p.tasks[i]
				p.graph[i], t.deps = append(p.graph[i], user), append(t.deps, p.tasks[user])
				t.before = t.deps
			} else if doomed {
				p.tasks[i].fail(fmt.Errorf("%s still depends on it\nDelete that too, or apply a config in which it no longer does", rec.Address))
			}
		}
	}
}

func (p *pass) remove(ctx context.Context, t *task, lock *store.Lock) error {
	// This comes first, so that after a crash a daemon finishes the deletion and goes no further.
	configured := !t.record.Standalone && !t.record.Orphaned && !p.pruned
	after := store.Control{Address: t.Address, Destroyed: configured}
	if !configured {
		after.Pruned = succeed(t.record.Author, p.author)
	}
	err := p.state.Steer(ctx, t.key, func(c *store.Control) {
		c.Address, c.Destroyed, c.Pruned = after.Address, after.Destroyed, after.Pruned
	})
	if err == nil {
		err = p.finish(ctx, t, lock)
	}
	if err == nil {
		err = p.delete(ctx, t, lock)
	}
	if err != nil {
		return err
	}
	// A pause and a rollback have had to outlast a deletion that failed.
	t.result.Status = Converged
	return p.state.Steer(ctx, t.key, func(c *store.Control) {
		after.Paused = c.Paused && configured
		*c = after
	})
}

// delete returns nil once the record has gone.
func (p *pass) delete(ctx context.Context, t *task, lock *store.Lock) error {
	t.result.Action, t.result.Reasons = store.Delete, nil
	kind, err := p.kind(t.record.Key)
	if err != nil {
		return err
	}
	request, err := kind.PrepareDelete(ctx, t.record)
	if err != nil {
		return err
	}
	if request == nil {
		if t.record.ID != "" {
			t.result.Action, t.result.Notes = store.None, []string{"restack never wrote to it, so it is forgotten and left running"}
		}
		return lock.Delete(ctx, t.record)
	}
	rec, nothing := *t.record, store.Revision{Digest: digest(nil)}
	op := store.Operation{Token: newToken(nothing.Digest), Action: store.Delete, Revision: nothing, Request: request}
	switch err := p.journal(ctx, t, lock, &rec, op); {
	case err != nil, t.record.Version() == "":
		return err
	case t.record.Failure != nil:
		return errors.New(t.record.Failure.Message)
	}
	return errors.New("it changed while it was being deleted\nRun again")
}
