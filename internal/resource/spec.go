package resource

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// TokenPrefix is how each of restack's tokens starts.
const TokenPrefix = "restack-"

// Templated is the desired state that a stack and a stack set have in common.
type Templated struct {
	Name string
	// Origin is where it is declared, as file:line, or empty.
	Origin  string
	Session *awsclient.Session
	Content bundle.Spec

	Parameters map[string]reconcile.Text
	// Keep lists parameters whose deployed value is kept even if it is the default.
	Keep         []string
	Capabilities []string
	Tags         map[string]reconcile.Text
	// Triggers holds each value as text, or as canonical JSON if it is not a string.
	Triggers map[string]reconcile.Text
	Timeouts Timeouts
	// Partial says that something is known only after apply, whether or not it has a Text.
	Partial bool
	// Secrets holds every secret text that went into the spec.
	Secrets []string

	// Back says that the spec is for the rollback command, which changes no secret.
	Back bool

	// kept holds, by the name of its input, the keyed hash of each secret that stays as it is deployed.
	kept map[string]string
	// hide has a text masked in what is said about the resource.
	hide func(string)
	// lacking says which secret of a replayed revision cannot be had.
	lacking error
}

// Open reads the template, and marks the parameters that it hides. It returns nil while the template is unknown.
// With view.Replay, s becomes that revision.
func (s *Templated) Open(ctx context.Context, loader *bundle.Loader, view reconcile.View, obs *reconcile.Observation) (*bundle.Bundle, error) {
	if s.Content.Template.Scheme == "" && view.Replay == nil {
		obs.Revision.Inputs = append(obs.Revision.Inputs, view.Input("template", reconcile.Text{Unknown: true}))
		// Until the template says which are NoEcho, any parameter may be.
		s.Parameters = nil
		return nil, nil
	}
	b, err := s.load(ctx, loader, view)
	if err != nil {
		return nil, err
	}
	s.Parameters = withNoEcho(s.Parameters, b.Summary)
	obs.Secrets = append(obs.Secrets, SecretTexts(s.Parameters)...)
	s.kept, s.hide = s.keptSecrets(view), func(text string) { obs.Secrets = append(obs.Secrets, text) }
	obs.Replayed = view.Replay != nil
	obs.Keep = func(ctx context.Context) error {
		err := b.Keep(ctx, view.Blobs, view.Record.Applied)
		if errors.Is(err, trigger.ErrMoved) {
			return reconcile.ErrLookAgain
		}
		return err
	}
	obs.Diff = func(ctx context.Context) ([]reconcile.Diff, error) {
		return b.Diff(ctx, view.Blobs, view.Record.Applied)
	}
	return b, nil
}

func (s *Templated) load(ctx context.Context, loader *bundle.Loader, view reconcile.View) (*bundle.Bundle, error) {
	if view.Replay == nil {
		return loader.Open(ctx, s.Content, s.Session, view.Fresh)
	}
	s.replay(view)
	return loader.Replay(ctx, s.Content, s.Session, view.Fresh, view.Replay, view.Blobs)
}

// Inputs names the inputs other than content, with those of the kind's own that are set. The names are part of the digest.
func (s *Templated) Inputs(view reconcile.View, own map[string]reconcile.Text) []store.Input {
	var inputs []store.Input
	for name, v := range s.texts() {
		in := view.Input(name, v)
		if hash, ok := s.kept[name]; ok {
			in.Value, in.Secret = hash, true
		}
		inputs = append(inputs, in)
	}
	if len(s.Capabilities) > 0 {
		inputs = append(inputs, view.Input("capabilities", reconcile.Text{Value: strings.Join(s.Capabilities, ",")}))
	}
	for name, v := range own {
		if v.Value != "" || v.Unknown {
			inputs = append(inputs, view.Input(name, v))
		}
	}
	if view.Replay != nil {
		return s.carry(view.Replay, inputs)
	}
	return inputs
}

// texts returns the parameters, tags and triggers, named as inputs are.
func (s *Templated) texts() map[string]reconcile.Text {
	texts := map[string]reconcile.Text{}
	for prefix, values := range map[string]map[string]reconcile.Text{"parameters.": s.Parameters, "tags.": s.Tags, "triggers.": s.Triggers} {
		for key, v := range values {
			texts[strings.TrimSuffix(prefix+key, ".")] = v
		}
	}
	return texts
}

// Obstacle says why a bundle that has been followed cannot be deployed, with any further reason, or returns nil.
func (s *Templated) Obstacle(b *bundle.Bundle, m Merged, further error) error {
	return s.Located(errors.Join(
		checkParameters(s.Parameters, b.Summary, m.Values, s.Partial),
		checkCapabilities(s.Capabilities, b.Capabilities()),
		b.Obstacle(), s.lacking, further,
	))
}

// Check reports what is wrong between the spec and its template, whatever is deployed.
func (s *Templated) Check(t template.Summary) error {
	// What is deployed may supply what looks missing.
	return s.Located(errors.Join(checkParameters(s.Parameters, t, nil, true), checkCapabilities(s.Capabilities, t.Capabilities)))
}

// Located puts the origin before an error.
func (s *Templated) Located(err error) error {
	if err == nil || s.Origin == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.Origin, err)
}

// Plain returns the values as they are sent.
func Plain(values map[string]reconcile.Text) map[string]string {
	texts := make(map[string]string, len(values))
	for key, v := range values {
		texts[key] = v.Value
	}
	return texts
}
