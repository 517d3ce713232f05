package reconcile

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// A renamed block looks like an orphan and a create. The orphan is then the new node's twin.

// Keeper is a [Kind] whose resources may keep data.
type Keeper interface {
	// KeepsData reports whether what the record describes does, or may. Its templates are in blobs.
	KeepsData(ctx context.Context, rec *store.Record, blobs *store.Store) bool
}

// twinning holds what is worked out at most once in a pass.
type twinning struct {
	unnamed schedule.Once[map[store.Key][]*candidate]
	fresh   schedule.Once[[]*task]
}

// candidate is a record of a name that no node has.
type candidate struct {
	record  *store.Record
	matters schedule.Once[bool]
}

func placeOf(key store.Key) store.Key {
	key.Name = ""
	return key
}

// candidates goes by names, so that a pass which has not located every node can tell too.
func (p *pass) candidates() map[store.Key][]*candidate {
	names := map[string]bool{}
	for _, t := range p.tasks {
		names[t.Name] = true
	}
	byPlace := map[store.Key][]*candidate{}
	for key, rec := range p.snapshot.Records {
		if !names[key.Name] && !p.declared[key] && !rec.Standalone && rec.ID != "" && len(applied(rec).Contents) > 0 {
			byPlace[placeOf(key)] = append(byPlace[placeOf(key)], &candidate{record: rec})
		}
	}
	for _, all := range byPlace {
		slices.SortFunc(all, func(a, b *candidate) int { return compareRecords(a.record, b.record) })
	}
	return byPlace
}

// uncreated lists the resources that had never been deployed when the pass began.
func (p *pass) uncreated() []*task {
	return p.twinning.fresh.Get(func() []*task {
		return slices.DeleteFunc(slices.Clone(p.tasks), func(t *task) bool { return t.isSource() || t.record.Applied != nil })
	})
}

// twins lists the orphans that keep data, and have t's place and template.
func (p *pass) twins(ctx context.Context, t *task, l look) (twins []*store.Record) {
	if t.Standalone || t.record.Applied != nil || !slices.Contains(t.Hold, HoldStateful) {
		return nil
	}
	for _, c := range p.twinning.unnamed.Get(p.candidates)[placeOf(t.key)] {
		if t.hasTemplate(l, c.record.Applied.Contents[0]) && c.matters.Get(func() bool { return p.isOrphanWithData(ctx, c.record) }) {
			twins = append(twins, c.record)
		}
	}
	return twins
}

// hasTemplate goes by the place too, since a release may come with the new name.
func (t *task) hasTemplate(l look, old store.Content) bool {
	if l.obs == nil || len(l.obs.Revision.Contents) == 0 {
		return slices.Contains(t.locations(), old.Location)
	}
	root := l.obs.Revision.Contents[0]
	return verdict.Content{Location: root.Location, Hash: root.SHA256}.SharedWith(verdict.Content{Location: old.Location, Hash: old.SHA256})
}

func (p *pass) isOrphanWithData(ctx context.Context, rec *store.Record) bool {
	keeper, ok := p.Kinds[rec.Key.Kind].(Keeper)
	if !ok {
		return false
	}
	claims, _ := p.claimsOn(ctx, rec, false) // in doubt, it is an orphan
	return (claims.Config == "" || rec.Owner == store.Owner{}) && claims.Aim == "" && keeper.KeepsData(ctx, rec, p.state)
}

// twinOf describes the first twin of a resource that is to be created.
func (p *pass) twinOf(ctx context.Context, t *task, f finding) *verdict.Twin {
	if f.look.Action != store.Create || f.record.Applied != nil {
		return nil
	}
	for _, rec := range p.twins(ctx, t, f.look) {
		return &verdict.Twin{Address: rec.Address, Name: rec.Key.Name}
	}
	return nil
}
