package reconcile

import (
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
	asked, err := p.named()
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
	selected := asked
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

// mark pulls in the dependencies whose records cannot answer for them. A rollback writes to none.
func (p *pass) mark(asked, selected []bool) {
	selected = slices.Clone(selected)
	p.graph.Spread(selected, func(i int) bool {
		return p.tasks[i].isSource() || !p.rollingBack && Recorded(p.tasks[i].record).Status != Converged
	})
	needed := slices.Clone(selected)
	p.graph.Spread(needed, always)
	for i, t := range p.tasks {
		t.asked, t.selected, t.needed = asked[i], selected[i], needed[i]
	}
}

func (p *pass) named() ([]bool, error) {
	named := slices.Repeat([]bool{len(p.Addresses) == 0}, len(p.tasks))
	for _, pattern := range p.Addresses {
		var known []string
		found := false
		for i, t := range p.tasks {
			known = append(known, t.Address, addr.Block(t.Address))
			if addr.Matches(pattern, t.Address) {
				named[i], found = true, true
			}
		}
		if !found && (p.Prune == nil || !p.recorded(pattern)) {
			return nil, unknownAddress(pattern, "the config", known)
		}
	}
	return named, nil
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
			p.examineAll(ctx)
		}
		for i, t := range p.tasks {
			users[i] = users[i] || candidates[i] && p.uses(t.result.Contents)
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
		if candidates[i] && t.result.Err != nil && t.unmapped() && len(t.result.Contents) == 0 {
			if users[i] = true; !related[i] {
				t.lost = t.result.Err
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
