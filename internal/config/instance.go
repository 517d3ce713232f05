package config

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// An instance is one copy of a block.
type instance struct {
	module  *module
	block   *block
	address string
	name    string
	scope   *scope
	// because is what its count or its key used.
	because   *uses
	arguments []value
	identity  identity
	policy    policy

	dependsOn  []*instance
	references map[string][]string
	locations  []string
	// pinned says that something uses a source's bucket or key.
	pinned bool
}

// argument returns the argument as it was left by loading, or a null one.
func (in *instance) argument(name string) value {
	for _, v := range in.arguments {
		if v.name == name {
			return v
		}
	}
	return value{term: null, name: name, at: in.block.at}
}

func (in *instance) use(path string) *uses { return &uses{ref: &reference{in, path}} }

// offer returns what others see of the instance.
func (in *instance) offer() *term {
	k := in.block.kind
	entries := make(map[string]*term, len(k.fields)+2)
	for _, name := range k.fields {
		entries[name] = lateTerm(in.use(name), func(e *evaluator) *term { return in.field(e, name) })
	}
	if k.resource {
		entries["name"] = stringTerm(in.name).with(in.use("name"), nil)
	}
	if k.outputs != "" {
		entries[k.outputs] = lateTerm(in.use(k.outputs), in.outputs)
		entries[k.outputs].outputsOf = in
	}
	t := mapTerm(entries)
	t.label = in.address
	if k.name == sourceName {
		t.source = in
	}
	return t
}

func (in *instance) field(e *evaluator, name string) *term {
	offer, ok := e.up[in.address]
	v, has := offer.Values.Fields[name]
	t := unknown
	switch {
	case has && !offer.Unknown:
		t = offered(in.block.at, v)
	case name == "url" && !in.argument(name).pending:
		t = in.argument(name).term // so that a template is known offline
	case ok && !offer.Unknown:
		return failure(problemAt(in.block.at, fmt.Sprintf("%s has no %s", in.address, name), "It has not been deployed or read."))
	}
	if name == "url" {
		marked := *t
		marked.urlOf = in
		return &marked
	}
	return t
}

func (in *instance) outputs(e *evaluator) *term {
	offer, ok := e.up[in.address]
	if !ok || offer.Unknown {
		return unknown
	}
	entries := make(map[string]*term, len(offer.Values.Outputs))
	for name, v := range offer.Values.Outputs {
		entries[name] = offered(in.block.at, v)
	}
	return mapTerm(entries).labelled(in.address + "." + in.block.kind.outputs)
}

func (in *instance) output(at hcl.Range, name string) *term {
	path := in.block.kind.outputs + "." + name
	if !hclsyntax.ValidIdentifier(name) {
		path = fmt.Sprintf("%s[%q]", in.block.kind.outputs, name)
	}
	return lateTerm(in.use(path), func(e *evaluator) *term {
		offer, ok := e.up[in.address]
		if !ok || offer.Unknown && (offer.Declared == nil || slices.Contains(offer.Declared, name)) {
			return unknown
		}
		known := slices.Sorted(slices.Values(offer.Declared))
		if !offer.Unknown {
			if v, ok := offer.Values.Outputs[name]; ok {
				return offered(at, v)
			}
			known = sortedKeys(offer.Values.Outputs)
		}
		noun := strings.TrimSuffix(in.block.kind.outputs, "s")
		return failure(problemAt(at, fmt.Sprintf("%s has no %s %q", in.address, noun, name), choices(name, known)))
	})
}

func offered(at hcl.Range, v store.Value) *term {
	t := stringTerm(v.Text())
	if len(v.JSON) > 0 && v.JSON[0] != '"' {
		var parsed ctyjson.SimpleJSONValue
		if err := parsed.UnmarshalJSON(v.JSON); err != nil {
			return failure(problemAt(at, "a stored value is not valid JSON", ""))
		}
		t = computed(at, parsed.Value, nil, v.Secret)
	}
	if v.Secret {
		return t.with(nil, []string{v.Text()})
	}
	return t
}

func (in *instance) node(env Env) reconcile.Node {
	n := reconcile.Node{Address: in.address, Origin: origin(in.block.at), References: in.references, Locations: in.locations}
	for _, other := range in.dependsOn {
		n.DependsOn = append(n.DependsOn, other.address)
	}
	if in.block.kind.resource {
		n.Name, n.MaxFailures, n.Hold = in.name, in.policy.maxFailures, in.policy.hold
		n.Recipe, n.Check = in.recipe(), checkOf(in.policy.check)
		if in.policy.window != nil {
			n.Window = func(ctx context.Context, now time.Time, fresh bool) *reconcile.Closed {
				return in.closed(ctx, env, now, fresh)
			}
		}
		n.Locate = func(ctx context.Context) (store.Key, error) { return in.locate(ctx, env) }
	}
	in.block.kind.bind(in, env, &n)
	return n
}

func (in *instance) locate(ctx context.Context, env Env) (store.Key, error) {
	session, err := in.session(ctx, env)
	if err != nil {
		return store.Key{}, err
	}
	return store.Key{Kind: in.block.kind.name, Account: session.Account, Region: session.Region, Name: in.name}, nil
}
