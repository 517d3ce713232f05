package sim

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Some runs hold nothing. In the others a person now and then approves what is held.
var _ = register(func(w *world) feature {
	if w.oneIn(3) {
		for _, s := range w.stacks {
			s.arguments = append(s.arguments, "hold = []")
		}
	}
	return feature{moves: []move{{3, func() { w.approveHeld() }}}, ended: w.checkChangeSets}
})

type approval struct {
	at     time.Time
	key    store.Key
	digest string
}

// approveHeld reports whether anything was held.
func (w *world) approveHeld() (found bool) {
	records := slices.SortedFunc(maps.Values(w.snapshot()), func(a, b *store.Record) int { return strings.Compare(a.Address, b.Address) })
	for _, rec := range records {
		if r := reconcile.Recorded(rec); r.Status == reconcile.Held {
			found = true
			w.logf("%s is approved at %.19s: %v", rec.Address, r.Approval.Digest, rec.Hold.Why)
			w.approvals = append(w.approvals, approval{time.Now(), rec.Key, r.Approval.Digest})
			w.failOn(w.records.Steer(w.t.Context(), rec.Key, func(c *store.Control) { c.Approval = r.Approval }))
		}
	}
	return found
}

// approved reports whether op's revision was approved between a time and its start.
func (w *world) approved(key store.Key, op *store.Operation, since time.Time) bool {
	return slices.ContainsFunc(w.approvals, func(a approval) bool {
		return a.key == key && a.digest == op.Revision.Digest && !a.at.Before(since) && !a.at.After(op.Started)
	})
}

// runApproving allows a further pass for each link of the chain, since a hold hides those of its dependants.
func (w *world) runApproving(how launch) *process {
	p := w.run(how)
	for range w.stacks {
		if !w.approveHeld() {
			break
		}
		p = w.run(how)
	}
	return p
}

type changeSet struct{ stack, name string }

func noteChangeSet(r *http.Request) (*http.Request, error) {
	if r.Method != http.MethodPost || r.Body == nil {
		return r, nil
	}
	data, err := io.ReadAll(r.Body)
	if err = errors.Join(err, r.Body.Close()); err != nil {
		return nil, err
	}
	if form, _ := url.ParseQuery(string(data)); form.Get("Action") == "CreateChangeSet" {
		p := passOf(r.Context())
		p.mu.Lock()
		defer p.mu.Unlock()
		p.changeSets = append(p.changeSets, changeSet{form.Get("StackName"), form.Get("ChangeSetName")})
	}
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(data))
	return r, nil
}

func (w *world) checkChangeSets(p *pass) {
	if p.process.outlastedDiscard() {
		return // AWS was too slow, and a later preview deletes what is left
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range slices.Compact(p.changeSets) {
		if slices.Contains(w.aws.ChangeSets(c.stack), c.name) {
			w.failf("%s left the change set %s on %s", p.name, c.name, c.stack)
		}
	}
}
