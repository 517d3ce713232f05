package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/restack/restack/store"
)

// upstream is all that a node gets from its dependencies.
type upstream struct {
	values Upstream
	// readings are those of the sources behind the values.
	readings []sourceReading
	// rolledBack lists the dependencies that are.
	rolledBack []*task
}

type sourceReading struct {
	address string
	Reading
}

// offers is what t's dependencies have published.
func (t *task) offers(early bool) upstream {
	up := upstream{values: make(Upstream, len(t.deps))}
	for _, dep := range t.deps {
		if dep.finding().control.Rollback.To != "" {
			up.rolledBack = append(up.rolledBack, dep)
		}
		if (dep.role == supplier || early && dep.afterImporters) && !dep.isSource() {
			up.values[dep.Address] = storedOffer(dep.record)
			continue
		}
		f := dep.finding()
		if up.values[dep.Address] = f.offer(); f.reading != nil {
			up.readings = append(append(up.readings, dep.offers(early).readings...), sourceReading{dep.Address, *f.reading})
		}
	}
	return up
}

// readUpstream reads t's sources itself, and takes its other dependencies' values from the records given.
func (t *task) readUpstream(ctx context.Context, records map[*task]stored, fresh bool) (upstream, error) {
	up := upstream{values: make(Upstream, len(t.deps))}
	for _, dep := range t.deps {
		if !dep.isSource() {
			s, reread := records[dep]
			if !reread {
				s = stored{dep.record, dep.control}
			}
			if up.values[dep.Address] = storedOffer(s.record); s.control.Rollback.To != "" {
				up.rolledBack = append(up.rolledBack, dep)
			}
			continue
		}
		above, err := dep.readUpstream(ctx, records, fresh)
		if err != nil {
			return up, err
		}
		reading, err := dep.Read(ctx, above.values, fresh)
		if err != nil {
			return up, fmt.Errorf("%s: %w", dep.Address, err)
		}
		up.values[dep.Address] = reading.Offer
		up.readings = append(append(up.readings, above.readings...), sourceReading{dep.Address, reading})
	}
	return up, nil
}

// describe adds the sources' content to an observation. A secret's hash is keyed.
func (up upstream) describe(obs *Observation, hash func(string) string) {
	origins := maps.Clone(obs.Origins)
	if origins == nil && len(up.readings) > 0 {
		origins = map[string]string{}
	}
	for _, r := range up.readings {
		for _, c := range r.Contents {
			source := store.Content{Name: r.address, Kind: c.Kind, Location: c.Location, SHA256: c.SHA256, Tracked: true}
			if sum, ok := r.Values.Fields["sha256"]; ok && c.SHA256 == "" {
				source.SHA256 = hash(sum.Text())
			}
			if c.Tracked && !slices.Contains(obs.Revision.Sources, source) {
				obs.Revision.Sources, origins[r.address] = append(obs.Revision.Sources, source), r.Origin
			}
		}
	}
	obs.Origins = origins
}

// stages lists what makes the sources' values true.
func (up upstream) stages() (stages []func(context.Context) error) {
	for _, r := range up.readings {
		if r.Stage != nil {
			stages = append(stages, r.Stage)
		}
	}
	return stages
}
