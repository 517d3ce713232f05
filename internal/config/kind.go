package config

import (
	"context"
	"slices"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/reconcile"
)

// A kind is a type of block that expands to nodes. To add one, write a file
// like stack.go and list it in kinds.
type kind struct {
	name string
	// resource says that an instance has a name and a record, and takes every default.
	resource  bool
	arguments []string
	// fields are offered from Values.Fields. Values.Outputs are offered under the name in outputs.
	fields  []string
	outputs string
	// check decodes an instance offline.
	check func(*decoder)
	// bind sets the node's Resolve or Read.
	bind func(*instance, Env, *reconcile.Node)
}

var kinds []*kind

// The kinds refer to code that refers to kinds, so a plain initialiser will not compile.
func init() { kinds = []*kind{stackKind(), stackSetKind(), customKind(), sourceKind()} }

var (
	metaArguments     = []string{"count", "for_each", "depends_on"}
	identityArguments = []string{"region", "profile", "assume_role"}
	// gateArguments belong to stacks and stack sets.
	gateArguments = []string{"window", "check"}
	// commonArguments belong to every resource.
	commonArguments = slices.Concat([]string{"name", "account", "max_failures", "hold"}, identityArguments, metaArguments)
)

// An argument is one line of a kind's table. set is called only with a value that is not null.
type argument[S any] struct {
	name string
	set  func(*decoder, value, *S)
}

func argumentNames[S any](table []argument[S]) []string {
	names := make([]string, len(table))
	for i, a := range table {
		names[i] = a.name
	}
	return names
}

func decodeInto[S any](d *decoder, table []argument[S], spec *S) {
	for _, a := range table {
		if v := d.argument(a.name); !v.isNull() && !v.failed() {
			a.set(d, v, spec)
		}
	}
}

// resolving returns the bind of a kind of resource.
func resolving[S any](decode func(*decoder) S, bind func(Env, S, *awsclient.Session) reconcile.Spec) func(*instance, Env, *reconcile.Node) {
	return func(in *instance, env Env, n *reconcile.Node) {
		n.Resolve = func(ctx context.Context, up reconcile.Upstream) (reconcile.Spec, error) {
			d := in.decoder(up)
			spec := decode(d)
			if err := d.err(); err != nil {
				return nil, err
			}
			session, err := in.session(ctx, env)
			if err != nil {
				return nil, err
			}
			return bind(env, spec, session), nil
		}
	}
}

func kindNamed(name string) *kind {
	for _, k := range kinds {
		if k.name == name {
			return k
		}
	}
	return nil
}

func kindNames() []string {
	names := make([]string, len(kinds))
	for i, k := range kinds {
		names[i] = k.name
	}
	return names
}

func resourceArguments() []string {
	var names []string
	for _, k := range kinds {
		if k.resource {
			names = append(names, k.arguments...)
		}
	}
	return sortedSet(names)
}
