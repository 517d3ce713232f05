package stackset

import (
	"context"
	"errors"
	"slices"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// rootName is the name of the set's own template among a revision's contents.
const rootName = "template"

// stamp names the set and its newest operation.
func (o *observer) stamp() string {
	if len(o.operations) == 0 {
		return o.set.ID
	}
	return o.set.ID + " " + o.operations[0].ID
}

// preview judges by the templates' difference, since a stack set has no change sets.
func (o *observer) preview(ctx context.Context, rules []reconcile.Rule) ([]reconcile.Effect, error) {
	if !o.obs.Exists && rules != nil && !slices.Contains(rules, reconcile.HoldIAM) {
		return nil, nil // a new set replaces and removes nothing
	}
	j := &judge{next: o.obs.Revision.Contents, load: o.load}
	err := o.judge(ctx, j)
	if errors.Is(err, trigger.ErrMoved) {
		return nil, reconcile.ErrLookAgain
	}
	if errors.Is(err, store.ErrNoBlob) {
		j.unknown("", "a template is not stored")
		return j.effects, nil
	}
	return j.effects, err
}

func (o *observer) judge(ctx context.Context, j *judge) (err error) {
	if o.bundle == nil {
		j.unknown("", "the template is known only after apply")
		return nil
	}
	// restack has judged each step that led to the set's template only if it made them all.
	if o.updatedByOthers() && slices.ContainsFunc(o.instances, cfn.Instance.Outdated) {
		j.unknown("", "someone else's update has not reached every instance, so what they run is not known")
	}
	if o.RoleTemplate != (reconcile.Text{}) && !o.wasSent(o.view.Input(roleTemplateInput, o.RoleTemplate)) {
		j.add("modify", roleTemplateInput, "AWS::IAM::Role", "")
	}
	root := level{name: rootName, given: o.given()}
	if root.next, err = j.load(ctx, find(j.next, rootName).SHA256); err != nil {
		return err
	}
	if o.runsApplied() {
		// The stored template is better than the set's, which has pins and has lost its non-ASCII characters.
		j.old = o.view.Record.Applied.Contents
		if root.old, err = j.load(ctx, find(j.old, rootName).SHA256); err != nil && !errors.Is(err, store.ErrNoBlob) {
			return err
		}
	}
	if o.obs.Exists && root.old == nil {
		if root.old = resource.ParseDeployed([]byte(o.set.Template)); root.old == nil {
			j.unknown("", "the deployed template cannot be read")
			return nil
		}
	}
	return j.stack(ctx, root)
}

// runsApplied reports whether the set's templates are those of the applied revision.
func (o *observer) runsApplied() bool {
	rec := o.view.Record
	return o.obs.Exists && rec.Applied != nil && rec.Doubt == "" && find(rec.Applied.Contents, rootName) != nil &&
		o.state.Baseline[rootName] == o.view.Hash(o.state.Deployed.Fingerprint)
}

// load parses a template of the new revision, or else a stored one, by its hash.
func (o *observer) load(ctx context.Context, sum string) (*template.Template, error) {
	body, err := o.bundle.Text(ctx, sum)
	if body == nil && err == nil {
		body, err = o.view.Blobs.Blob(ctx, sum)
	}
	if err != nil {
		return nil, err
	}
	return template.Parse(body)
}

// given says, of each parameter, whether its value will differ from the set's.
func (o *observer) given() map[string]bool {
	given := map[string]bool{}
	for _, p := range o.bundle.Summary.Parameters {
		live, isLive := o.set.Parameters[p.Name]
		value, isSet := o.Parameters[p.Name]
		kept, isKept := o.merged.Values[p.Name]
		switch {
		case isKept:
			given[p.Name] = kept != live
		case live == cfn.NoEchoValue && isSet:
			given[p.Name] = !o.wasSent(o.view.Input("parameters."+p.Name, value))
		case isSet:
			given[p.Name] = value.Unknown || !isLive || value.Value != live
		case isLive:
			given[p.Name] = p.Default == nil || *p.Default != live
		}
	}
	return given
}

// wasSent is how to tell that a value which cannot be read back is unchanged.
func (o *observer) wasSent(in store.Input) bool {
	rec := o.view.Record
	return rec.Applied != nil && rec.Doubt == "" &&
		slices.ContainsFunc(rec.Applied.Inputs, func(old store.Input) bool { return old.Name == in.Name && old.Value == in.Value })
}
