package config

import (
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/store"
)

var (
	placeArguments = []string{"account", "region", "profile", "assume_role"}
	// keyArguments are those that a record's key is made from.
	keyArguments = append([]string{"name"}, placeArguments...)
)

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
	direct, listed := m.usedBy(b, keyArguments...), map[string]bool{}
	if place := m.usedBy(b, placeArguments...); place["each.key"] || place["each.value"] {
		listed = m.usedBy(b, "for_each")
	}
	for _, name := range slices.Sorted(maps.Keys(m.variables)) {
		if v, ok := m.valueOf(name); ok && (direct["var."+name] || listed["var."+name]) {
			v.Listed = !direct["var."+name]
			variables = append(variables, v)
		}
	}
	return variables
}

// usedBy returns what the arguments refer to, through locals too, each as ROOT.NAME.
func (m *module) usedBy(b *block, arguments ...string) map[string]bool {
	used := map[string]bool{}
	var follow func(hcl.Expression)
	follow = func(expr hcl.Expression) {
		for _, ref := range expr.Variables() {
			root, name := ref.RootName(), secondName(ref)
			if !used[root+"."+name] {
				if used[root+"."+name] = true; root == "local" && m.locals[name] != nil {
					follow(m.locals[name].expr)
				}
			}
		}
	}
	for _, name := range arguments {
		if attr := m.attribute(b, name); attr != nil {
			follow(attr.Expr)
		}
	}
	return used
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
