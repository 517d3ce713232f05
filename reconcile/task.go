package reconcile

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// role is a node's part in a pass. Each has all that the one before has.
type role int

const (
	outsider  role = iota
	supplier       // its record supplies values
	consulted      // it is looked at, since its record cannot answer for it
	entailed       // it may be written, as a dependant of what was named
	named
)

// task is a node's place in a pass. That is settled before its visit, and all that changes is in its finding.
type task struct {
	*Node
	index int
	role  role
	// key is zero unless it has been located. record and control are as the pass first read them.
	key     store.Key
	record  *store.Record
	control store.Control
	// lost says why it cannot be worked on.
	lost error
	// deps are the nodes whose values it may use.
	deps []*task
	relations
	rollout *rollout
	place
	// target is the revision that a rollback is to deploy, and unsteered says that no control keeps it there.
	target    *store.Revision
	unsteered bool
	// spared says that no part of it was shown to the caller for pruning.
	spared bool

	found   atomic.Pointer[finding]
	visited chan struct{}
	// resolving keeps calls of Resolve apart, since other nodes' visits make them too.
	resolving sync.Mutex
	// wanted is what it follows, for when the pass has no other cause to look at it.
	wanted schedule.Once[look]
}

func (t *task) isSource() bool { return t.Read != nil }

func (n *Node) where() string {
	if n.Origin == "" {
		return n.Address
	}
	return n.Address + " (" + n.Origin + ")"
}

// finding returns the latest that has been published.
func (t *task) finding() finding {
	if f := t.found.Load(); f != nil {
		return *f
	}
	return finding{stored: stored{t.record, t.control}}
}

// publish shows f to other nodes.
func (t *task) publish(f finding) {
	f.look, f.ancestors = f.look.summary(f.record), nil
	t.found.Store(&f)
}

// stored is what the state holds of a resource.
type stored struct {
	record  *store.Record
	control store.Control
}

// finding is how a node stands. Each step of a pass takes one and returns the next.
type finding struct {
	stored
	// ancestors holds those that have been read anew under its lock.
	ancestors map[*task]stored
	look      look
	// reading is a source's, and nil if it was not read.
	reading *Reading

	verdict verdict.Verdict
	judged  time.Time
	// hold is the one that the verdict is about, and needsPreview says that the verdict is only the first word.
	hold         *store.Hold
	needsPreview bool
	// unsent is the end of an attempt to attach, if the request in the journal had started nothing.
	unsent *Outcome

	done progress
	// ended is set if the work was cut short.
	ended *ending
	// early says that it goes before the exporters whose exports it lets go of.
	early bool
	// moved says that it is no longer the survey's, and final that its visit is over.
	moved, final bool

	diffs   []Diff
	effects []Effect
	// remarks are about those two.
	remarks []string
}

// progress is what a pass has done to a resource.
type progress struct {
	history []store.Entry
	// action, reasons and notes describe its operations.
	action  store.Action
	reasons []store.Reason
	notes   []string
	// succeeded says that the last operation did, and failedOn what was new in it if it did not.
	succeeded bool
	failedOn  []store.Input
	// forceSpent says that it has had the one operation that Force asks for.
	forceSpent bool
	// writes counts tries at a write. settles counts waits for content to stand still, the last of them for settled.
	writes, settles int
	settled         string
}

func (d progress) ran() bool {
	return slices.ContainsFunc(d.history, func(e store.Entry) bool { return e.Token != "" })
}

// ending is why the work on a node stopped short.
type ending struct {
	status Status
	err    error
	note   string
}

// hasWork reports whether f calls for more than an amendment of the record.
func (f finding) hasWork() bool {
	switch {
	case f.record.Pending != nil, f.look.arrived(), f.needsPreview:
		return true
	case f.verdict.Status == verdict.IsPaused:
		return false
	}
	return f.rollbackIsOver() || f.verdict.Go() && (f.look.writes() || f.look.busy())
}

// rollbackIsOver reports whether what a rollback left has changed.
func (f finding) rollbackIsOver() bool {
	return f.look.obs != nil && f.look.replays == "" && f.control.Rollback.To != ""
}

// offer is what its dependants may use.
func (f finding) offer() Offer {
	l := f.look
	switch {
	case f.reading != nil:
		return f.reading.Offer
	case f.ended != nil, !f.verdict.Go() && f.verdict.Status != verdict.IsBlocked:
		return storedOffer(f.record)
	case f.record.Pending != nil, l.arrived():
		return Offer{Unknown: true}
	case l.writes() && !l.AdjustOnly, l.busy():
		return Offer{Unknown: true, Declared: l.obs.Declared}
	case l.obs != nil:
		return Offer{Values: l.obs.Live.Values}
	}
	return Offer{Values: f.record.Values}
}

func storedOffer(rec *store.Record) Offer {
	return Offer{Values: rec.Values, Unknown: rec.Applied == nil}
}

// revision is the newest that is known.
func (f finding) revision() store.Revision {
	switch {
	case f.look.obs != nil:
		return f.look.obs.Revision
	case f.record.Pending != nil:
		return f.record.Pending.Revision
	}
	return applied(f.record)
}

func applied(rec *store.Record) store.Revision {
	if rec.Applied == nil {
		return store.Revision{}
	}
	return *rec.Applied
}

// resourcesIn returns the resources among tasks, looking through sources.
func resourcesIn(tasks []*task) (resources []*task) {
	for _, t := range tasks {
		if t.isSource() {
			resources = append(resources, resourcesIn(t.deps)...)
		} else if t.key != (store.Key{}) {
			resources = append(resources, t)
		}
	}
	return resources
}

// dependencyKeys lists the records that t comes after.
func (t *task) dependencyKeys() []store.Key {
	var keys []store.Key
	for _, dep := range resourcesIn(t.before()) {
		keys = append(keys, dep.key)
	}
	return sortedKeys(keys)
}

func sortedKeys(keys []store.Key) []store.Key {
	slices.SortFunc(keys, func(a, b store.Key) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(keys)
}
