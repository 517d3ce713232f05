package reconcile

import (
	"context"
	"slices"
	"strings"

	"github.com/restack/restack/store"
)

// Outputs say what exists now: an earlier one may name a layer version that has been deleted.
// So a revision that is kept, by its own rollback or by an ancestor's, still follows them.

// suppliersOf lists the resources whose values an input is made from. It is nil if a source has a part in it.
func (t *task) suppliersOf(input string) (suppliers []*task) {
	group, _, _ := strings.Cut(input, ".")
	used := t.References[input]
	if len(used) == 0 {
		used = t.References[group]
	}
	for _, dep := range t.deps {
		if slices.ContainsFunc(used, func(value string) bool { return strings.HasPrefix(value, dep.Address+".") }) {
			if dep.isSource() {
				return nil
			}
			suppliers = append(suppliers, dep)
		}
	}
	return suppliers
}

func (t *task) isFromOutputs(input string) bool { return len(t.suppliersOf(input)) > 0 }

// withOutputs returns kept with those inputs of wanted that come from outputs and pass the test, and whether any differs.
func (t *task) withOutputs(kept, wanted store.Revision, takes func(store.Input) bool) (_ store.Revision, moved bool) {
	kept.Inputs = slices.Clone(kept.Inputs)
	for _, in := range wanted.Inputs {
		i := slices.IndexFunc(kept.Inputs, func(was store.Input) bool { return was.Name == in.Name })
		if i >= 0 && kept.Inputs[i].Value != in.Value && in.Value != unknownValue && in.Label == "" && t.isFromOutputs(in.Name) && takes(in) {
			kept.Inputs[i], moved = in, true
		}
	}
	return kept, moved
}

// following returns the revision that a rollback keeps, with the outputs that have moved since the
// ones that it left, or whose stack is rolled back too. If only outputs were left, it follows none.
func (t *task) following(rec *store.Record, target store.Revision, now *Observation, up upstream, left []string) store.Revision {
	if now == nil || !slices.ContainsFunc(left, func(name string) bool { return !t.isFromOutputs(name) }) {
		return target
	}
	inPlace := currentRevision(rec) == target.Digest
	followed, _ := t.withOutputs(target, now.Revision, func(in store.Input) bool {
		return inPlace && hasInput(applied(rec).Inputs, in) || t.hasRolledBackSupplier(in.Name, up) ||
			!slices.ContainsFunc(rec.Revisions, func(r store.Revision) bool { return hasInput(r.Inputs, in) })
	})
	return followed
}

func (t *task) hasRolledBackSupplier(input string, up upstream) bool {
	return slices.ContainsFunc(t.suppliersOf(input), func(dep *task) bool { return slices.Contains(up.rolledBack, dep) })
}

// ownInputs leaves out the names of those that come from outputs, unless there are no others.
func (t *task) ownInputs(names []string) []string {
	if own := slices.DeleteFunc(slices.Clone(names), t.isFromOutputs); len(own) > 0 {
		return own
	}
	return names
}

// followRollback is for a resource whose next revision is kept back by an ancestor's rollback.
// It looks at the live revision with today's outputs, if those differ.
func (p *pass) followRollback(ctx context.Context, t *task, f finding, up upstream, view View) look {
	l := f.look
	if !l.writes() || l.obs.Partial || !l.obs.Exists || l.replays != "" || f.record.Applied == nil || p.mode == rollingBack {
		return l
	}
	live, moved := t.withOutputs(*f.record.Applied, l.obs.Revision, func(store.Input) bool { return true })
	if !moved || sameInputs(live, l.obs.Revision) {
		return l
	}
	v := p.judge(ctx, t, f).verdict
	if !v.ByRollback {
		return l
	}
	live.Digest, view.Replay, view.Force = "", &live, false
	following := t.look(ctx, up, view, store.Rollback{})
	if !following.writes() {
		return l
	}
	following.obs.Notes = append(following.obs.Notes, "it keeps its live revision, and gets only new outputs: "+v.Text)
	return following
}
