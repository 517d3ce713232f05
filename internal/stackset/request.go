package stackset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

// AWS uses these roles if none is named.
const (
	defaultAdminRole     = "AWSCloudFormationStackSetAdministrationRole"
	defaultExecutionRole = "AWSCloudFormationStackSetExecutionRole"
)

// request is all that Run needs. It is stored again after each step.
type request struct {
	Timeout time.Duration `json:"timeout,omitempty"`
	// SetID is empty until the set has been created.
	SetID string `json:"set_id,omitempty"`
	// After is the set's newest operation when the request was judged.
	After string `json:"after,omitempty"`
	Steps []step `json:"steps"`
	// Done counts the steps that have succeeded.
	Done int `json:"done,omitempty"`
	// State is the record's as the steps so far have left it.
	State state `json:"state"`
	// Next is what changes in State once the set has taken its definition.
	Next     *defined          `json:"next,omitempty"`
	Unpinned []bundle.Unpinned `json:"unpinned,omitempty"`
}

type defined struct {
	Managed  managed           `json:"managed"`
	Deployed resource.Deployed `json:"deployed"`
	Content  bundle.Memory     `json:"content"`
}

type step struct {
	cfn.SetCall
	// Covers marks an add whose results show which accounts are under the listed units.
	Covers bool `json:"covers,omitempty"`
	// Spares marks a removal that must leave those accounts alone.
	Spares bool `json:"spares,omitempty"`
}

func (r *request) add(like step, targets ...cfn.Targets) {
	for _, t := range targets {
		like.Targets, like.Preferences = t, r.State.Access.Preferences
		r.Steps = append(r.Steps, like)
	}
}

func stepOf(verb cfn.Verb) step { return step{SetCall: cfn.SetCall{Verb: verb}} }

func (o *observer) prepare(ctx context.Context, change reconcile.Change) (json.RawMessage, error) {
	r, c := request{Timeout: o.Timeouts.Create, SetID: o.set.ID, State: o.state}, o.census
	if o.obs.Exists {
		r.Timeout = o.Timeouts.Update
	}
	if !o.view.Prune {
		c.surplus, c.unlisted = nil, nil
	}
	if len(o.operations) > 0 {
		r.After = o.operations[0].ID
	}
	// An instance that is failing would fail the update too, and so never be removed.
	failing, sound := o.splitSurplus(c.surplus)
	r.add(stepOf(cfn.Remove), wholly(failing)...)
	unlistedFirst := slices.ContainsFunc(c.unlisted, cfn.Instance.Outdated) && !o.holdsDiscarded()
	if unlistedFirst {
		o.removeUnlisted(&r)
	}
	if change.AdjustOnly && !o.autoChanged() {
		r.add(stepOf(cfn.Retry), exactly(c.outdated)...)
	} else if err := o.define(ctx, &r); errors.Is(err, trigger.ErrMoved) {
		return nil, reconcile.ErrLookAgain
	} else if err != nil {
		return nil, err
	}
	if len(c.unlisted) == 0 {
		r.add(stepOf(cfn.Add), additions(c.missing, o.ServiceManaged)...)
	} else if !unlistedFirst {
		o.removeUnlisted(&r)
	}
	r.add(stepOf(cfn.Remove), wholly(sound)...)
	if len(r.Steps) == 0 && len(c.inoperable) > 0 {
		return nil, errors.New(inoperableAdvice(c.inoperable, o.Name, o.state.Access, o.Session.Region))
	}
	return json.Marshal(stored{r, resource.Overrun{CancelOnTimeout: o.CancelOnTimeout && o.obs.Exists}})
}

// holdsDiscarded reports whether the set has kept a failed definition that the config has left, which no new instance may get.
func (o *observer) holdsDiscarded() bool {
	rec := o.view.Record
	return rec.Doubt != "" && (rec.Failure == nil || rec.Failure.Revision.Digest != o.obs.Revision.Digest)
}

// splitSurplus counts a whole region as failing in a service-managed set, whose units leave a region whole.
func (o *observer) splitSurplus(surplus []cfn.Instance) (failing, sound []cfn.Instance) {
	bad := map[string]bool{}
	for _, i := range surplus {
		bad[i.Region] = bad[i.Region] || i.Outdated() && o.ServiceManaged
	}
	for _, i := range surplus {
		if i.Outdated() || bad[i.Region] {
			failing = append(failing, i)
		} else {
			sound = append(sound, i)
		}
	}
	return failing, sound
}

// removeUnlisted deploys first: one unit may lie within another, and only
// an operation on the listed ones says which accounts they hold.
func (o *observer) removeUnlisted(r *request) {
	r.State.Cover = cover{Units: o.Targets.Units}
	r.add(step{SetCall: cfn.SetCall{Verb: cfn.Add}, Covers: true}, additions(bare(o.Targets, nil), true)...)
	r.add(step{SetCall: cfn.SetCall{Verb: cfn.Remove}, Spares: true}, exactly(o.census.unlisted)...)
}

// define adds the step that creates or updates the set.
func (o *observer) define(ctx context.Context, r *request) error {
	staged, err := o.bundle.Stage(ctx)
	if err != nil {
		return err
	}
	r.Unpinned, r.Next = staged.Unpinned, &defined{o.managed(), resource.DeployedFrom(o.bundle.Summary), staged.Memory}
	r.Next.Deployed.Fingerprint = staged.Fingerprint
	s := stepOf(cfn.Create)
	if o.obs.Exists {
		s.Verb = cfn.Update
	}
	s.Definition = &cfn.Definition{ServiceManaged: o.ServiceManaged, RoleTemplate: o.RoleTemplate.Value, Auto: o.auto(), Inputs: cfn.Inputs{
		Body: staged.Body, URL: staged.URL, Parameters: o.Sent(o.merged), Keep: o.merged.Previous,
		Capabilities: o.Capabilities, Tags: o.MergeTags(o.set.Tags, o.state.Managed.Tags),
	}}
	s.Definition.AdminRole, s.Definition.ExecutionRole = o.roles()
	r.add(s, cfn.Targets{})
	return nil
}

// roles resends what others chose, as AWS demands. One that the config has dropped goes back to the default.
func (o *observer) roles() (admin, execution string) {
	if !o.ServiceManaged {
		admin, execution = o.set.AdminRole, o.set.ExecutionRole
		if o.state.Managed.AdminRole {
			admin = fmt.Sprintf("arn:%s:iam::%s:role/%s", o.Session.Partition, o.Session.Account, defaultAdminRole)
		}
		if o.state.Managed.ExecutionRole {
			execution = defaultExecutionRole
		}
	}
	return cmp.Or(o.AdminRole.Value, admin), cmp.Or(o.ExecutionRole.Value, execution)
}

// auto is nil if auto-deployment is to stay as it is.
func (o *observer) auto() *cfn.AutoDeployment {
	switch {
	case o.ServiceManaged && !o.obs.Exists:
		return &cfn.AutoDeployment{Enabled: o.AutoDeployment == nil || *o.AutoDeployment}
	case o.autoChanged():
		return &cfn.AutoDeployment{Enabled: *o.AutoDeployment, Retain: o.set.Auto.Retain}
	}
	return nil
}

func (o *observer) managed() managed {
	return managed{
		Parameters: slices.Sorted(maps.Keys(o.Parameters)), Tags: slices.Sorted(maps.Keys(o.Tags)),
		AdminRole: o.AdminRole.Value != "", ExecutionRole: o.ExecutionRole.Value != "",
	}
}
