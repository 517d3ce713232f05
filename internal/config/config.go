// Package config turns HCL into the nodes of a pass. Start with Load.
//
// Files are parsed into a module (parse.go), whose blocks expand to instances
// (expand.go). Each argument is evaluated once, as far as it can be, into a
// term (term.go, eval.go). What is left of the terms gives the edges
// (graph.go), and is finished when a node is resolved (decode.go).
// kind.go lists the kinds of block.
package config

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/notify"
	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/internal/stackset"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// ErrNotFound is wrapped by Load and StatePath when there is no config.
var ErrNotFound = errors.New("no config")

const (
	defaultPath  = "restack.hcl"
	defaultState = ".restack/state.db"
)

// Options say where the config is, and give its variables their values.
type Options struct {
	// Path is a file, or a directory of *.hcl files. Empty means restack.hcl.
	Path string
	// Vars are K=V, and win over VarFiles, which win over Environ's RESTACK_VAR_K.
	Vars     []string
	VarFiles []string
	Environ  []string
	// State wins over the config's. A relative path starts at the working directory.
	State string
}

// Config is a loaded config. It is safe for concurrent use.
type Config struct {
	// Dir is where relative paths start. State is an absolute path or an s3:// URL.
	Dir, State string
	// Files lists, by absolute path, every file whose change calls for another Load.
	Files []string
	// Digest is a hash of the config's text and of its variables. Some are secret, so it must not be shown.
	Digest string
	// Notifications are in the order of declaration.
	Notifications []notify.Target

	module    *module
	home      home
	instances []*instance
}

// Env is what the nodes of one pass share.
type Env struct {
	Pool      *awsclient.Pool
	Reader    *trigger.Reader
	Stacks    *stack.Kind
	StackSets *stackset.Kind

	calendars *calendars
}

// Load reads and checks a config without using the network. Its error lists every problem found.
func Load(opts Options) (*Config, error) {
	m, err := parse(opts)
	if err != nil {
		return nil, err
	}
	if m.unparsed {
		return nil, m.report(m.problems)
	}
	m.checkSyntax()
	m.add(m.assign(opts)...)
	e := m.evaluator(nil)
	state := e.state()
	m.keepOut(state)
	if opts.State != "" {
		if state, err = givenState(opts.State); err != nil {
			return nil, err
		}
		m.keepOut(state)
	}
	instances := e.instances()
	targets := e.notifications()
	e.windows()
	if !e.exhausted() && m.link(instances) {
		m.identify(instances)
		m.add(check(instances, false)...)
	}
	if err := m.report(m.problems); err != nil {
		return nil, err
	}
	m.files.sealed = true
	return &Config{
		Dir: m.dir, State: state, Files: m.files.paths(), Digest: m.digest(), Notifications: targets,
		module: m, home: findHome(opts, m.dir, state), instances: instances,
	}, nil
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Nodes returns every instance, in the order of declaration. It does not use env itself.
func (c *Config) Nodes(env Env) []reconcile.Node {
	nodes := make([]reconcile.Node, len(c.instances))
	var variables []store.Variable
	for i, in := range c.instances {
		if i == 0 || in.block != c.instances[i-1].block {
			variables = c.module.keyVariables(in.block)
		}
		nodes[i] = in.node(env)
		nodes[i].Aim = in.aim(variables)
	}
	return nodes
}

// Validate checks what Load leaves for later, but needs no network: parameter and policy files.
func (c *Config) Validate() error {
	if len(c.instances) == 0 {
		return nil
	}
	return c.instances[0].module.report(check(c.instances, true))
}

// OfflineStack is a stack, or the stack that a stack set makes, as far as the config tells. It has no Session.
type OfflineStack struct {
	stack.Spec
	// Node is its index in Nodes.
	Node int
	// InSet says that it runs wherever its stack set has instances.
	InSet bool
	// Account and Region are empty unless the config gives them.
	Account, Region string
}

// Stacks returns the stacks and stack sets. What Validate would report is left out of them.
func (c *Config) Stacks() []OfflineStack {
	var stacks []OfflineStack
	for i, in := range c.instances {
		s := OfflineStack{Node: i, InSet: in.block.kind.name == stackset.KindName, Account: in.identity.knownAccount(), Region: in.identity.Region}
		switch {
		case s.InSet:
			s.Spec = decodeStack(in.decoder(nil), templateArguments)
		case in.block.kind.name == stack.KindName:
			s.Spec = decodeStack(in.decoder(nil), stackArguments)
		default:
			continue
		}
		stacks = append(stacks, s)
	}
	return stacks
}

// check decodes the instances with every output unknown.
func check(instances []*instance, readFiles bool) []problem {
	if len(instances) == 0 {
		return nil
	}
	var problems []problem
	e := instances[0].module.evaluator(nil) // shared, so that what instances share is finished once
	var parameterFiles []string
	for _, in := range instances {
		d := &decoder{instance: in, evaluator: e, readFiles: readFiles}
		e.steps = 0
		in.block.kind.check(d)
		if !readFiles {
			in.locations = d.locations // only while loading, when nothing shares the instance
			parameterFiles = append(parameterFiles, d.parameterFiles...)
		}
		if problems = addProblems(problems, d.masked()); len(problems) > maxProblems {
			break
		}
	}
	if m := instances[0].module; !readFiles {
		m.private = sortedSet(slices.Concat(m.private, parameterFiles))
	}
	return problems
}
