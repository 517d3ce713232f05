package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// undoneIn names what of r a rollback of the resource has taken out, or returns "".
func undoneIn(rec *store.Record, r store.Revision) string {
	if !slices.ContainsFunc(rec.Revisions, func(old store.Revision) bool { return old.Undone }) || r.Digest == applied(rec).Digest {
		return ""
	}
	good := hashes(applied(rec))
	for _, old := range rec.Revisions {
		if !old.Undone {
			good = append(good, hashes(old)...)
		}
	}
	for i, old := range slices.Backward(rec.Revisions) {
		if !old.Undone {
			continue
		}
		bad := slices.DeleteFunc(hashes(old), func(hash string) bool { return slices.Contains(good, hash) })
		back := slices.DeleteFunc(contents(r, nil), func(c verdict.Content) bool { return !slices.Contains(bad, c.Hash) })
		// The release that follows a rollback may mend one part, and keep the others.
		mended := i == len(rec.Revisions)-1 && slices.ContainsFunc(bad, func(hash string) bool { return !slices.Contains(hashes(r), hash) })
		switch {
		case len(back) > 0 && !mended:
			return "this content of " + back[0].Location
		case old.Digest == r.Digest:
			return "this revision"
		}
	}
	return ""
}

// leftBy names an input that is new in r, and that an ancestor's rollback has left. It returns "" if there is none.
func leftBy(ancestor stored, rec *store.Record, r store.Revision) string {
	revisions := ancestor.record.Revisions
	to := slices.IndexFunc(revisions, func(old store.Revision) bool { return old.Digest == ancestor.control.Rollback.To })
	if to < 0 {
		return ""
	}
	target := revisions[to]
	for _, left := range revisions[to+1:] {
		for _, c := range untried(rec, r, nil) {
			if slices.Contains(hashes(left), c.Hash) && !slices.Contains(hashes(target), c.Hash) {
				return c.Location
			}
		}
		for _, in := range newInputs(rec, r) {
			if !in.Secret && hasInput(left.Inputs, in) && !hasInput(target.Inputs, in) {
				return cmp.Or(in.Label, in.Name)
			}
		}
	}
	return ""
}

// followRollback is for a resource whose next revision is kept back by an ancestor's rollback. The ancestor's outputs
// may have moved, and the old ones be gone. So it looks at the live revision with today's outputs, if those differ.
func (p *pass) followRollback(ctx context.Context, t *task, f finding, up upstream, view View) look {
	l := f.look
	if !l.writes() || l.obs.Partial || !l.obs.Exists || l.replays != "" || f.record.Applied == nil || p.mode == rollingBack {
		return l
	}
	if view.Replay = t.withOutputs(*f.record.Applied, l.obs.Revision); view.Replay == nil {
		return l
	}
	v := p.judge(ctx, t, f).verdict
	if !v.ByRollback {
		return l
	}
	view.Force = false
	following := t.look(ctx, up, view, store.Rollback{})
	if !following.writes() {
		return l
	}
	following.obs.Notes = append(following.obs.Notes, "it keeps its live revision, and gets only new outputs: "+v.Text)
	return following
}

// withOutputs returns the live revision with the inputs that wanted takes from other resources. It is nil if those are all that differ, or none.
func (t *task) withOutputs(live, wanted store.Revision) *store.Revision {
	moved := false
	live.Digest, live.Inputs = "", slices.Clone(live.Inputs)
	for _, in := range wanted.Inputs {
		i := slices.IndexFunc(live.Inputs, func(was store.Input) bool { return was.Name == in.Name })
		if i >= 0 && live.Inputs[i].Value != in.Value && in.Label == "" && t.takesFromResources(in.Name) {
			live.Inputs[i], moved = in, true
		}
	}
	if !moved || len(differingInputs(live.Inputs, wanted.Inputs)) == 0 {
		return nil
	}
	return &live
}

func (t *task) takesFromResources(input string) bool {
	group, _, _ := strings.Cut(input, ".")
	used := t.References[input]
	if len(used) == 0 {
		used = t.References[group]
	}
	return len(used) > 0 && !slices.ContainsFunc(t.deps, func(dep *task) bool {
		return dep.isSource() && slices.ContainsFunc(used, func(value string) bool { return strings.HasPrefix(value, dep.Address+".") })
	})
}
