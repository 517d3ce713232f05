package proof

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const hashField = "sha256"

// nodes is the config as p has loaded it.
func (p *process) nodes() []reconcile.Node {
	nodes := make([]reconcile.Node, 0, len(p.resources)+1)
	if slices.ContainsFunc(p.resources, func(r *resource) bool { return r.viaSource }) {
		nodes = append(nodes, reconcile.Node{Address: sourceAddress, Locations: []string{app.url()}, Read: p.readSource})
	}
	for _, r := range p.resources {
		nodes = append(nodes, p.node(r))
	}
	return nodes
}

func (p *process) node(r *resource) reconcile.Node {
	n := reconcile.Node{
		Address: r.address, Name: r.key.Name, Hold: r.hold, MaxFailures: r.maxFailures,
		Locate:  func(context.Context) (store.Key, error) { return r.key, nil },
		Resolve: func(_ context.Context, up reconcile.Upstream) (reconcile.Spec, error) { return p.resolve(r, up), nil },
	}
	p.addGates(r, &n)
	for _, parent := range r.parents {
		n.DependsOn = append(n.DependsOn, parent.address)
	}
	if r.usesOutput {
		n.References = map[string][]string{outputInput: {r.parents[0].address + ".outputs." + outputInput}}
	}
	if r.viaSource {
		n.DependsOn = append(n.DependsOn, sourceAddress)
	}
	for loc := range locations {
		if r.reads(loc) {
			n.Locations = append(n.Locations, loc.url())
		}
	}
	return n
}

// reads reports whether r follows loc without a source.
func (r *resource) reads(loc location) bool { return r.follows[loc] && (loc != app || !r.viaSource) }

// read answers from earlier in the pass whenever it is allowed to.
func (p *process) read(loc location, fresh bool) content {
	if fresh || p.cached[loc] == 0 {
		p.cached[loc] = p.origin.current(loc)
	}
	return p.cached[loc]
}

func (p *process) readSource(_ context.Context, _ reconcile.Upstream, fresh bool) (reading reconcile.Reading, err error) {
	name := sourceAddress
	if fresh {
		name += " afresh"
	}
	err = p.call(verbObserve, name, func() error {
		c := p.read(app, fresh)
		reading.Contents = []store.Content{app.describe(c)}
		reading.Values.Fields = map[string]store.Value{hashField: store.StringValue(c.hash(), false)}
		return nil
	})
	return reading, err
}

// spec is a resource's desired state, with what its dependencies have supplied.
type spec struct {
	p              *process
	r              *resource
	source, output reconcile.Text
}

func (p *process) resolve(r *resource, up reconcile.Upstream) spec {
	s := spec{p: p, r: r}
	if r.viaSource {
		offer := up[sourceAddress]
		s.source = reconcile.Text{Value: offer.Values.Fields[hashField].Text(), Unknown: offer.Unknown}
	}
	if r.usesOutput {
		offer := up[r.parents[0].address]
		value, known := offer.Values.Outputs[outputInput]
		s.output = reconcile.Text{Value: value.Text(), Unknown: offer.Unknown || !known}
	}
	return s
}

func (s spec) Observe(_ context.Context, view reconcile.View) (obs *reconcile.Observation, err error) {
	err = s.p.call(verbObserve, s.r.address, func() error {
		obs = s.observe(view)
		return nil
	})
	return obs, err
}

func (s spec) observe(view reconcile.View) *reconcile.Observation {
	r := s.r
	obs := &reconcile.Observation{Exists: r.exists(), Live: r.live(), Stamp: strconv.Itoa(len(r.operations)), Replayed: view.Replay != nil}
	if obs.Replayed {
		obs.Revision = store.Revision{Inputs: slices.Clone(view.Replay.Inputs), Contents: slices.Clone(view.Replay.Contents)}
	} else {
		obs.Revision, obs.Partial = s.revision(view), s.source.Unknown || s.output.Unknown
	}
	req := request{
		resource: r, author: s.p, revision: parseRevision(&obs.Revision), from: r.runs, stamp: len(r.operations),
		observed: s.p.tick, forced: view.Force,
		replay: obs.Replayed && view.Replay.Digest != "", keepsContent: obs.Replayed && view.Replay.Digest == "",
	}
	obs.Prepare = func(context.Context, reconcile.Change) (json.RawMessage, error) { return s.p.prepare(req) }
	if !r.noPreview {
		obs.Preview = func(context.Context, []reconcile.Rule) ([]reconcile.Effect, error) { return s.p.preview(req) }
	}
	s.compare(obs, view.Record)
	return obs
}

func (s spec) revision(view reconcile.View) (rev store.Revision) {
	for loc := range locations {
		if s.r.reads(loc) {
			c := s.p.read(loc, view.Fresh)
			rev.Inputs = append(rev.Inputs, store.Input{Name: loc.String(), Value: c.hash(), Label: loc.url()})
			rev.Contents = append(rev.Contents, loc.describe(c))
		}
	}
	if s.r.viaSource {
		rev.Inputs = append(rev.Inputs, view.Input(app.String(), s.source))
	}
	if s.r.usesOutput {
		rev.Inputs = append(rev.Inputs, view.Input(outputInput, s.output))
	}
	if s.p.setting != "" {
		rev.Inputs = append(rev.Inputs, store.Input{Name: settingInput, Value: s.p.setting})
	}
	return rev
}

// compare says what has happened to the stack that its record does not know of.
func (s spec) compare(obs *reconcile.Observation, rec *store.Record) {
	r, success := s.r, s.r.lastSuccess()
	differs := success != nil && (rec.Applied == nil || parseRevision(rec.Applied) != r.runs)
	switch {
	case abandoned(rec, r.last()):
		obs.Arrived = r.last().token
	case r.busy():
		obs.Wait = func(context.Context, func(reconcile.Event)) error { return s.p.await(r, nil) }
	case !differs, rec.Pending != nil && rec.Pending.Token == success.token:
	case abandoned(rec, success):
		obs.Arrived = success.token
	case rec.Applied == nil:
		obs.Token = success.token
	default:
		obs.Outside = []store.Reason{{Input: "someone else's update"}}
	}
}

func abandoned(rec *store.Record, op *operation) bool {
	return op != nil && slices.ContainsFunc(rec.Abandoned, func(o store.Operation) bool { return o.Token == op.token })
}

func (r *resource) live() (live store.Live) {
	if r.exists() {
		live.ID = r.key.Name
	}
	if r.exists() && r.hasOutput {
		live.Values.Outputs = map[string]store.Value{outputInput: store.StringValue(r.runs.contentText(), false)}
	}
	return live
}

func (p *process) preview(req request) ([]reconcile.Effect, error) {
	effect := reconcile.Effect{Action: "replace", Resource: "Data", Rules: []reconcile.Rule{reconcile.HoldStateful}}
	switch f := p.park(verbPreview, req.resource.address); {
	case f == denied:
		effect.Action, effect.Failed = "unknown", true
	case f != noFault:
		return nil, errFault
	case !p.replaces(req.from, req.revision):
		return nil, nil
	}
	return []reconcile.Effect{effect}, nil
}
