package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// keyArguments are those that a record's key is made from.
var keyArguments = []string{"name", "account", "region", "profile", "assume_role"}

// aim says what of the instance's key the config leaves to the command.
func (in *instance) aim(variables []store.Variable) *store.Aim {
	id := in.identity
	aim := &store.Aim{Account: id.Profile == "" && id.RoleARN == "", Region: id.Region == "", Variables: variables}
	if aim.Checked = aim.Account && id.account != ""; aim.Region {
		aim.Profile = id.Profile
	}
	return aim
}

// keyVariables lists the variables that the keys of a block's instances are made from.
func (m *module) keyVariables(b *block) (variables []store.Variable) {
	seen := map[string]bool{}
	var follow func(hcl.Expression)
	argument := func(name string) {
		if attr := m.attribute(b, name); attr != nil {
			follow(attr.Expr)
		}
	}
	follow = func(expr hcl.Expression) {
		for _, ref := range expr.Variables() {
			root, name := ref.RootName(), secondName(ref)
			if seen[root+"."+name] {
				continue
			}
			switch seen[root+"."+name] = true; {
			case root == "each":
				argument("for_each")
			case root == "local" && m.locals[name] != nil:
				follow(m.locals[name].expr)
			}
		}
	}
	for _, name := range keyArguments {
		argument(name)
	}
	for _, name := range slices.Sorted(maps.Keys(m.variables)) {
		if v, ok := m.valueOf(name); ok && seen["var."+name] {
			variables = append(variables, v)
		}
	}
	return variables
}

// valueOf leaves out a secret, and a variable that has no value.
func (m *module) valueOf(name string) (store.Variable, bool) {
	v := m.variables[name]
	if v == nil || v.sensitive || v.term == nil || v.term.failed() {
		return store.Variable{}, false
	}
	data, err := ctyjson.SimpleJSONValue{Value: v.term.value}.MarshalJSON()
	return store.Variable{Name: name, Hash: hashing.Bytes(data)[:16], Given: v.given != nil}, err == nil
}

// Partly returns as much of a config as deleting needs, whatever is wrong with it: where it is, and
// its variables. It returns nil if there is no config.
func Partly(opts Options) (Declaration, error) {
	if cfg, err := Load(opts); err == nil {
		return cfg, nil
	}
	m, err := parse(opts)
	if errors.Is(err, ErrNotFound) && opts.Path == "" {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	state, err := StatePath(opts)
	m.assign(opts)
	for name := range m.variables {
		m.variable(name)
	}
	return &Config{Dir: m.dir, State: state, module: m, home: findHome(opts, m.dir, state)}, err
}

// scopeOf keeps a pass to what its config owns, and to where its command is aimed.
func scopeOf(declared Declaration, pool *awsclient.Pool) reconcile.Scope {
	t := target{pool: pool, module: newModule("")}
	var scope reconcile.Scope
	if c, ok := declared.(*Config); ok {
		t.module, t.instances, scope.Identify = c.module, c.instances, c.home.identify
	}
	scope.Elsewhere = t.elsewhere
	return scope
}

// target is where a command is aimed.
type target struct {
	pool      *awsclient.Pool
	module    *module
	instances []*instance
}

// elsewhere implements [reconcile.Scope.Elsewhere].
func (t target) elsewhere(ctx context.Context, rec *store.Record) (string, error) {
	aim, successor := t.aimOf(rec)
	if name := t.otherVariable(aim, successor != nil || !t.hasBlock(rec.Address)); name != "" {
		return "its name or place came from var." + name + ", which has another value in this command", nil
	}
	if aim.Region {
		cfg, err := t.pool.Config(ctx, awsclient.Identity{Profile: aim.Profile})
		switch {
		case err != nil:
			return "", err
		case cfg.Region == "":
			return fmt.Sprintf("it is in %s, and this command has no region; add --region %[1]s", rec.Key.Region), nil
		case cfg.Region != rec.Key.Region:
			return fmt.Sprintf("it is in %s, and this command is aimed at %s", rec.Key.Region, cfg.Region), nil
		}
	}
	if !aim.Account {
		return "", nil
	}
	session, err := t.pool.Session(ctx, awsclient.Identity{Region: rec.Key.Region})
	if err != nil || session.Account == rec.Key.Account {
		return "", err
	}
	return fmt.Sprintf("it is in account %s, and this command is aimed at %s", rec.Key.Account, session.Account), nil
}

// aimOf returns what of the record's key a command must match, and the instance that has its address now.
// A record that does not say is taken to have had it all from the command, unless the config spells out a move.
func (t target) aimOf(rec *store.Record) (aim store.Aim, successor *instance) {
	if aim = (store.Aim{Account: true, Region: true}); rec.Aim != nil {
		aim = *rec.Aim
	}
	i := slices.IndexFunc(t.instances, func(in *instance) bool { return in.address == rec.Address })
	if i < 0 || rec.Standalone {
		return aim, nil
	}
	now := t.instances[i].aim(nil)
	if rec.Aim == nil {
		aim = *now
	}
	aim.Account = aim.Account && (!aim.Checked || now.Account && !now.Checked)
	return aim, t.instances[i]
}

func (t target) hasBlock(address string) bool {
	return slices.ContainsFunc(t.module.blocks, func(b *block) bool { return b.name == addr.Block(address) }) && t.module.files.sealed
}

// otherVariable names one that the record's key was made from, and to which this command or that one gave another value.
// It does not matter for an instance that has only dropped out of its block.
func (t target) otherVariable(aim store.Aim, matters bool) string {
	for _, was := range aim.Variables {
		if now, ok := t.module.valueOf(was.Name); matters && ok && now.Hash != was.Hash && (now.Given || was.Given) {
			return was.Name
		}
	}
	return ""
}
