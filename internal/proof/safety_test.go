package proof

import (
	"slices"
	"strings"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// sendRules judge every send. Each says what is wrong with it, or returns "".
// None blames the engine for what happened after its last chance to look.
var sendRules = []struct {
	name  string
	judge func(*world, *attempt) string
}{
	{"lease", hasLease},
	{"journal", isJournalled},
	{"pause", notPaused},
	{"rollback", keepsRollback},
	{"retired", notRetired},
	{"superseded", notSuperseded},
	{"narrowed", inScope},
	{"withdrawn", stillOffered},
	{"needless", changesSomething},
	{"canary", ancestorsRunIt},
	{"ancestor", ancestorsAllow},
	{"max_failures", withinMaxFailures},
	{"retry", waitedToRetry},
	{"churn", waitedAfterChurn},
	{"window", inOpeningHours},
	{"check", passedItsCheck},
	{"hold", isApproved},
	{"bad bytes", notUndone},
}

func (w *world) judgeSend(a *attempt) {
	w.say(a.sender.name, "sends", a.revision.String(), "to", a.resource.address, "as", w.tokenName(a.token))
	a.sender.wrote = a.resource.address
	for _, rule := range sendRules {
		if text := rule.judge(w, a); text != "" {
			w.fail(rule.name, text)
		}
	}
}

// judgeJob sees to it that a token starts one operation: it stands for one
// request, and every job but its first is marked as one that may have been sent.
func (w *world) judgeJob(a *attempt) {
	first, seen := w.jobs[a.token]
	if seen && first != a.request {
		w.fail("token", w.tokenName(a.token)+" stands for two requests")
	}
	if !a.resumed && (a.author != a.sender || a.ran) {
		w.fail("token", w.tokenName(a.token)+" is run again as if it were new")
	}
	w.jobs[a.token], a.ran = a.request, a.ran || a.author == a.sender
}

// judgeWrite keeps a pass to the records of what it covers, and of their
// ancestors, whose operations it may have to see to their end.
func (p *process) judgeWrite(name string) {
	if p.plan {
		p.fail("plan", p.name+" wrote "+name)
	}
	for _, r := range p.resources {
		if name == r.controlName {
			p.lastChange = p.tick
		}
		related := func(other *resource) bool {
			return p.covers(other) && (other == r || slices.Contains(other.ancestors, r))
		}
		if (name == r.recordName || name == r.controlName) && !slices.ContainsFunc(p.resources, related) {
			p.fail("narrowed", p.name+" wrote "+name)
		}
	}
}

// judgeHold finds a hold that has no cause. Only restack ever writes to the model's stacks.
func (w *world) judgeHold(r *resource, h *store.Hold) {
	if slices.ContainsFunc(h.Why, func(why string) bool { return strings.HasPrefix(why, string(reconcile.HoldOutside)) }) {
		w.fail("own work", r.address+" is held for undoing a request of restack's own")
	}
	recent := slices.DeleteFunc(slices.Clone(r.operations), func(op *operation) bool { return op.sender == nil })
	undone := slices.ContainsFunc(w.resources, func(other *resource) bool {
		return (other == r || other.name == r.name && !r.exists()) && slices.ContainsFunc(w.record(other).Revisions, func(rev store.Revision) bool { return rev.Undone })
	})
	if h.Check == nil && !r.holds(reconcile.HoldAll) && !r.holds(reconcile.HoldStateful) && !undone && len(recent) <= churnLimit {
		w.fail("needless hold", r.address+" is held, though no rule asks for that and it has not been tried after a wait")
	}
}

// goesBack reports whether the send is a rollback's. One whose target the config names itself is no replay.
func (a *attempt) goesBack() bool {
	return a.replay || a.sender.rollback && a.resource.ranSince(0, func(rev revision) bool { return rev == a.revision })
}

func hasLease(_ *world, a *attempt) string {
	if a.leaseLost {
		return "the lease was lost before the check"
	}
	return ""
}

func isJournalled(w *world, a *attempt) string {
	journalled := func(rec *store.Record) bool { return rec.Pending != nil && rec.Pending.Token == a.token }
	if !w.recordAlways(a.resource, span{a.check.from, a.check.from}, journalled) {
		return "the request was not in the journal"
	}
	return ""
}

func notPaused(w *world, a *attempt) string {
	if (!a.sender.rollback || !a.goesBack()) && w.controlAlways(a.resource, a.check, isPaused) {
		return "it was paused before the check"
	}
	return ""
}

// keepsRollback allows for a rollback that is stored between the journal and the send.
func keepsRollback(w *world, a *attempt) string {
	since := max(a.prepared, a.lease.taken)
	if !a.goesBack() && w.controlAlways(a.resource, span{since, a.check.to}, isRolledBack) {
		return "it was rolled back before the request was journalled or resumed"
	}
	return ""
}

func notRetired(_ *world, a *attempt) string {
	if a.retired && !a.resumed {
		return "the pass was retired before the request was prepared"
	}
	return ""
}

// notSuperseded keeps a daemon from undoing what a config that came after its own has deployed.
func notSuperseded(w *world, a *attempt) string {
	d := a.sender.daemon
	if d == nil || a.resumed || w.rivalBegan < d.began {
		return ""
	}
	for _, op := range a.resource.operations {
		if op.author == nil || op.author.setting == a.sender.setting {
			continue
		}
		takesBack := func(e *edition) bool {
			return e.tick > op.prepared && e.writer.setting == a.sender.setting && e.writer.daemon != d
		}
		if op.prepared < a.lease.taken && !slices.ContainsFunc(w.item(a.resource.recordName).editions, takesBack) {
			return "another config has written it since the daemon began"
		}
	}
	return ""
}

func inScope(w *world, a *attempt) string {
	p, r := a.sender, a.resource
	if p.covers(r) {
		return ""
	}
	deployed := w.recordAlways(r, span{p.began, a.check.from}, func(rec *store.Record) bool { return rec.Applied != nil })
	shares := slices.ContainsFunc(w.resources, func(named *resource) bool {
		return p.names(named) && slices.Contains(named.ancestors, r) && named.sharesContent(r)
	})
	if p.rollback || deployed || shares {
		return "the pass was not asked to write it"
	}
	return ""
}

// stillOffered asks for content that was there when the sender had the lock, so that old never follows new.
func stillOffered(w *world, a *attempt) string {
	if a.goesBack() || a.resumed && w.wasRolledBackTo(a.resource, a.revision) {
		return ""
	}
	for loc, c := range a.revision.content {
		if c != 0 && !a.keepsContent && !w.origin.offeredSince(location(loc), c, a.lease.taken) {
			return c.String() + " was replaced before the sender took the lock"
		}
	}
	return ""
}

func changesSomething(w *world, a *attempt) string {
	if a.revision == a.from && (!a.forced || w.drawn["move: force"] == 0) {
		return "it already ran that revision"
	}
	return ""
}

func isApproved(w *world, a *attempt) string {
	r := a.resource
	unknown := r.noPreview && a.from != revision{}
	needed := r.holds(reconcile.HoldAll) || r.holds(reconcile.HoldStateful) && (unknown || w.replaces(a.from, a.revision))
	if needed && !a.approved() {
		return "nobody approved it"
	}
	return ""
}

func (a *attempt) approved() bool {
	return slices.Contains(a.resource.approvals, approval{a.revision, a.stamp})
}

// notUndone asks for an approval before a revision that a rollback has left goes out again.
func notUndone(w *world, a *attempt) string {
	undone := func(rec *store.Record) bool {
		return slices.ContainsFunc(rec.Revisions, func(r store.Revision) bool { return r.Undone && parseRevision(&r) == a.revision })
	}
	if !a.goesBack() && !a.resumed && !a.approved() && a.revision != a.from && w.recordAlways(a.resource, span{a.lease.taken, a.prepared}, undone) {
		return "it was rolled back from that revision, and nobody approved it"
	}
	return ""
}
