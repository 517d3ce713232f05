package stack

import (
	"cmp"
	"context"
	"strings"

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
	if err := o.bundle.Follow(ctx, bundle.Use{Parameters: o.Values(o.merged), StackName: o.Name, Memory: o.state.Content}); err != nil {
		return err
	}
	o.bundle.Describe(&o.obs.Revision)
	stranded, err := o.stranded(ctx)
	o.obs.Obstacle = cmp.Or(o.obs.Obstacle, o.Obstacle(o.bundle, o.merged, stranded))
	return err
}

// adoptContent is for a stack that restack has no record of deploying. It reports whether that runs this revision.
func (o *observer) adoptContent() bool {
	o.diffAgainstLive()
	if pins := o.bundle.Pins(); len(pins) > 0 && !strings.HasPrefix(o.obs.Token, resource.TokenPrefix) {
		o.obs.Notes = append(o.obs.Notes, "the first apply pins content, and so updates "+strings.Join(pins, ", "))
	}
	runs := o.obs.Runs(o.obs.Revision.Inputs)
	if runs {
		o.state.Content = o.bundle.Remember()
	}
	return runs
}

// stranded looks for changed code that no update can deploy.
func (o *observer) stranded(ctx context.Context) (obstacle, err error) {
	if o.stack == nil || o.view.Record.Applied == nil && o.adoptContent() {
		return nil, nil
	}
	return o.bundle.Stranded(ctx, bundle.Deployed{
		Since:      resource.LastDeployed(o.view.Record, cmp.Or(o.stack.Updated, o.stack.Created)),
		Parameters: resource.LiveValues(o.stack.Parameters), Force: o.view.Force,
		Template: func(ctx context.Context) (*template.Template, error) {
			body, err := o.client.Template(ctx, o.stack.ID)
			return resource.ParseDeployed(body), err
		},
	})
}
