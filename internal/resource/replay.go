package resource

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Replayed returns the value of a kind's own input: that of the revision
// being replayed, or today's if there is none or the input was a secret.
func Replayed(view reconcile.View, name string, today reconcile.Text) reconcile.Text {
	if view.Replay == nil {
		return today
	}
	for _, in := range view.Replay.Inputs {
		if in.Name == name {
			return replayed(in, today)
		}
	}
	return reconcile.Text{}
}

func replayed(in store.Input, today reconcile.Text) reconcile.Text {
	if !in.Secret {
		return reconcile.Text{Value: in.Value}
	}
	today.Secret = true
	return today
}

// replay puts a revision's inputs in place of the spec's. It changes no map or slice, since specs share them.
func (s *Templated) replay(view reconcile.View) {
	s.Parameters = replayGroup(view.Replay, "parameters", s.Parameters)
	s.Tags = replayGroup(view.Replay, "tags", s.Tags)
	s.Triggers = replayGroup(view.Replay, "triggers", s.Triggers)
	s.Capabilities = strings.FieldsFunc(Replayed(view, "capabilities", reconcile.Text{}).Value, func(r rune) bool { return r == ',' })
}

// replayGroup gives a secret for which there is no value today as unknown.
func replayGroup(r *store.Revision, group string, today map[string]reconcile.Text) map[string]reconcile.Text {
	values := map[string]reconcile.Text{}
	for _, in := range r.Inputs {
		if prefix, key, _ := strings.Cut(in.Name, "."); prefix == group {
			v, ok := today[key]
			v.Unknown = v.Unknown || !ok
			values[key] = replayed(in, v)
		}
	}
	return values
}

// carry adds the kind's own secrets that the spec no longer has, so that the digest stays the same.
func (s *Templated) carry(r *store.Revision, inputs []store.Input) []store.Input {
	for _, was := range r.Inputs {
		if _, has := inputNamed(inputs, was.Name); was.Secret && !has {
			inputs = append(inputs, was)
			// A request that lacks such a setting may reset it.
			s.lacking = cmp.Or(s.lacking, fmt.Errorf("that revision's %s was a secret, and is no longer set\nSet it again", was.Name))
		}
	}
	return inputs
}

func inputNamed(inputs []store.Input, name string) (store.Input, bool) {
	if i := slices.IndexFunc(inputs, func(in store.Input) bool { return in.Name == name }); i >= 0 {
		return inputs[i], true
	}
	return store.Input{}, false
}
