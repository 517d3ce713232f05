package resource

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// A rollback leaves secrets as they are deployed, since someone may have rotated them.

func (s *Templated) goesBack(view reconcile.View) bool { return s.Back || view.Replay != nil }

// keptSecrets gives each secret the hash that restack last sent, and not that of the revision which is
// gone back to. A later pass can then tell whether the config's differs from what is deployed.
func (s *Templated) keptSecrets(view reconcile.View) map[string]string {
	if !s.goesBack(view) {
		return nil
	}
	kept, sent := map[string]string{}, lastSent(view.Record)
	// Once a rollback is in place, a secret that the config changes is a change like any other.
	renews := !s.Back && isInPlace(view)
	for name, v := range s.texts() {
		last, _ := inputNamed(sent, name)
		switch {
		case !v.Secret, renews && !v.Unknown && view.Hash(v.Value) != last.Value:
		case last.Secret:
			kept[name] = last.Value
		case !v.Unknown:
			kept[name] = view.Hash(v.Value)
		case view.Replay != nil:
			was, _ := inputNamed(view.Replay.Inputs, name)
			kept[name] = was.Value
		}
	}
	return kept
}

// lastSent returns the inputs that the resource has, which are those of a failed update if that was not undone.
func lastSent(rec *store.Record) []store.Input {
	switch {
	case rec.Failure != nil && rec.Doubt != "":
		return rec.Failure.Revision.Inputs
	case rec.Applied != nil:
		return rec.Applied.Inputs
	}
	return nil
}

// isInPlace reports whether the resource runs the replayed revision, but for secrets.
func isInPlace(view reconcile.View) bool {
	rec := view.Record
	return rec.Applied != nil && rec.Doubt == "" && slices.EqualFunc(rec.Applied.Inputs, view.Replay.Inputs, func(a, b store.Input) bool {
		return a.Name == b.Name && (a.Value == b.Value || a.Secret && b.Secret)
	})
}

// keepsParameter reports whether a parameter that is set is a secret which stays as it is deployed.
func (s *Templated) keepsParameter(name, live string, isLive bool) bool {
	_, isKept := s.kept["parameters."+name]
	switch {
	case !isKept:
	case !isLive && s.Parameters[name].Unknown && !s.Partial:
		s.lacking = cmp.Or(s.lacking, fmt.Errorf("that revision's parameter %s was a secret, and neither the stack nor the config has it now\n"+
			"Set it in parameters, or roll back to another revision", name))
	case isLive && live != cfn.NoEchoValue:
		s.Parameters[name] = reconcile.Text{Value: live, Secret: true}
		s.hide(live)
	}
	return isKept && isLive
}
