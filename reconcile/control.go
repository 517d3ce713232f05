package reconcile

import (
	"cmp"
	"context"
	"errors"

	"github.com/restack/restack/store"
)

var errPaused = errors.New("paused")

// pauseNote says why t's control stops this pass from writing, or returns "".
func (p *pass) pauseNote(t *task) string {
	switch c := t.control; {
	case p.deleting, p.rollingBack && t.asked:
		return ""
	case c.Paused:
		return pausedNote
	case p.superseded(t.key, authorOf(t.record, c)):
		return stoodDownNote
	case c.Destroyed && p.Unattended && t.record.Applied == nil:
		return "it was destroyed by hand; restack resume, or restack apply, creates it again"
	}
	return ""
}

const (
	pausedNote       = "restack resume lets it go on"
	pausedOrphanNote = "it is left running, and paused; after restack resume, apply --prune deletes it"
)

// pause leaves t as it is deployed, and lets none of its dependants be written.
func (t *task) pause(note string) {
	t.result.Status, t.result.Err, t.result.Notes = Paused, nil, []string{note}
	t.todo, t.amended = false, nil
	t.standStill(t.Address + " is paused")
}

func (t *task) standStill(gate string) {
	t.offer, t.gate = Offer{Values: t.record.Values, Unknown: t.record.Applied == nil || t.record.ID == ""}, gate
}

// mayWrite reads t's control anew, so that a pause takes effect at the next send.
func (p *pass) mayWrite(ctx context.Context, t *task) (err error) {
	if t.control, err = p.state.Control(ctx, t.key); err == nil && p.pauseNote(t) != "" {
		return errPaused
	}
	return err
}

// Standing returns how a resource stands by the state alone.
func Standing(snapshot *store.Snapshot, rec *store.Record) Result {
	r := Recorded(rec)
	c := snapshot.Controls[rec.Key]
	if r.Status == Held && c.Approval == r.Approval {
		r.Status, r.Notes = Pending, []string{"it is approved, and the next pass deploys it"}
	}
	if c.Rollback.To != "" {
		r.RolledBack, r.Notes = true, append(r.Notes, rolledBackNote(c.Rollback))
	}
	if gate := storedGate(snapshot, rec, map[store.Key]bool{}); gate != "" && !rec.Orphaned {
		r.Notes = append(r.Notes, "its updates are blocked while "+gate)
	}
	if c.Paused && rec.Orphaned {
		r.Notes = []string{pausedOrphanNote}
	} else if c.Paused {
		r.Status, r.Notes = Paused, append(r.Notes, pausedNote)
	}
	return r
}

// storedGate names a dependency of rec, at any depth, that keeps it from being written.
func storedGate(snapshot *store.Snapshot, rec *store.Record, seen map[store.Key]bool) string {
	for _, key := range rec.DependsOn {
		dep := snapshot.Records[key]
		if dep == nil || dep.Orphaned || seen[key] {
			continue
		}
		seen[key] = true
		if gate := cmp.Or(controlGate(dep.Address, snapshot.Controls[key]), recordGate(dep.Address, dep), storedGate(snapshot, dep, seen)); gate != "" {
			return gate
		}
	}
	return ""
}

func controlGate(address string, c store.Control) string {
	switch {
	case c.Paused:
		return address + " is paused"
	case c.Rollback.To != "":
		return address + " is rolled back"
	}
	return ""
}

func recordGate(address string, rec *store.Record) string {
	if s := Recorded(rec).Status; s == Held || s == Failed {
		return address + " is " + string(s)
	}
	return ""
}

// mayStart is the last check before a request is journalled.
func (p *pass) mayStart(ctx context.Context, t *task) error {
	if p.Retired != nil && p.Retired() {
		return blockedError("the config has changed since this pass began")
	}
	looked := t.control.Rollback
	if err := p.mayWrite(ctx, t); err != nil {
		return err
	}
	if t.control.Rollback.To != "" && t.control.Rollback != looked {
		return ErrLookAgain
	}
	if !t.control.Destroyed {
		return nil
	}
	return p.state.Steer(ctx, t.key, func(c *store.Control) { c.Destroyed = false })
}
