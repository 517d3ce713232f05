package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/internal/verdict"
	"github.com/restack/restack/store"
)

// Closed is a window that is not open.
type Closed struct {
	// Name is that of the window, or of what keeps it closed.
	Name string
	// Until is zero if it is not known when it opens.
	Until time.Time
	// Err says why it cannot be told whether it is open.
	Err error
}

// Check judges a write before it is made.
type Check struct {
	// Name changes whenever the check does, so that an old refusal is forgotten.
	Name string
	// Run returns no lines to let the write go ahead. An error means that it gave no answer.
	Run func(context.Context, Proposal) (refusal []string, err error)
}

// Proposal is a write that is to be checked. Only Secrets holds any.
type Proposal struct {
	Address string
	Key     store.Key
	Action  store.Action
	Digest  string
	Reasons []store.Reason
	// Outputs are those that the resource has now.
	Outputs map[string]store.Value
	// Old and New list the contents of what is deployed, and of the revision. Blobs has their templates.
	Old, New []store.Content
	Blobs    *store.Store
	// Secrets are to be masked in what the check says.
	Secrets []string
}

// closeToOlder keeps a program that knows no gates from using the state, and so from writing past one.
func (p *pass) closeToOlder(ctx context.Context) error {
	if p.mode != applying || !slices.ContainsFunc(p.Nodes, func(n Node) bool { return n.Window != nil || n.Check != nil }) {
		return nil
	}
	return p.state.UseGates(ctx)
}

// shut is asked only if there is a write to start, so that an idle pass reads no calendar.
func (t *task) shut(ctx context.Context, f finding, w verdict.Write, now time.Time) *verdict.Shut {
	if t.Window == nil || w.Action == "" || w.GoesBack || w.Stage == verdict.Underway && f.unsent == nil {
		return nil
	}
	locked := f.ancestors != nil
	closed := t.Window(ctx, now, locked)
	if closed == nil {
		return nil
	}
	s := &verdict.Shut{Name: closed.Name, Until: closed.Until}
	if closed.Err != nil {
		s.Trouble = closed.Err.Error()
	}
	return s
}

// check gives the verdict with the check's answer, if it needs that.
func (w writer) check(ctx context.Context, f finding) (finding, error) {
	if facts := w.facts(ctx, w.task, f); !verdict.NeedsCheck(facts) {
		return f, nil
	}
	l := f.look
	if err := l.keep(ctx); err != nil {
		if !errors.Is(err, ErrLookAgain) {
			err = secret.Error(err, l.obs.Secrets)
		}
		return f, err
	}
	w.emit(w.task, Event{Message: "checking"})
	refusal, err := w.task.Check.Run(ctx, w.proposal(f))
	if f.look.checked = (&verdict.Checked{Refusal: refusal}); err != nil {
		f.look.checked.Trouble = secret.Mask(err.Error(), l.obs.Secrets)
	}
	if ctx.Err() != nil {
		return f, ctx.Err()
	}
	if f = f.judgedOn(w.facts(ctx, w.task, f)); !f.verdict.Go() && !f.needsPreview {
		return f, errStopped
	}
	return f, nil
}

func (w writer) proposal(f finding) Proposal {
	l, old := f.look, f.record.Applied
	if l.obs.Found != nil {
		old = l.obs.Found.Revision
	}
	if old == nil && len(f.record.Revisions) > 0 {
		old = &f.record.Revisions[0]
	}
	p := Proposal{
		Address: w.task.Address, Key: w.task.key, Action: l.Action, Digest: l.digest(), Reasons: l.reasons, Outputs: map[string]store.Value{},
		Old: cmp.Or(old, &store.Revision{}).Contents, New: l.obs.Revision.Contents, Blobs: w.state, Secrets: l.obs.Secrets,
	}
	for name, v := range l.obs.Live.Values.Outputs {
		if !v.Secret {
			p.Outputs[name] = v
		}
	}
	return p
}
