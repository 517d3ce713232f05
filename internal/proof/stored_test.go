package proof

import (
	"context"
	"slices"

	"github.com/restack/restack/store"
)

// aside returns a context whose calls to the store happen at once, and never
// fail. They read the given edition, or the latest if that is nil.
func (w *world) aside(pinned *edition) context.Context {
	return withProcess(context.Background(), &process{world: w, unscheduled: true, pinned: pinned})
}

func (w *world) must(err error) {
	if err != nil {
		w.fail("harness", err.Error())
	}
}

func (w *world) decodeRecord(r *resource, e *edition) *store.Record {
	if e.record == nil {
		var err error
		e.record, err = w.store.Get(w.aside(e), r.key)
		w.must(err)
	}
	return e.record
}

func (w *world) decodeControl(r *resource, e *edition) store.Control {
	if e.control == nil {
		c, err := w.store.Control(w.aside(e), r.key)
		w.must(err)
		e.control = &c
	}
	return *e.control
}

func (w *world) record(r *resource) *store.Record {
	return w.decodeRecord(r, w.item(r.recordName).latest())
}

func (w *world) control(r *resource) store.Control {
	return w.decodeControl(r, w.item(r.controlName).latest())
}

// always reports whether every edition that was the latest during s passes the test.
func (it *item) always(s span, test func(*edition) bool) bool {
	for _, e := range slices.Backward(it.editions) {
		if e.tick <= s.to && !test(e) {
			return false
		}
		if e.tick <= s.from {
			break
		}
	}
	return true
}

// recordAlways reports whether a read of r's record at any time in s would have passed the test.
func (w *world) recordAlways(r *resource, s span, test func(*store.Record) bool) bool {
	return w.item(r.recordName).always(s, func(e *edition) bool { return test(w.decodeRecord(r, e)) })
}

func (w *world) controlAlways(r *resource, s span, test func(store.Control) bool) bool {
	return w.item(r.controlName).always(s, func(e *edition) bool { return test(w.decodeControl(r, e)) })
}

func (w *world) steer(r *resource, change func(*store.Control)) {
	w.must(w.store.Steer(w.aside(nil), r.key, func(c *store.Control) {
		c.Address = r.address
		change(c)
	}))
}

func isPaused(c store.Control) bool     { return c.Paused }
func isRolledBack(c store.Control) bool { return c.Rollback.To != "" }

// wasRolledBackTo reports whether a rollback of r has asked for the revision.
func (w *world) wasRolledBackTo(r *resource, rev revision) bool {
	return slices.ContainsFunc(w.record(r).Revisions, func(known store.Revision) bool {
		return parseRevision(&known) == rev && !w.controlAlways(r, span{0, w.tick}, func(c store.Control) bool { return c.Rollback.To != known.Digest })
	})
}
