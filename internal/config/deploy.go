package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/restack/restack/internal/paramfile"
	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

// Deploy is one stack, given on the command line. It is stored as the record's Recipe.
type Deploy struct {
	Name     string `json:"name"`
	Template string `json:"template"`
	// These three are K=V. The last of a key wins.
	Parameters     []string `json:"parameters,omitempty"`
	Tags           []string `json:"tags,omitempty"`
	Triggers       []string `json:"triggers,omitempty"`
	ParametersFile string   `json:"parameters_file,omitempty"`
	// Capabilities may also be joined by commas or spaces.
	Capabilities   []string `json:"capabilities,omitempty"`
	ArtifactBucket string   `json:"artifact_bucket,omitempty"`
	RoleARN        string   `json:"role_arn,omitempty"`
	AssumeRole     string   `json:"assume_role,omitempty"`
	// Hold is nil for the default. "none", or an empty list, holds nothing.
	Hold []string `json:"hold"`
	// Dir is where paths start. It is the working directory if it is empty.
	Dir string `json:"dir,omitempty"`
	// State is where the state is, so that no zip holds it.
	State string `json:"-"`
}

// Node returns the stack as the equal block would, but Standalone, and with
// paths that start at the working directory.
func (d Deploy) Node(env Env) (reconcile.Node, error) {
	in, err := d.instance()
	if err != nil {
		return reconcile.Node{}, err
	}
	n := in.node(env)
	d.Dir, n.Standalone = in.module.dir, true
	n.Recipe, err = json.Marshal(d)
	return n, err
}

func (d Deploy) instance() (*instance, error) {
	dir, err := filepath.Abs(d.Dir)
	if err != nil {
		return nil, fmt.Errorf("find the working directory: %w", err)
	}
	state, err := givenState(cmp.Or(d.State, defaultState))
	if err != nil {
		return nil, err
	}
	m := newModule(dir)
	// What is zipped must not depend on where the command is run.
	m.ignoreFrom, m.private = string(filepath.Separator), []string{absolute(dir, defaultPath)}
	if l, err := trigger.Parse(d.Template, dir); err == nil && l.Scheme == trigger.File {
		m.private = append(m.private, absolute(filepath.Dir(l.Path), defaultPath))
		m.keepVarFilesOut(filepath.Dir(l.Path))
	}
	m.keepOut(state)
	in := &instance{module: m, block: &block{kind: kindNamed(stack.KindName)}, address: stack.KindName + "." + d.Name, name: d.Name}
	set := func(name, flag string, t *term) {
		in.arguments = append(in.arguments, value{term: t, name: name, at: hcl.Range{Filename: flag}})
		m.add(t.problems...)
	}
	set("template", "", stringTerm(d.Template))
	set("parameters", "--parameter", pairs("--parameter", d.Parameters))
	set("tags", "--tag", pairs("--tag", d.Tags))
	set("triggers", "--trigger", pairs("--trigger", d.Triggers))
	set("capabilities", "--capabilities", words(d.Capabilities))
	set("parameters_file", "--parameters-file", stringTerm(d.ParametersFile))
	set("artifact_bucket", "--artifact-bucket", stringTerm(d.ArtifactBucket))
	set("role_arn", "--role-arn", stringTerm(d.RoleARN))
	set("hold", "--hold", words(d.holds()))
	set("assume_role", "--assume-role", stringTerm(d.AssumeRole))

	all := []*instance{in}
	m.identify(all)
	m.add(check(all, false)...)
	m.add(check(all, true)...)
	return in, m.report(m.problems)
}

// holds lists the rules, one by one.
func (d Deploy) holds() []string {
	if d.Hold == nil {
		return []string{string(reconcile.HoldStateful)}
	}
	return split(slices.DeleteFunc(slices.Clone(d.Hold), func(rule string) bool { return rule == "none" || rule == "[]" }))
}

func split(given []string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(given, " "), ",", " "))
}

func pairs(flag string, given []string) *term {
	values, err := paramfile.Pairs(given)
	if err != nil {
		return failure(problemFrom(hcl.Range{Filename: flag}, err))
	}
	entries := make(map[string]*term, len(values))
	for key, value := range values {
		entries[cty.NormalizeString(key)] = stringTerm(value)
	}
	return mapTerm(entries)
}

func words(given []string) *term {
	var items []*term
	for _, word := range split(given) {
		items = append(items, stringTerm(word))
	}
	return listTerm(items)
}
