package reconcile

import (
	"testing"

	"github.com/restack/restack/store"
)

func TestCreatingTheAppliedRevisionAgainSaysWhy(t *testing.T) {
	revision := store.Revision{Inputs: []store.Input{{Name: "template", Value: "sha256:a"}}}
	d := decide(&store.Record{Applied: &revision}, &Observation{Revision: revision}, false)
	if d.Action != store.Create || len(d.reasons) != 1 {
		t.Errorf("got %s because of %v, want a create with one reason", d.Action, d.reasons)
	}
}
