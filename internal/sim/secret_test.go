package sim

import (
	"fmt"
	"strings"

	"github.com/restack/restack/store"
)

const secretMarker = "CANARY"

// A NoEcho parameter changes, and never shows.
var _ = register(func(w *world) feature {
	w.blocks = append(w.blocks, fmt.Sprintf(`variable "key" { sensitive = %t }`, w.oneIn(2)))
	keys := &timeline{}
	for _, s := range w.stacks {
		s.parameters, s.values["Key"] = append(s.parameters, "Key = var.key"), keys
	}
	rotate := func() {
		w.running.Wait() // a process keeps the variables that it started with
		w.vars["key"] = secretMarker + pick(w, "-one", "-two", "-three")
		w.logf("the secret is set to %s", w.vars["key"])
		keys.set(w.vars["key"])
	}
	rotate()
	return feature{moves: []move{{1, rotate}}, ended: w.checkOutput, check: w.checkStored}
})

func (w *world) checkOutput(p *pass) {
	w.noSecret(p.name+"'s events and error", fmt.Sprint(p.events, p.err))
	for _, r := range p.results {
		shown := visible(r.Values)
		r.Values = store.Values{}
		w.noSecret(p.name+"'s results", fmt.Sprint(r, r.Err, shown))
	}
}

// checkStored covers the bytes at rest, and what status and history show of them.
func (w *world) checkStored() {
	w.noSecret("the stored state", string(w.state.stored(w)))
	for _, rec := range w.snapshot() {
		w.noSecret("the record of "+rec.Address, fmt.Sprint(rec.History, rec.Error, rec.Doubt, rec.Applied, rec.Failure, visible(rec.Values)))
	}
}

func visible(values store.Values) (texts []string) {
	for _, group := range []map[string]store.Value{values.Outputs, values.Fields} {
		for _, v := range group {
			if !v.Secret {
				texts = append(texts, v.Text())
			}
		}
	}
	return texts
}

func (w *world) noSecret(place, text string) {
	if i := strings.Index(text, secretMarker); i >= 0 {
		w.failf("a secret shows in %s: %q", place, text[max(0, i-80):i+len(secretMarker)])
	}
}
