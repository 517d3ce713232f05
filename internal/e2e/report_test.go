//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
)

// A resource is part of the documented --json shape. It is declared apart from
// the product's types, so that a renamed field fails a test.
type resource struct {
	Address, Action, Status string
	Reasons                 []reason
}

type reason struct{ Input, From, To string }

func (w *world) resources(r result) []resource {
	w.t.Helper()
	var report struct{ Resources []resource }
	w.check(json.Unmarshal([]byte(r.stdout), &report))
	return report.Resources
}

// wantReason checks that a run with --json updated something because input became to.
func (w *world) wantReason(r result, input, to string) {
	w.t.Helper()
	for _, res := range w.resources(r) {
		if res.Action == "update" && slices.ContainsFunc(res.Reasons, func(why reason) bool { return why.Input == input && why.To == to }) {
			return
		}
	}
	w.t.Errorf("no update says that %s became %s", input, to)
}
