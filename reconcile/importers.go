package reconcile

import (
	"context"
	"slices"
	"strings"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/store"
)

// An export cannot be dropped while it is imported. So an importer that lets go in the same
// release is visited twice: early, on the exporter's stored values, and again after it.

// nextRevision is the one that t is about to be sent or has failed on, or nil if its exports cannot be told.
func (t *task) nextRevision() *store.Revision {
	switch l, failure := t.finding().look, t.record.Failure; {
	case l.digest() != "", l.obs != nil && len(l.obs.Revision.Contents) > 0:
		return &l.obs.Revision
	case failure != nil:
		return &failure.Revision
	}
	return nil
}

// droppedExports lists the exports that t's next revision drops. A new value is refused too, but only a failure shows that.
func (t *task) droppedExports() []string {
	next, failure := t.nextRevision(), t.record.Failure
	if next == nil || t.role < entailed && failure == nil {
		return nil
	}
	kept := next.Provides
	if failure != nil && failure.Revision.Digest == next.Digest {
		kept = without(kept, strings.Fields(failure.Message))
	}
	return without(applied(t.record).Provides, kept)
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// doomedImports lists what t imports, and the exporter is about to drop.
func (t *task) doomedImports(exporter *task) []string {
	return slices.DeleteFunc(slices.Clone(exporter.dropped), func(name string) bool { return !slices.Contains(applied(t.record).Needs, name) })
}

func linkImporters(batch []*task, graph schedule.Graph) {
	after := make([]bool, len(graph))
	for _, exporter := range batch {
		if exporter.dropped = exporter.droppedExports(); len(exporter.dropped) == 0 {
			continue
		}
		for _, t := range batch {
			near := t.key.Account == exporter.key.Account && t.key.Region == exporter.key.Region
			if t != exporter && near && t.role >= entailed && len(t.doomedImports(exporter)) > 0 {
				exporter.importers, t.exporters, after[exporter.index] = append(exporter.importers, t), append(t.exporters, exporter), true
			}
		}
	}
	if slices.Contains(after, true) {
		graph.Reverse().Spread(after, always)
		for _, t := range batch {
			if t.afterImporters = after[t.index]; t.nextRevision() != nil {
				t.added = without(t.nextRevision().Provides, applied(t.record).Provides)
			}
		}
	}
}

// stop is one visit.
type stop struct {
	task  *task
	early bool
}

// route orders the visits of a batch.
func route(batch []*task) ([]stop, schedule.Graph) {
	var stops []stop
	places := make(map[stop]int, len(batch))
	for _, t := range batch {
		for _, s := range []stop{{t, false}, {t, true}} {
			if !s.early || len(t.exporters) > 0 {
				places[s], stops = len(stops), append(stops, s)
			}
		}
	}
	plain, full := make(schedule.Graph, len(stops)), make(schedule.Graph, len(stops))
	for i, s := range stops {
		for _, dep := range s.task.before() {
			if place, ok := places[stop{dep, false}]; ok && (!s.early || !dep.afterImporters) {
				plain[i] = append(plain[i], place)
			}
		}
		if place, ok := places[stop{s.task, true}]; ok && !s.early {
			plain[i] = append(plain[i], place)
		}
		full[i] = slices.Clip(plain[i])
		for _, importer := range s.task.importers {
			full[i] = append(full[i], places[stop{importer, true}])
		}
		for _, exporter := range s.task.exporters {
			if !s.early { // its early finding must stand until the exporter has read it
				full[i] = append(full[i], places[stop{exporter, false}])
			}
		}
	}
	// Only records that contradict one another can make a cycle.
	if len(stops) > len(batch) && full.Cycle() != nil {
		return stops, plain
	}
	return stops, full
}

// visitEarly updates an importer if that lets go of an export, and needs nothing new of what comes later.
func (p *pass) visitEarly(ctx context.Context, t *task) finding {
	surveyed := t.finding()
	f := surveyed
	f.early, f.moved = true, true
	if f = p.reexamine(ctx, t, f); !t.canGoFirst(f) {
		return surveyed
	}
	return p.act(ctx, t, f)
}

func (t *task) canGoFirst(f finding) bool {
	if f.look.obs == nil && f.record.Pending == nil || f.look.err != nil {
		return false
	}
	needs := f.revision().Needs
	for _, a := range t.lineage() {
		if !a.afterImporters {
			continue
		}
		isNew := func(name string) bool { return slices.Contains(a.added, name) }
		if slices.ContainsFunc(needs, isNew) || f.verdict.On == a.Address && storedStatus(stored{&store.Record{}, a.control}) == "" {
			return false
		}
	}
	return slices.ContainsFunc(t.exporters, func(exporter *task) bool {
		return len(without(t.doomedImports(exporter), needs)) == len(t.doomedImports(exporter))
	})
}

// stillImports reports whether an early visit, which ended in f, has not let go.
func (p *pass) stillImports(t *task, f finding) bool {
	if p.mode == planning {
		return !f.verdict.Go()
	}
	return slices.Equal(applied(f.record).Needs, applied(t.record).Needs)
}

// importersLetGo reports whether a cause of t's earlier failure may have gone in this pass.
func (p *pass) importersLetGo(t *task) bool {
	return slices.ContainsFunc(t.importers, func(importer *task) bool {
		f := importer.finding()
		return f.early && !p.stillImports(importer, f)
	})
}
