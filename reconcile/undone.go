package reconcile

import (
	"cmp"
	"slices"

	"github.com/restack/restack/internal/addr"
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

// undoneInBlock is undoneIn for a new instance, which goes by the others of its block.
func (p *pass) undoneInBlock(t *task, r store.Revision) string {
	blocks := p.undone.Get(func() map[string][]*store.Record {
		blocks := map[string][]*store.Record{}
		for _, other := range p.tasks {
			if slices.ContainsFunc(other.record.Revisions, func(old store.Revision) bool { return old.Undone }) {
				blocks[addr.Block(other.Address)] = append(blocks[addr.Block(other.Address)], other.record)
			}
		}
		return blocks
	})
	for _, rec := range blocks[addr.Block(t.Address)] {
		if what := undoneIn(rec, r); what != "" {
			return what
		}
	}
	return ""
}
