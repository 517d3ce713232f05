package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// guard is a check in the code, which is disabled when new replaces old.
type guard struct {
	name, file string
	old, new   string
	packages   []string
}

// engine leaves out the tables of internal/verdict, which would pass a rule that no pass gives its facts.
var engine = []string{"./reconcile", "./internal/proof"}

const (
	converge = "reconcile/converge.go"
	journal  = "reconcile/journal.go"
	resume   = "reconcile/resume.go"
	rules    = "internal/verdict/rules.go"
	retry    = "internal/verdict/retry.go"
)

var guards = []guard{
	// The last checks before a write.
	{"send-verdict", journal, "f, stop = w.confirm(ctx, f, stage); stop != nil", "_ = stage; false", engine},
	{"send-lease", journal, "return w.lock.Check(ctx)", "return nil", engine},
	{"journal-verdict", journal, "f, err := w.confirm(ctx, f, verdict.Prepared)", "var err error", engine},

	// What is read again under the lock.
	{"reread-record", "reconcile/lock.go", "f.record, f.unsent = rec, nil", "_, f.unsent = rec, nil", engine},
	{"reread-control", converge, "f.control = control.Under(everything)", "_, _ = control, everything", engine},
	{"reread-everything", converge, "control.Under(everything)", "control; _ = everything", engine},
	{"fresh-calendar", "reconcile/gate.go", "t.Window(ctx, now, locked)", "t.Window(ctx, now, false && locked)", engine},
	{"reread-ancestor-record", converge, "s.record, err = w.state.Get(ctx, a.key)", "s.record = a.finding().record", engine},
	{"reread-ancestor-control", converge, "s.control, err = w.state.Control(ctx, a.key)", "s.control = a.finding().control", engine},
	{"gather-dependencies", converge, "w.reread(ctx, f, resourcesIn(t.deps))", "w.reread(ctx, f, nil)", engine},
	{"gather-ancestors", converge, "f, err = w.reread(ctx, f, t.lineage())", "", engine},
	{"confirm-ancestors", converge, "ancestors = w.task.lineage()", "", engine},
	{"fresh-sources", converge, "t.readUpstream(ctx, f.ancestors, true)", "t.readUpstream(ctx, f.ancestors, false)", engine},
	{"fresh-look", converge, "w.look(ctx, t, f, up, true)", "w.look(ctx, t, f, up, false)", engine},

	// Orders that newer ones have replaced.
	{"rolled-back-verdict", rules, "case RolledBackSince(f.Control, f.Write.Under):", "case false:", engine},
	{"rolled-back-look-again", converge, "verdict.RolledBackSince(f.control, f.look.under)", "false", engine},
	{"taken-over", rules, "case f.TakenOver:", "case false:", engine},
	{"retired", rules, "case f.Retired:", "case false:", engine},

	// Requests that started nothing.
	{"still-wanted-digest", resume, "l.digest() == op.Revision.Digest", `l.digest() != ""`, engine},
	{"still-wanted-stamp", resume, `(op.Stamp == "" || op.Stamp == l.stamp)`, "true", engine},
	{"still-wanted-settings", resume, `(op.Settings == "" || op.Settings == l.obs.Settings)`, "true", engine},
	{"remember-abandoned", resume, "rec.Abandoned = append(", "_ = append(", engine},
	{"late-arrival", "reconcile/look.go", `l.obs != nil && l.obs.Arrived != ""`, "false", engine},

	// What is ours to delete, and what a rollback keeps out.
	{"reread-claims", "reconcile/remove.go", "err != nil || !f.verdict.Go()", "err != nil", engine},
	{"twin", "reconcile/facts.go", "p.twinOf(ctx, t, f)", "nil", engine},
	{"twin-stays", "reconcile/prune.go", "successors = append(successors, t)", "", engine},
	{"surplus", "reconcile/prune.go", "t.spared = true", "", engine},
	{"bad-bytes-in-block", "reconcile/facts.go", "p.undoneInBlock(t, f.look.obs.Revision)", `""`, engine},
	{"bad-bytes", "reconcile/facts.go", "undoneIn(f.record, f.look.obs.Revision)", `""`, engine},
	{"left-by-ancestor", "reconcile/ancestors.go", "leftBy(now, f.record, f.revision())", `""`, engine},

	{"nil-preview", "reconcile/prepare.go", "return []Effect{unknown}, nil", "return nil, nil", engine},
	{"future-time", retry, "case began.After(now.Add(clockSkew)):", "case false:", engine},
	{"max-failures-trying", rules, "case len(b.Failed)+len(b.Trying) >= b.MaxFailures:", "case false:", engine},
	{"importer-first", "reconcile/visit.go", "t.publish(p.visitEarly(ctx, t))", "", engine},
}

func (g guard) mutant(root string) (mutant, error) {
	source, err := os.ReadFile(filepath.Join(root, g.file))
	if err != nil {
		return mutant{}, fmt.Errorf("guard %s: %w", g.name, err)
	}
	if n := strings.Count(string(source), g.old); n != 1 {
		return mutant{}, fmt.Errorf("guard %s: %s has %q %d times, not once\nUpdate its line in internal/guards/guards.go", g.name, g.file, g.old, n)
	}
	return mutant{g.name, g.file, strings.Replace(string(source), g.old, g.new, 1), g.packages}, nil
}
