package config

import (
	"context"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// Declaration is what a pass works on: a [*Config], a [Deploy], or a [*Rollback].
type Declaration interface {
	declare(Env) (nodes []reconcile.Node, digest string)
}

// Wire returns pass with its Nodes, Kinds and Config set, and nothing read yet.
// A pass that works only on records, as destroy does, has a nil declaration.
func Wire(pass reconcile.Pass, declared Declaration, pool *awsclient.Pool, sources trigger.Options) reconcile.Pass {
	env := NewEnv(pool, sources)
	pass.Nodes, pass.Kinds, pass.Config = nil, env.Kinds(), ""
	pass.Scope = scopeOf(declared, pool)
	if declared != nil {
		pass.Nodes, pass.Config = declared.declare(env)
	}
	return pass
}

func (c *Config) declare(env Env) ([]reconcile.Node, string) { return c.Nodes(env), c.Digest }

// declare makes an error the node's own: a parameter file may have changed since the arguments were checked.
func (d Deploy) declare(env Env) ([]reconcile.Node, string) {
	node, err := d.Node(env)
	if err != nil {
		node = reconcile.Node{Address: "stack." + d.Name, Standalone: true, Locate: func(context.Context) (store.Key, error) { return store.Key{}, err }}
	}
	return []reconcile.Node{node}, ""
}
