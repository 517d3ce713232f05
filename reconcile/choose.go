package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/store"
)

// ErrNoMatch is returned when [Pass.Changed] matches nothing.
var ErrNoMatch = errors.New("nothing in the config uses that content")

// choose locates the records that the pass needs, and marks its tasks.
func (p *pass) choose(ctx context.Context) error {
	asked, err := p.addressed()
	if err != nil {
		return err
	}
	scope := slices.Clone(asked)
	if p.seesOrphans() {
		scope = slices.Repeat([]bool{true}, len(p.tasks))
	}
	if p.Changed != nil {
		p.graph.Reverse().Spread(scope, always)
	}
	p.graph.Spread(scope, always)
	if err := p.locate(ctx, scope); err != nil {
		return err
	}
	p.identify(p.locatedKeys())
	p.labelOutsiders()
	selected := p.withoutSlow(asked)
	if p.Changed != nil {
		if asked, err = p.users(ctx, asked); err != nil {
			return err
		}
		selected = slices.Clone(asked)
		p.graph.Reverse().Spread(selected, always)
	}
	p.mark(asked, selected)
	return nil
}

func always(int) bool { return true }

// mark gives each task its role. It looks at the dependencies whose records cannot answer for them, except in a rollback.
func (p *pass) mark(asked, selected []bool) {
	needed := slices.Clone(selected)
	p.graph.Spread(needed, always)
	read := slices.Clone(selected)
	for i, t := range p.tasks {
		read[i] = read[i] || needed[i] && !t.isSource() && p.mode != rollingBack && Recorded(t.record).Status != Converged
	}
	p.graph.Spread(read, func(i int) bool { return p.tasks[i].isSource() })
	for i, t := range p.tasks {
		switch {
		case selected[i] && asked[i]:
			t.role = named
		case selected[i]:
			t.role = entailed
		case read[i]:
			t.role = consulted
		case needed[i]:
			t.role = supplier
		default:
			t.role = outsider
		}
	}
}

// labelOutsiders gives the nodes that were not located their records, which still tell of their exports.
func (p *pass) labelOutsiders() {
	for key, rec := range p.snapshot.Records {
		if t := p.byAddress[rec.Address]; t != nil && !rec.Orphaned && t.lost == nil && t.key == (store.Key{}) && key.Name == cmp.Or(t.Name, key.Name) {
			t.key, t.record, t.control = key, rec, p.snapshot.Control(key)
		}
	}
}

// withoutSlow keeps a daemon's passes from piling up reads on a slow origin.
func (p *pass) withoutSlow(asked []bool) []bool {
	slow := make([]bool, len(p.tasks))
	for i, t := range p.tasks {
		slow[i] = p.Unattended && p.slow.Taken(t.Address)
	}
	p.graph.Reverse().Spread(slow, always)
	selected := slices.Clone(asked)
	for i := range selected {
		selected[i] = selected[i] && !slow[i]
	}
	return selected
}

func (p *pass) addressed() ([]bool, error) {
	matched := slices.Repeat([]bool{len(p.Addresses) == 0}, len(p.tasks))
	for _, pattern := range p.Addresses {
		var known []string
		found := false
		for i, t := range p.tasks {
			known = append(known, t.Address, addr.Block(t.Address))
			if addr.Matches(pattern, t.Address) {
				matched[i], found = true, true
			}
		}
		if !found && (p.Prune == nil || !p.recorded(pattern)) {
			return nil, unknownAddress(pattern, "the config", known)
		}
	}
	return matched, nil
}

func (p *pass) recorded(pattern string) bool {
	_, err := Find(p.snapshot, []string{pattern})
	return err == nil
}

// users finds the nodes that use the changed content. Records answer for most,
// so that unrelated content is not read. If they know of no user, everything
// is looked at before giving up, since a template may have gained an input.
func (p *pass) users(ctx context.Context, among []bool) ([]bool, error) {
	users, unsure := make([]bool, len(p.tasks)), make([]bool, len(p.tasks))
	for i, t := range p.tasks {
		users[i] = among[i] && (slices.ContainsFunc(t.Locations, p.Changed) || p.recordUses(t.record))
		unsure[i] = among[i] && !users[i] && t.unmapped()
	}
	for _, candidates := range [][]bool{unsure, among} {
		if slices.Contains(candidates, true) {
			p.mark(make([]bool, len(p.tasks)), candidates)
			p.graph.Walk(lookers, func(i int) { p.examineAnew(ctx, p.tasks[i]) })
		}
		for i, t := range p.tasks {
			users[i] = users[i] || candidates[i] && p.uses(t.result().Contents)
		}
		p.addUnreadable(users, candidates)
		if slices.Contains(users, true) {
			return users, nil
		}
	}
	return nil, errors.Join(ctx.Err(), ErrNoMatch)
}

// addUnreadable adds what could not be looked at and has no record to answer for it, since it may be a user.
// Unless it is related to a known one, it keeps its error: a second look might deploy what nobody asked for.
func (p *pass) addUnreadable(users, candidates []bool) {
	related := slices.Clone(users)
	p.graph.Reverse().Spread(related, always)
	p.graph.Spread(related, always)
	for i, t := range p.tasks {
		if r := t.result(); candidates[i] && r.Err != nil && t.unmapped() && len(r.Contents) == 0 {
			if users[i] = true; !related[i] {
				t.lost = r.Err
			}
		}
	}
}

// unmapped reports whether only a look can tell what content t uses.
func (t *task) unmapped() bool {
	if t.isSource() {
		return len(t.Locations) == 0
	}
	return t.record.Applied == nil
}

func (p *pass) recordUses(rec *store.Record) bool {
	return rec.Applied != nil && p.uses(rec.Applied.Contents) || p.uses(Recorded(rec).Contents)
}

func (p *pass) uses(contents []store.Content) bool {
	return slices.ContainsFunc(contents, func(c store.Content) bool { return c.Location != "" && p.Changed(c.Location) })
}
