package config

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Rollback declares the nodes of a rollback, which are made from records. As far as the config can
// be used, it tells what is being left, who uses the outputs, and today's settings. Nothing needs it.
type Rollback struct {
	// ArtifactBucket, if set, wins over the config's and the record's.
	ArtifactBucket string
	// Profile, if set, is tried where the record's own cannot be used.
	Profile string
	// State is as in Deploy.
	State string

	config   *Config
	subjects []subject
}

// Addresses lists the nodes that go back.
func (r *Rollback) Addresses() []string {
	addresses := make([]string, len(r.subjects))
	for i, s := range r.subjects {
		addresses[i] = s.address()
	}
	return addresses
}

// Records lists those that go back.
func (r *Rollback) Records() (records []*store.Record) {
	for _, s := range r.subjects {
		records = append(records, s.Record)
	}
	return records
}

func (s subject) address() string {
	if s.declared != nil {
		return s.declared.address
	}
	return s.Address
}

func (r *Rollback) declare(env Env) ([]reconcile.Node, string) {
	var nodes []reconcile.Node
	if r.config != nil {
		nodes = r.config.Nodes(env)
	}
	places := make(map[string]int, len(nodes))
	for i, n := range nodes {
		if places[n.Address] = i; n.Read != nil {
			nodes[i].Read = optional(n.Read)
		}
	}
	before := map[store.Key]string{}
	for _, s := range r.subjects {
		n := r.node(env, s, before)
		if i, ok := places[n.Address]; ok {
			nodes[i] = n
		} else {
			nodes = append(nodes, n)
		}
		if s.declared == nil {
			before[s.Key] = n.Address
		}
	}
	return nodes, ""
}

// node is given the addresses of the nodes that were made before it from records alone.
func (r *Rollback) node(env Env, s subject, before map[store.Key]string) (n reconcile.Node) {
	b := &back{Rollback: r, env: env, rec: s.Record, declared: s.declared}
	if s.declared != nil {
		n = s.declared.node(env)
	} else {
		kept := recipeOf(s.Record)
		n = reconcile.Node{Address: s.Address, Name: s.Key.Name, Hold: kept.Hold, MaxFailures: kept.MaxFailures}
		for _, key := range s.DependsOn {
			if address, ok := before[key]; ok {
				n.DependsOn = append(n.DependsOn, address)
			}
		}
	}
	if deploy, ok := deployOf(s.Record); ok {
		deploy.State = r.State
		if in, err := deploy.instance(); err == nil { // its parameter file may have gone
			b.declared = in
		}
	}
	// So it leaves the record's labels as they are, whether a config or deploy has put them there.
	n.Standalone, n.Recipe = true, slices.Clone(s.Recipe)
	n.Locate = func(context.Context) (store.Key, error) { return s.Key, nil }
	n.Resolve = func(_ context.Context, up reconcile.Upstream) (reconcile.Spec, error) { return backSpec{b, up}, nil }
	return n
}

type readSource = func(context.Context, reconcile.Upstream, bool) (reconcile.Reading, error)

// optional makes a source that cannot be read unknown, and does not wait for it twice. It stages
// nothing, since an earlier revision names earlier copies.
func optional(read readSource) readSource {
	var failed atomic.Bool
	return func(ctx context.Context, up reconcile.Upstream, fresh bool) (reconcile.Reading, error) {
		if !failed.Load() {
			if reading, err := read(ctx, up, fresh); err == nil {
				reading.Stage = nil
				return reading, nil
			}
		}
		failed.Store(true)
		return reconcile.Reading{Offer: reconcile.Offer{Unknown: true}}, ctx.Err()
	}
}

var (
	errUndeclared = errors.New("no config that declares it can be read\nRun this with its config at hand, or name another revision with --to")
	errOtherKind  = errors.New("this kind of resource cannot be rolled back\nPut its earlier arguments back in the config")
)
