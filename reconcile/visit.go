package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// visitAll visits each task of a batch as soon as those before it have ended.
func (p *pass) visitAll(ctx context.Context, batch []*task) {
	limit := 0
	if p.mode == planning {
		limit = lookers
	}
	stops, graph := route(batch)
	graph.Walk(limit, func(i int) {
		t := stops[i].task
		for _, dep := range t.before() {
			if dep.batch != t.batch {
				<-dep.visited
			}
		}
		if stops[i].early {
			t.publish(p.visitEarly(ctx, t))
			return
		}
		f := p.visit(ctx, t, t.finding())
		f.final = true
		t.publish(f)
		t.rollout.end(t, f)
		close(t.visited)
		if p.OnResult != nil && p.mode != planning {
			if r, ok := p.report(t); ok {
				p.OnResult(r)
			}
		}
	})
}

// visit looks again at t if an ancestor has changed since the survey, and does what it needs.
func (p *pass) visit(ctx context.Context, t *task, f finding) finding {
	writable := func(exporter *task) bool { return exporter.role >= entailed }
	if t.role == outsider || f.early && (p.stillImports(t, f) || !slices.ContainsFunc(t.exporters, writable)) {
		return f
	}
	moved := func(other *task) bool { return other.finding().moved }
	if f.early || slices.ContainsFunc(t.before(), moved) || slices.ContainsFunc(t.importers, moved) {
		f.early, f.moved = false, true
		f = p.reexamine(ctx, t, f)
	}
	return p.act(ctx, t, f)
}

func (p *pass) reexamine(ctx context.Context, t *task, f finding) finding {
	if err := p.lookers.Acquire(ctx, 1); err != nil {
		return f.end(ctx, err)
	}
	defer p.lookers.Release(1)
	return p.examine(ctx, t, f)
}

// act waits for t's turn in its block, and then works on it. It never waits for another node with t's lock held.
func (p *pass) act(ctx context.Context, t *task, f finding) finding {
	if t.role < consulted || t.isSource() || t.lost != nil || f.ended != nil {
		return f
	}
	f, err := p.takeTurn(ctx, t, f)
	for tries := 0; err == nil && p.mode != planning; tries++ {
		if f, err = p.work(ctx, t, f); err != nil || tries == maxWrites {
			break
		}
		var again bool
		if f, again, err = p.outwait(ctx, t, f); !again {
			break
		}
	}
	return f.end(ctx, err)
}

// work takes t's lock if there is anything to do under it.
func (p *pass) work(ctx context.Context, t *task, f finding) (finding, error) {
	if f.hasWork() {
		f.moved = true
		return p.locked(ctx, t, f, p.writers, writer.converge)
	}
	// A hook must not report success while another process may yet write.
	if _, changed := p.amend(t, f); !changed && (!p.Wait || f.status() != Converged) {
		return f, nil
	}
	next, err := p.locked(ctx, t, f, p.lookers, func(w writer, ctx context.Context, now finding) (finding, error) {
		if now.record.Version() != f.record.Version() {
			now.moved = true
			return w.converge(ctx, now)
		}
		return w.note(ctx, now)
	})
	if _, locked := errors.AsType[*store.LockedError](err); locked {
		return f, nil // only the record was behind, and whoever has it will see to that
	}
	return next, err
}

// outwait waits for what has stopped t, if that is about to end, and reports whether t should try again.
func (p *pass) outwait(ctx context.Context, t *task, f finding) (_ finding, again bool, err error) {
	if f.verdict.Reason == verdict.MaxFailures {
		f, err = p.takeTurn(ctx, t, f)
		return f, err == nil && f.verdict.Reason != verdict.MaxFailures, err
	}
	dep := p.byAddress[f.verdict.On]
	s, reread := f.ancestors[dep]
	if !p.Wait || !reread || s.record.Pending == nil {
		return f, false, nil
	}
	done, err := p.locked(ctx, dep, finding{stored: s}, p.lookers, writer.attach)
	if err != nil || done.record.Pending != nil {
		return f, false, err
	}
	f.verdict, f.needsPreview = verdict.Verdict{}, true
	return f, true, nil
}

// end takes in the error, if any, that cut the work short.
func (f finding) end(ctx context.Context, err error) finding {
	locked, isLocked := errors.AsType[*store.LockedError](err)
	switch {
	case err == nil:
		return f
	case isLocked && f.verdict.Status == verdict.IsPaused:
	case isLocked:
		f.ended = &ending{status: InProgress, note: locked.Error()}
	case ctx.Err() != nil && f.record.Pending != nil:
		f.ended = &ending{status: InProgress, err: errors.New("stopped waiting; the operation goes on\nRun again to attach to it")}
	case ctx.Err() != nil:
		f.ended = &ending{status: Pending, err: errors.New("stopped before any write")}
	default:
		f.ended = &ending{status: Failed, err: err}
	}
	f.moved = true
	return f
}
