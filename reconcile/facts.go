package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// judge gives the verdict on what f wants, by what f knows. It leaves out max_failures, which is for t's turn.
func (p *pass) judge(ctx context.Context, t *task, f finding) finding {
	return f.judgedOn(p.facts(ctx, t, f))
}

func (f finding) judgedOn(facts verdict.Facts) finding {
	f.verdict, f.judged, f.hold = verdict.Judge(facts), facts.Now, nil
	if f.needsPreview = verdict.NeedsPreview(facts, f.verdict); f.verdict.Reason == verdict.Hold || facts.HoldApplies() {
		f.hold = facts.NextHold()
	}
	if f.verdict.Reason == verdict.Check {
		f.hold, f.needsPreview = facts.CheckHold(), verdict.NeedsCheck(facts)
	}
	return f
}

// worthALook is false if an ancestor's values cannot be relied on.
func (f finding) worthALook() bool { return f.verdict.Reason != verdict.Dependency }

func (p *pass) facts(ctx context.Context, t *task, f finding) verdict.Facts {
	now := time.Now().UTC()
	facts := verdict.Facts{
		Now: now, Address: t.Address, Intent: p.intent(), Record: f.record, Control: f.control, Write: p.wish(t, f, now),
		TakenOver: !t.isSource() && p.takenOver(t.key, authorOf(f.record, f.control)), Unnamed: t.role == consulted,
	}
	if facts.Write.Action != "" {
		facts.Retired, facts.Shares, facts.Users, facts.Holds = p.Retired != nil && p.Retired(), t.shares, p.harmedBy(t), names(t.Hold)
	}
	if facts.Write.Digest != "" && f.look.obs != nil {
		if facts.Write.Twin = p.twinOf(ctx, t, f); !facts.Write.GoesBack {
			facts.Write.Undone = undoneIn(f.record, f.look.obs.Revision)
		}
		if f.record.Applied == nil {
			facts.Write.Undone = p.undoneInBlock(t, f.look.obs.Revision)
		}
	}
	if facts.Shut = t.shut(ctx, f, facts.Write, now); t.Check != nil {
		facts.Check = t.Check.Name
	}
	facts.Ancestors = p.ancestors(ctx, t, f, facts.Write)
	return facts
}

func (p *pass) intent() verdict.Intent {
	switch {
	case p.mode == rollingBack:
		return verdict.Rollback
	case p.mode == destroying, p.mode == pruning:
		return verdict.Destroy
	case p.Unattended:
		return verdict.Unattended
	}
	return verdict.Apply
}

// wish describes the write that f wants: that of its journal, or else that of its look.
func (p *pass) wish(t *task, f finding, now time.Time) verdict.Write {
	l, op := f.look, f.record.Pending
	switch {
	case op != nil && f.unsent != nil && f.stillWanted():
		w := p.wishOfLook(t, f, now)
		w.Action, w.Stage = op.Action, verdict.Prepared
		return w
	case op != nil && f.unsent == nil:
		return wishOfJournal(f.stored)
	case op == nil && l.writes():
		return p.wishOfLook(t, f, now)
	}
	return verdict.Write{}
}

// wishOfJournal takes an operation to be under way, unless a pass has found that it waits.
func wishOfJournal(s stored) verdict.Write {
	op := s.record.Pending
	w := verdict.Write{Action: op.Action, Stage: verdict.Underway, Digest: op.Revision.Digest, Under: s.control.Rollback}
	w.GoesBack = op.Replays != "" && s.control.Rollback.To != ""
	if isUnsent(s.record) {
		w.Stage, w.Content = verdict.Prepared, untried(s.record, op.Revision, nil)
	}
	return w
}

func (p *pass) wishOfLook(t *task, f finding, now time.Time) verdict.Write {
	l, obs := f.look, f.look.obs
	w := verdict.Write{
		Action: l.Action, Digest: obs.Revision.Digest, Stamp: l.stamp, Unsure: obs.Partial || l.busy(), Forced: l.forced,
		Overdue:  obs.Overdue || !f.done.ran() && (p.mode == rollingBack || p.importersLetGo(t)),
		GoesBack: l.replays != "" || t.target != nil && len(differingInputs(obs.Revision.Inputs, t.target.Inputs)) == 0,
		Under:    l.under, Undoes: l.undoes, Checked: l.checked, Content: contents(obs.Revision, obs.Origins),
	}
	if obs.Exists {
		w.Content = untried(f.record, obs.Revision, obs.Origins)
	}
	w.ChangesInARow, w.LastChange = f.changesInARow(now)
	return w
}

// changesInARow counts the operations in a row, up to the last, during which the inputs changed.
func (f finding) changesInARow(now time.Time) (count int, last time.Time) {
	rec, digest := f.record, f.look.digest()
	switch {
	case digest == "" || digest == applied(rec).Digest:
	case rec.Waiting != nil && rec.Waiting.Echoes > 0 && rec.Waiting.Digest == digest:
		return rec.Waiting.Echoes, rec.Waiting.Since
	case rec.Hold != nil && rec.Hold.Revision.Digest == digest && verdict.IsForRewriting(rec.Hold):
		return rec.Echoes + 1, rec.Hold.Time
	case f.done.succeeded:
		return rec.Echoes + 1, now
	}
	return 0, last
}

// contents lists the content that a revision is made from. An input with a label is content too.
func contents(r store.Revision, origins map[string]string) (all []verdict.Content) {
	for _, c := range slices.Concat(r.Contents, r.Sources) {
		if c.Tracked && c.SHA256 != "" {
			all = append(all, verdict.Content{Origin: origins[c.Name], Location: c.Location, Hash: c.SHA256})
		}
	}
	for _, in := range r.Inputs {
		if in.Label != "" && len(r.Contents) == 0 && in.Value != unknownValue {
			all = append(all, verdict.Content{Origin: origins[in.Name], Location: in.Label, Hash: in.Value})
		}
	}
	return all
}

func hashes(r store.Revision) (all []string) {
	for _, c := range contents(r, nil) {
		all = append(all, c.Hash)
	}
	return all
}

// untried lists the content of r that the resource does not run.
func untried(rec *store.Record, r store.Revision, origins map[string]string) []verdict.Content {
	running := hashes(applied(rec))
	return slices.DeleteFunc(contents(r, origins), func(c verdict.Content) bool { return slices.Contains(running, c.Hash) })
}

func names(rules []Rule) []string {
	all := make([]string, len(rules))
	for i, r := range rules {
		all[i] = string(r)
	}
	return all
}

func approvalOf(h *store.Hold) store.Approval {
	return store.Approval{Digest: h.Revision.Digest, Stamp: h.Stamp}
}
