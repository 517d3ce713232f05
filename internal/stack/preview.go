package stack

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

const unknown = "unknown"

// tree is the resource types of a template and all that it pulls in.
type tree struct {
	Types []string `json:"types,omitempty"`
	// Known is false if there may be others.
	Known bool `json:"known,omitempty"`
	// Fingerprint is that of the deployed template that it describes.
	Fingerprint string `json:"fingerprint,omitempty"`
}

func everyRule() []reconcile.Rule {
	return []reconcile.Rule{reconcile.HoldStateful, reconcile.HoldDestructive, reconcile.HoldIAM}
}

// rules lists those that the action on any part of the tree may fall under.
func (t tree) rules(action string) []reconcile.Rule {
	if !t.Known {
		// These two types are under every rule that the action can be.
		t.Types = []string{"AWS::S3::Bucket", "AWS::IAM::Role"}
	}
	return slices.DeleteFunc(everyRule(), func(rule reconcile.Rule) bool {
		return !slices.ContainsFunc(t.Types, func(kind string) bool { return slices.Contains(resource.RulesFor(action, kind), rule) })
	})
}

func union(a, b []reconcile.Rule) []reconcile.Rule {
	return slices.DeleteFunc(everyRule(), func(r reconcile.Rule) bool { return !slices.Contains(a, r) && !slices.Contains(b, r) })
}

func (o *observer) newTree() (t tree) {
	t.Types, t.Known = o.bundle.Types()
	return t
}

// deployedTree is not known once someone else has operated on the stack,
// since even a parameter can bring in a nested stack.
func (o *observer) deployedTree() tree {
	st, rec, t := o.state, o.view.Record, o.state.Tree
	ours := st.Seen == st.Left || rec.Failure != nil
	t.Known = t.Known && ours && t.Fingerprint == st.Deployed.Fingerprint && len(o.obs.Outside) == 0 && rec.Doubt == ""
	return t
}

// preview implements [reconcile.Observation.Preview].
func (o *observer) preview(ctx context.Context, rules []reconcile.Rule) ([]reconcile.Effect, error) {
	was, next := o.deployedTree(), o.newTree()
	atStake := union(was.rules("remove"), next.rules("remove"))
	switch {
	case o.stack == nil && rules != nil:
		return next.additions(), nil
	case rules != nil && !slices.ContainsFunc(rules, func(r reconcile.Rule) bool { return slices.Contains(atStake, r) }):
		return nil, nil
	case o.stuck:
		return o.judgeByTypes(ctx, was, next)
	}
	staged, err := o.bundle.Stage(ctx)
	if errors.Is(err, trigger.ErrMoved) {
		return nil, reconcile.ErrLookAgain
	} else if err != nil {
		return nil, err
	}
	var changes []cfn.Change
	err = resource.Within(ctx, o.Timeouts.Update, func(ctx context.Context) (err error) {
		changes, err = o.client.Preview(ctx, o.Name, o.call(staged))
		return err
	})
	if _, lasting := errors.AsType[*cfn.PreviewError](err); lasting {
		return []reconcile.Effect{{Action: unknown, Detail: "the preview failed: " + err.Error(), Rules: everyRule(), Failed: true}}, nil
	} else if err != nil {
		return nil, err
	}
	return o.effects(ctx, changes)
}

// judgeByTypes is for a stack that cannot take a change set.
func (o *observer) judgeByTypes(ctx context.Context, was, next tree) ([]reconcile.Effect, error) {
	failed := false
	if !was.Known {
		types, err := o.client.ResourceTypes(ctx, o.stack.ID)
		if _, lasting := errors.AsType[*cfn.PreviewError](err); err != nil && !lasting {
			return nil, err
		}
		was, failed = tree{Types: types, Known: err == nil}, err != nil
	}
	return []reconcile.Effect{{
		Action: unknown, Rules: union(was.rules("remove"), next.rules("add")), Failed: failed,
		Detail: "a stack in " + string(o.stack.Status) + " cannot be previewed",
	}}, nil
}

// additions is what a create does, as far as the templates say.
func (t tree) additions() []reconcile.Effect {
	var effects []reconcile.Effect
	for _, kind := range t.Types {
		effects = append(effects, reconcile.Effect{Action: "add", Type: kind, Rules: resource.RulesFor("add", kind)})
	}
	if !t.Known {
		effects = append(effects, reconcile.Effect{Action: unknown, Detail: "a macro or an untracked template may add more", Rules: t.rules("add")})
	}
	return effects
}

func (o *observer) effects(ctx context.Context, changes []cfn.Change) ([]reconcile.Effect, error) {
	var effects []reconcile.Effect
	for _, c := range changes {
		e := reconcile.Effect{Action: c.Action, Resource: c.Path, Type: c.Type, Detail: c.Detail, Rules: resource.RulesFor(c.Action, c.Type)}
		if c.Type == cfn.NestedStack || c.Type == "AWS::Serverless::Application" {
			if err := o.lookInside(ctx, c, &e); err != nil {
				return nil, err
			}
		}
		effects = append(effects, e)
	}
	return effects, nil
}

// lookInside judges a nested stack by what it has, where the change set does not list that.
func (o *observer) lookInside(ctx context.Context, c cfn.Change, e *reconcile.Effect) error {
	goes := c.Action == "remove" || c.Action == "replace"
	if !c.Opened && c.Action != "remove" {
		e.Rules = union(e.Rules, o.newTree().rules("add"))
	}
	if !goes && (c.Opened || c.Action == "add") {
		return nil
	}
	types, err := o.client.ResourceTypes(ctx, c.PhysicalID)
	if _, lasting := errors.AsType[*cfn.PreviewError](err); err != nil && !lasting {
		return err
	}
	e.Rules = union(e.Rules, tree{Types: types, Known: err == nil}.rules("remove"))
	guarded := slices.DeleteFunc(types, func(kind string) bool { return len(resource.RulesFor("remove", kind)) == 1 })
	details := []string{e.Detail}
	if !goes {
		details = append(details, "its changes are not listed")
	}
	if e.Failed = err != nil; e.Failed {
		details = append(details, "its resources cannot be read: "+err.Error())
	} else if len(guarded) > 0 {
		details = append(details, "it has "+strings.Join(guarded, ", "))
	}
	e.Detail = strings.TrimPrefix(strings.Join(details, "; "), "; ")
	return nil
}
