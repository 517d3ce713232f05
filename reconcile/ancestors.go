package reconcile

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// lineage lists t's ancestors at any distance, nearest first.
func (t *task) lineage() []*task {
	all, seen := []*task{t}, map[*task]bool{t: true}
	for i := 0; i < len(all); i++ {
		// An ancestor's imports may be being linked while t's are not.
		next := all[i].deps
		if t.related {
			next = all[i].before()
		}
		for _, a := range next {
			if !seen[a] {
				all, seen[a] = append(all, a), true
			}
		}
	}
	return all[1:]
}

// ancestors says how t's ancestors stand. Without a write, only those right before it matter.
func (p *pass) ancestors(ctx context.Context, t *task, f finding, w verdict.Write) (all []verdict.Ancestor) {
	direct := t.before()
	tasks := direct
	if w.Action != "" && w.Stage != verdict.Underway {
		tasks = t.lineage()
	} else if f.ancestors != nil {
		tasks = slices.Concat(direct, resourcesIn(t.deps))
	}
	suppliers := map[*task]bool{}
	if f.ancestors != nil {
		for _, a := range resourcesIn(t.deps) {
			suppliers[a] = true
		}
	}
	for i, a := range tasks {
		seen, later := a.finding(), f.early && a.afterImporters
		if later {
			seen = finding{stored: stored{a.record, a.control}}
		}
		now, reread := f.ancestors[a]
		if !reread {
			now = seen.stored
		}
		anc := verdict.Ancestor{Address: a.Address, Unnamed: a.role < entailed && !a.isSource()}
		anc.Status = a.status(seen, now, reread || later)
		// One that waits keeps back only the content that they share, unless it has no values to offer yet.
		if anc.Waiting = anc.Status == verdict.IsWaiting; anc.Waiting && now.record.Applied != nil {
			anc.Status = storedStatus(now)
		}
		switch broken := anc.Status == verdict.IsFailed || anc.Status == verdict.IsBlocked || anc.Status == verdict.IsWaiting; {
		case later && broken:
			anc.Status = "" // it may be for want of this very write
		case broken:
			anc.Unusable = i < len(direct) && a.role > outsider
		case anc.Status == "" && reread && a.role > outsider && now.record.Pending != nil:
			anc.Status, anc.Unusable = verdict.IsInProgress, suppliers[a]
		}
		over := seen.rollbackIsOver() && seen.control.Rollback == now.control.Rollback
		if anc.RolledBack = now.control.Rollback.To != "" && !over; anc.RolledBack && w.Action != "" {
			anc.Left = leftBy(now, f.record, f.revision())
		}
		if anc.Status == "" && len(w.Content) > 0 && !a.isSource() {
			anc.Due = !anc.RolledBack && seen.isDue() && a.role >= consulted && (p.mode == planning || !seen.final)
			anc.Follows, anc.Runs = p.contentOf(ctx, a, seen, now.record)
		}
		if anc.Status != "" || anc.Follows != nil || anc.Left != "" {
			all = append(all, anc)
		}
	}
	return all
}

// isDue reports whether a visit will, as far as is known, bring the resource in step.
func (f finding) isDue() bool { return f.verdict.Go() && f.hasWork() }

// status says what about a stops those that come after it. seen is its finding, and now what the state holds of it.
func (a *task) status(seen finding, now stored, reread bool) verdict.Status {
	inPass := seen.wasJudged() && seen.verdict.Reason != verdict.NotNamed
	if s := seen.status(); inPass && s != Converged && (s != Pending && s != InProgress || seen.ended != nil || !seen.verdict.Go()) {
		if s == InProgress {
			return verdict.IsInProgress
		}
		return verdict.Status(s)
	}
	looked := inPass && a.role >= consulted
	switch {
	case looked && !reread:
		return ""
	case looked && now.record.Version() == seen.record.Version():
		return storedStatus(stored{&store.Record{}, now.control})
	}
	return storedStatus(now)
}

func (f finding) wasJudged() bool { return !f.judged.IsZero() || f.look.err != nil }

// storedStatus says what, by the state alone, stops those that come after a resource.
func storedStatus(s stored) verdict.Status {
	switch status := recordedStatus(s.record); {
	case s.control.Paused:
		return verdict.IsPaused
	case status == Held, status == Failed:
		return verdict.Status(status)
	}
	return ""
}

// contentOf says what an ancestor follows, and the hashes of what it runs.
func (p *pass) contentOf(ctx context.Context, a *task, seen finding, rec *store.Record) (follows []verdict.Content, runs []string) {
	l, basis := seen.look, seen.record
	if l.obs == nil && a.role > outsider && (a.role == supplier || !seen.wasJudged()) {
		l, basis = a.wanted.Get(func() look { return p.consult(ctx, a) }), a.record
	}
	current := l.obs != nil && basis.Version() == rec.Version()
	switch {
	case current && l.Action == store.None && !l.arrived() && !l.busy():
		runs = hashes(l.obs.Revision) // its record may have yet to adopt it
	case rec.Doubt == "" && (!current || l.obs.Exists):
		runs = hashes(applied(rec))
	}
	if l.digest() != "" {
		return contents(l.obs.Revision, l.obs.Origins), runs
	}
	return append(contents(applied(rec), nil), a.follows(seen)...), runs
}

// follows lists what t is known to follow. Short of a whole look, that includes what it is declared to.
func (t *task) follows(f finding) []verdict.Content {
	all := contents(f.revision(), nil)
	if f.look.digest() == "" {
		for _, location := range t.locations() {
			all = append(all, verdict.Content{Location: location})
		}
	}
	return all
}

// consult looks at an ancestor only to learn what it follows.
func (p *pass) consult(ctx context.Context, a *task) look {
	up, err := a.readUpstream(ctx, nil, false)
	if err != nil {
		return failedLook(err)
	}
	view := View{Record: a.record, Hash: p.state.Hash, Blobs: p.state}
	return a.look(ctx, up, view, store.Rollback{}).summary(a.record)
}

// locations lists the content that t is declared to use, through its sources too.
func (t *task) locations() []string {
	all := slices.Clip(t.Locations)
	for _, dep := range t.deps {
		if dep.isSource() {
			all = append(all, dep.locations()...)
		}
	}
	return all
}
