package stack

import (
	"cmp"
	"context"

	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/template"
)

func (o *observer) readTemplate(ctx context.Context) (err error) {
	o.bundle, err = o.Open(ctx, o.Bundles, o.view, &o.obs)
	if o.bundle != nil && !o.bundle.Summary.OpenOutputs {
		o.obs.Declared = append([]string{}, o.bundle.Summary.Outputs...)
	}
	return err
}

// followContent reads all that the template pulls in with the parameters that it will really have.
func (o *observer) followContent(ctx context.Context) error {
	var live map[string]string
	if o.stack != nil {
		live = o.stack.Parameters
	}
	o.merged = o.Merge(o.bundle.Summary, o.view, live, o.state.Deployed, o.state.Managed.Parameters)
	o.obs.Revision.Kept, o.obs.Notes = o.merged.Values, append(o.obs.Notes, o.merged.Notes()...)
	o.state.Content.Distrust(o.view.Record.Failure)
	if err := o.bundle.Follow(ctx, bundle.Use{Parameters: o.Values(o.merged), StackName: o.Name, Memory: o.state.Content}); err != nil {
		return err
	}
	o.bundle.Describe(&o.obs.Revision)
	stranded, err := o.stranded(ctx)
	o.obs.Obstacle = cmp.Or(o.obs.Obstacle, o.Obstacle(o.bundle, o.merged, stranded))
	return err
}

// stranded adopts a stack that runs this revision, and otherwise looks for changed code that no update can deploy.
func (o *observer) stranded(ctx context.Context) (obstacle, err error) {
	if o.stack == nil {
		return nil, nil
	}
	if runs, err := o.adoptContent(ctx); runs || err != nil {
		return nil, err
	}
	return o.bundle.Stranded(ctx, bundle.Deployed{
		Since:      resource.LastDeployed(o.view.Record, o.since()),
		Parameters: resource.LiveValues(o.stack.Parameters), Force: o.view.Force,
		Template: func(ctx context.Context) (*template.Template, error) {
			body, err := o.liveTemplate(ctx)
			return resource.ParseDeployed(body), err
		},
	})
}

// liveTemplate asks for the deployed template at most once.
func (o *observer) liveTemplate(ctx context.Context) (_ []byte, err error) {
	if o.body == nil {
		o.body, err = o.client.Template(ctx, o.stack.ID)
	}
	return o.body, err
}
