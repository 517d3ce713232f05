package stackset

import (
	"cmp"
	"context"
	"time"

	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/template"
)

// followContent reads all that the template pulls in with the parameters that it will really have.
func (o *observer) followContent(ctx context.Context) error {
	o.merged = o.Merge(o.bundle.Summary, o.view, o.set.Parameters, o.state.Deployed, o.state.Managed.Parameters)
	o.obs.Revision.Kept, o.obs.Notes = o.merged.Values, append(o.obs.Notes, o.merged.Notes()...)
	// An update also reaches the instances that have left the lists.
	spread := &bundle.Spread{Regions: resource.Union(o.Targets.Regions, each(o.instances, regionOf))}
	o.state.Content.Distrust(o.view.Record.Failure)
	if err := o.bundle.Follow(ctx, bundle.Use{Parameters: o.Values(o.merged), Memory: o.state.Content, Spread: spread}); err != nil {
		return err
	}
	o.bundle.Describe(&o.obs.Revision)
	stranded, err := o.stranded(ctx)
	o.obs.Obstacle = o.Obstacle(o.bundle, o.merged, stranded)
	return err
}

// stranded adopts the content of a set that runs this revision, and otherwise looks for changed code that no update can deploy.
func (o *observer) stranded(ctx context.Context) (obstacle, err error) {
	if !o.obs.Exists {
		return nil, nil
	}
	if runs, err := o.adoptContent(ctx); runs || err != nil || len(o.operations) == 0 {
		return nil, err
	}
	return o.bundle.Stranded(ctx, bundle.Deployed{
		Since: resource.LastDeployed(o.view.Record, o.lastDefined().Created), Parameters: resource.LiveValues(o.set.Parameters), Force: o.view.Force,
		Template: func(context.Context) (*template.Template, error) {
			return resource.ParseDeployed([]byte(o.set.Template)), nil
		},
	})
}

// lastDefined passes over the operations that only added or removed instances.
func (o *observer) lastDefined() *cfn.SetOperation {
	if len(o.operations) == 0 {
		return &cfn.SetOperation{Created: time.Now().Add(time.Second)} // it runs nowhere, so no content is too new
	}
	return cmp.Or(lastUpdate(o.operations), &o.operations[len(o.operations)-1])
}
