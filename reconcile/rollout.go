package reconcile

import (
	"maps"
	"slices"
	"sync"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// rollout knows how the instances of a block with MaxFailures fare. The methods of a nil one know of no limit.
type rollout struct {
	mu sync.Mutex
	// failed holds what was new to each instance that has failed, and trying to each whose operation has no known end.
	failed, trying inputIndex
	// worked holds the inputs that some instance runs.
	worked map[input]bool
	// working holds the instances that this pass is at work on, and queue those that wait to see how they fare.
	working map[*task]bool
	queue   []*turn
}

type input struct{ name, value string }

// noNewInput stands for what an update risks when nothing is new, as under --force.
var noNewInput = store.Input{Name: "(none)"}

func newInputs(rec *store.Record, revision store.Revision) []store.Input {
	inputs := slices.DeleteFunc(slices.Clone(revision.Inputs), func(in store.Input) bool { return hasInput(applied(rec).Inputs, in) })
	if len(inputs) == 0 {
		return []store.Input{noNewInput}
	}
	return inputs
}

func hasInput(inputs []store.Input, in store.Input) bool {
	return slices.ContainsFunc(inputs, func(other store.Input) bool { return other.Name == in.Name && other.Value == in.Value })
}

// inputIndex finds instances by their inputs.
type inputIndex struct {
	inputs  map[*task][]store.Input
	holders map[input]map[*task]bool
}

func newInputIndex() inputIndex {
	return inputIndex{map[*task][]store.Input{}, map[input]map[*task]bool{}}
}

func (x inputIndex) set(t *task, inputs []store.Input) {
	for _, in := range x.inputs[t] {
		delete(x.holders[input{in.Name, in.Value}], t)
	}
	x.inputs[t] = inputs
	for _, in := range inputs {
		key := input{in.Name, in.Value}
		if x.holders[key] == nil {
			x.holders[key] = map[*task]bool{}
		}
		x.holders[key][t] = true
	}
}

// sharing lists, in order, the addresses other than t's that have one of the inputs.
func (x inputIndex) sharing(t *task, inputs []store.Input) (addresses []string) {
	found := map[*task]bool{}
	for _, in := range inputs {
		maps.Copy(found, x.holders[input{in.Name, in.Value}])
	}
	delete(found, t)
	for other := range found {
		addresses = append(addresses, other.Address)
	}
	slices.SortFunc(addresses, compareAddresses)
	return addresses
}

// planRollouts counts the failures of earlier passes, and the operations that those or other processes have begun.
func (p *pass) planRollouts() {
	blocks := map[string]*rollout{}
	for _, t := range p.tasks {
		if t.MaxFailures <= 0 {
			continue
		}
		name := addr.Block(t.Address)
		if blocks[name] == nil {
			blocks[name] = &rollout{failed: newInputIndex(), trying: newInputIndex(), worked: map[input]bool{}, working: map[*task]bool{}}
		}
		t.rollout = blocks[name]
		t.rollout.update(t, finding{stored: stored{t.record, t.control}})
	}
}

// update takes in how an instance stands.
func (r *rollout) update(t *task, f finding) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.note(t, f)
	r.admit()
}

func (r *rollout) note(t *task, f finding) {
	rec, failed := f.record, f.done.failedOn
	var trying []store.Input
	if failed == nil {
		failed = f.failedInputs()
	}
	switch op := rec.Pending; {
	case op != nil && op.Action != store.Delete && !isUnsent(rec):
		trying = newInputs(rec, op.Revision)
	case op == nil && f.status() == InProgress && f.look.writes(): // another process has it, and wants the same
		trying = newInputs(rec, f.look.obs.Revision)
	}
	r.failed.set(t, failed)
	r.trying.set(t, trying)
	for _, in := range applied(rec).Inputs {
		r.worked[input{in.Name, in.Value}] = true
	}
	if f.done.succeeded {
		r.worked[input{noNewInput.Name, ""}] = true
	}
}

// failedInputs lists what was new in the revision that has failed, or else in the one that a rollback keeps out.
func (f finding) failedInputs() []store.Input {
	rec, wanted := f.record, f.look.digest()
	var failed store.Revision
	if last := len(rec.Revisions) - 1; rec.Failure != nil {
		failed = rec.Failure.Revision
	} else if last >= 0 && rec.Revisions[last].Undone && f.control.Rollback.To != "" && !f.rollbackIsOver() {
		failed = rec.Revisions[last]
	} else {
		return nil
	}
	inputs := newInputs(rec, failed)
	if wanted == "" || wanted == failed.Digest || f.look.replays != "" {
		return inputs
	}
	// What it still wants gets another try. What has been withdrawn may come back before a sibling's turn.
	return append(slices.DeleteFunc(inputs, func(in store.Input) bool { return hasInput(f.look.obs.Revision.Inputs, in) }), wholeRevision(failed.Digest))
}

// wholeRevision stands for all the inputs of a revision together.
func wholeRevision(digest string) store.Input { return store.Input{Name: "(revision)", Value: digest} }

// judge gives the verdict with the block's facts. From then on, a write that it lets through counts as being tried.
func (r *rollout) judge(t *task, f finding, facts verdict.Facts) finding {
	if r == nil {
		return f.judgedOn(facts)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.claim(t, f, facts)
}

func (r *rollout) claim(t *task, f finding, facts verdict.Facts) finding {
	fresh := newInputs(f.record, f.revision())
	if f = f.judgedOn(r.complete(t, fresh, facts)); facts.Write.Action != "" && (f.verdict.Go() || f.needsPreview) {
		r.trying.set(t, fresh)
	}
	return f
}

func (r *rollout) complete(t *task, fresh []store.Input, facts verdict.Facts) verdict.Facts {
	untried := slices.DeleteFunc(slices.Clone(fresh), func(in store.Input) bool { return r.worked[input{in.Name, in.Value}] })
	failed := r.failed.sharing(t, append(slices.Clip(fresh), wholeRevision(facts.Write.Digest)))
	facts.Block = verdict.Block{MaxFailures: t.MaxFailures, Failed: failed, Trying: without(r.trying.sharing(t, untried), failed)}
	return facts
}
