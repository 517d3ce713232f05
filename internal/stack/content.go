package stack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
)

func (o *observer) readTemplate(ctx context.Context) (err error) {
	if o.Content.Template.Scheme == "" {
		o.obs.Revision.Inputs = append(o.obs.Revision.Inputs, o.view.Input("template", reconcile.Text{Unknown: true}))
		// Until the template says which are NoEcho, any parameter may be.
		o.Parameters = nil
		return nil
	}
	if o.bundle, err = o.Bundles.Open(ctx, o.Content, o.Session, o.view.Fresh); err != nil {
		return err
	}
	t := o.bundle.Summary
	o.Parameters = withNoEcho(o.Parameters, t)
	o.obs.Secrets = append(o.obs.Secrets, secretTexts(o.Parameters)...)
	if !t.OpenOutputs {
		o.obs.Declared = append([]string{}, t.Outputs...)
	}
	return nil
}

// followContent reads all that the template pulls in with the parameters that it will really have.
func (o *observer) followContent(ctx context.Context) error {
	t := o.bundle.Summary
	o.keep = kept(&o.Spec, t, o.stack, o.state)
	values := o.deployedValues(func(name string) bool { return slices.Contains(o.keep, name) })
	for name, v := range o.Parameters {
		if values[name] = (template.Value{Text: v.Value}); v.Unknown {
			values[name] = template.Value{Unknown: "parameter " + name + " is known after apply"}
		}
	}
	if err := o.bundle.Follow(ctx, bundle.Use{Parameters: values, StackName: o.Name, Memory: o.state.Content}); err != nil {
		return err
	}
	o.bundle.Describe(&o.obs.Revision)
	stranded, err := o.adoptContent(ctx)
	o.obs.Obstacle = cmp.Or(o.obs.Obstacle, o.located(errors.Join(
		checkParameters(o.Parameters, t, o.keep, o.Partial),
		checkCapabilities(o.Capabilities, o.bundle.Capabilities()),
		o.bundle.Obstacle(), stranded,
	)))
	return err
}

func (o *observer) deployedValues(wanted func(name string) bool) map[string]template.Value {
	values := map[string]template.Value{}
	if o.stack == nil {
		return values
	}
	for name, text := range o.stack.Parameters {
		if wanted(name) && text == cfn.NoEchoValue {
			values[name] = template.Value{Unknown: "parameter " + name + " keeps a NoEcho value"}
		} else if wanted(name) {
			values[name] = template.Value{Text: text}
		}
	}
	return values
}

// adoptContent looks at the content of a stack that restack has no record of deploying.
func (o *observer) adoptContent(ctx context.Context) (obstacle, err error) {
	if o.stack == nil || o.view.Record.Applied != nil {
		return nil, nil
	}
	if pins := o.bundle.Pins(); len(pins) > 0 && !strings.HasPrefix(o.obs.Token, ours) {
		o.obs.Notes = append(o.obs.Notes, "the first apply pins content, and so updates "+strings.Join(pins, ", "))
	}
	if o.obs.Runs(o.obs.Revision.Inputs) {
		o.state.Content = o.bundle.Remember()
		return nil, nil
	}
	return o.bundle.Stranded(ctx, bundle.Deployed{
		Since:      cmp.Or(o.stack.Updated, o.stack.Created),
		Parameters: o.deployedValues(func(string) bool { return true }),
		Template: func(ctx context.Context) (*template.Template, error) {
			body, err := o.client.Template(ctx, o.stack.ID)
			return parseDeployed(body), err
		},
	})
}

// parseDeployed returns nil for what does not parse. AWS returns a byte-order mark as question marks.
func parseDeployed(body []byte) *template.Template {
	t, _ := template.Parse([]byte(strings.TrimLeft(string(body), "?")))
	return t
}
