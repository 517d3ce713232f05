package reconcile

import (
	"cmp"
	"context"
	"path"
	"reflect"
	"slices"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// Scope says whose a pass is and where it is aimed, so that it deletes nothing else. A nil function sets no limit.
type Scope struct {
	// Identify tells which config the nodes came from. It is given every owner
	// on record, with the number of its records that the nodes declare.
	Identify func(declared map[store.Owner]int) Identity
	// Elsewhere says how the command is aimed away from the record's place, or returns "".
	// dropped says that the record is known to have left a config that was aimed at it.
	Elsewhere func(ctx context.Context, rec *store.Record, dropped bool) (string, error)
}

// Identity is a config as its records know it.
type Identity struct {
	// Is goes into the records that it declares. Was, unless zero, is the same config before it moved.
	Is, Was store.Owner
	// Alone says that no other config is known, so that records with no owner are its own.
	Alone bool
}

// Witness is a [Kind] that can tell who has written to a resource.
type Witness interface {
	// OtherWriter says how it is known that another state has taken the resource over, or returns "".
	OtherWriter(context.Context, *store.Record) (string, error)
}

// identify settles which config the pass belongs to, given the keys that its nodes are known to have.
func (p *pass) identify(declared map[store.Key]bool) {
	if p.declared = declared; p.Scope.Identify == nil {
		return
	}
	owners := map[store.Owner]int{}
	for key, rec := range p.snapshot.Records {
		if rec.Owner == (store.Owner{}) {
			continue
		}
		if owners[rec.Owner] += 0; declared[key] {
			owners[rec.Owner]++
		}
	}
	p.identity = p.Scope.Identify(owners)
}

func (p *pass) locatedKeys() map[store.Key]bool {
	keys := make(map[store.Key]bool, len(p.tasks))
	for _, t := range p.tasks {
		keys[t.key] = true
	}
	return keys
}

// recordedKeys locates the nodes that may have a record. One that cannot be located has none.
func recordedKeys(ctx context.Context, nodes []Node, snapshot *store.Snapshot) map[store.Key]bool {
	names := map[string]bool{}
	for key := range snapshot.Records {
		names[key.Name] = true
	}
	found := make([]store.Key, len(nodes))
	make(schedule.Graph, len(nodes)).Walk(lookers, func(i int) {
		if n := nodes[i]; n.Locate != nil && names[n.Name] {
			found[i], _ = n.Locate(ctx)
		}
	})
	keys := map[store.Key]bool{}
	for _, key := range found {
		keys[key] = true
	}
	return keys
}

// otherConfig names the config that the record belongs to, unless that is the pass's own.
func (p *pass) otherConfig(rec *store.Record) string {
	id, owner := p.identity, rec.Owner
	switch {
	case id.Is == store.Owner{}, rec.Standalone, p.declared[rec.Key]:
		return ""
	case owner == store.Owner{}:
		if id.Alone {
			return ""
		}
		return "no config yet, and several share this state; the first to apply it becomes its owner"
	case owner == id.Is, owner == id.Was:
		return ""
	case owner.Dir == id.Is.Dir && owner.Host == id.Is.Host:
		return "the config " + owner.Name
	case owner.InRepo == "" && !path.IsAbs(owner.Dir):
		return "the config " + path.Join(owner.Dir, owner.Name) + ", as seen from the state"
	}
	return "the config " + path.Join(cmp.Or(owner.InRepo, owner.Dir), owner.Name)
}

// claimsOn gathers who else may have a say in deleting a resource. It asks no more than it must.
func (p *pass) claimsOn(ctx context.Context, rec *store.Record, askAWS bool) (c verdict.Claims, err error) {
	c.KeyNamed, c.Config = p.namesKey(rec.Key), p.otherConfig(rec)
	if c.KeyNamed || c.Config != "" {
		return c, nil
	}
	if p.Scope.Elsewhere != nil && !p.declared[rec.Key] {
		if c.Aim, err = p.Scope.Elsewhere(ctx, rec, rec.Orphaned || p.mode != destroying && p.keepsKinOf(rec)); c.Aim != "" || err != nil {
			return c, err
		}
	}
	if witness, ok := p.Kinds[rec.Key.Kind].(Witness); ok && askAWS {
		c.Writer, err = witness.OtherWriter(ctx, rec)
	}
	return c, err
}

// keepsKinOf reports whether the nodes still have an instance that was made together with rec.
func (p *pass) keepsKinOf(rec *store.Record) bool {
	return slices.ContainsFunc(p.tasks, func(t *task) bool {
		return t.record.Version() != "" && addr.Block(t.record.Address) == addr.Block(rec.Address) && reflect.DeepEqual(t.record.Aim, rec.Aim)
	})
}

// namesKey is also true of all that is given to Destroy with no scope, since the caller has then chosen by key.
func (p *pass) namesKey(key store.Key) bool {
	if p.mode == destroying && p.Scope.Elsewhere == nil && p.Scope.Identify == nil {
		return true
	}
	return slices.Contains(p.Addresses, key.String())
}
