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
	var gone []string
	s.Parameters, gone = replayGroup(view.Replay, "parameters", s.Parameters)
	s.Keep = slices.Concat(s.Keep, gone)
	s.Tags, s.keepTags = replayGroup(view.Replay, "tags", s.Tags)
	s.Triggers, _ = replayGroup(view.Replay, "triggers", s.Triggers)
	s.Capabilities = strings.FieldsFunc(Replayed(view, "capabilities", reconcile.Text{}).Value, func(r rune) bool { return r == ',' })
}

// replayGroup also lists the secrets for which there is no value today.
func replayGroup(r *store.Revision, group string, today map[string]reconcile.Text) (values map[string]reconcile.Text, gone []string) {
	values = map[string]reconcile.Text{}
	for _, in := range r.Inputs {
		prefix, key, _ := strings.Cut(in.Name, ".")
		if prefix != group {
			continue
		}
		if v, ok := today[key]; ok || !in.Secret {
			values[key] = replayed(in, v)
		} else {
			gone = append(gone, key)
		}
	}
	return values, gone
}

// carry adds the replayed secrets that the spec no longer has, so that the digest stays the same.
func (s *Templated) carry(r *store.Revision, inputs []store.Input, own map[string]reconcile.Text) []store.Input {
	for _, was := range r.Inputs {
		if !was.Secret || slices.ContainsFunc(inputs, func(in store.Input) bool { return in.Name == was.Name }) {
			continue
		}
		inputs = append(inputs, was)
		// A request that lacks such a setting may reset it.
		if _, isOwn := own[was.Name]; isOwn {
			s.lacking = cmp.Or(s.lacking, fmt.Errorf("that revision's %s was a secret, and is no longer set\nSet it again", was.Name))
		}
	}
	return inputs
}
