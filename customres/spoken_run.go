package customres

import (
	"context"
	"fmt"
	"time"

	"github.com/restack/restack/reconcile"
)

func (r *runner) runSpoken(ctx context.Context) (reconcile.Outcome, error) {
	sp := r.Spoken
	if clampSent(r.State.Unanswered); clampSent(sp.Queue) {
		if err := r.checkpoint(ctx); err != nil {
			return reconcile.Outcome{}, err
		}
	}
	for r.emptyMailboxes(ctx); len(sp.Queue) > 0; r.emptyMailboxes(ctx) {
		a, err := r.exchange(ctx, &sp.Queue[0])
		if err != nil {
			return reconcile.Outcome{}, err
		}
		m := sp.Queue[0]
		if sp.Queue = sp.Queue[1:]; a.delivered {
			r.State.Read = append(r.State.Read, m.Mailbox)
		}
		r.takeIn(m, a)
		if err := r.checkpoint(ctx); err != nil {
			return reconcile.Outcome{}, err
		}
	}
	return r.spokenOutcome(), nil
}

func (r *runner) spokenOutcome() reconcile.Outcome {
	sp := r.Spoken
	if until := r.State.awaitedUntil(); sp.Deleting && !until.IsZero() {
		sp.Failed, sp.Said = true, append(sp.Said, fmt.Sprintf("the provider may yet answer a request that timed out, with an id that would be lost\n"+
			"Try again once it has, or after %s. If it never will: restack state forget '%s'", until.UTC().Format(time.RFC3339), r.job.Record.Address))
	}
	outcome := reconcile.Outcome{End: reconcile.Done, Message: lines(sp.Said), Doubt: sp.Doubt, Live: new(r.State.live()), Final: true}
	switch {
	case sp.Refused && !r.State.anySpoken():
		outcome.End, outcome.Live = reconcile.Refused, nil
	case sp.Refused:
		outcome.End = reconcile.Refused
	case sp.Failed:
		outcome.End = reconcile.Broke
	}
	return outcome
}

// takeIn applies an answer, and queues what CloudFormation would send next.
func (r *runner) takeIn(m message, a answer) {
	st, sp := &r.State, r.Spoken
	if !a.ok() {
		sp.Said = append(sp.Said, m.describe()+" "+a.problem)
	}
	r.track(m, a)
	switch {
	case m.Type == remove && a.ok():
		st.forget(m.To.ID)
	case m.Type == remove:
		sp.Failed = sp.Failed || sp.Deleting
		if a.silent && m.To.Mode == Invoke && st.Current != nil && st.Current.ID == m.To.ID {
			sp.Doubt = "the last Delete got no answer"
		}
	case m.Undo && a.ok():
		if sp.Doubt, st.Doubtful = "", nil; a.id != m.To.ID {
			sp.Said = append(sp.Said, "undoing it gave the id "+a.id+", which restack does not use")
		}
	case m.Undo:
	case a.ok():
		st.accept(m, a)
		sp.Queue = st.cleanUp()
	default:
		r.recover(m, a)
	}
}

// track remembers a request that the provider may still act on.
func (r *runner) track(m message, a answer) {
	st := &r.State
	unsure := a.refused && m.Type != remove && (r.job.Resumed || st.Unsure != nil && st.Unsure.ID == m.ID)
	if unsure {
		st.Unsure = &m
	} else if !a.refused {
		st.Unsure = nil
	}
	if m.To.Mode == Direct && !m.Undo && (a.silent || unsure) {
		m.Sent = time.Now()
		st.Unanswered = append(st.Unanswered, m)
	}
}

// recover follows a failed Create or Update. After silence it sends nothing, since the provider may still be at work.
func (r *runner) recover(m message, a answer) {
	st, sp := &r.State, r.Spoken
	sp.Failed, sp.Refused = true, a.refused
	switch {
	case a.refused:
	case m.Type == create && m.To.Mode == Direct:
		m.To.ID = a.id
		if st.abandon(m.To); !a.silent {
			sp.Queue = st.cleanUp()
		}
	case m.Type == update && (m.To.Mode == Direct || a.silent):
		// An Update that was to correct a doubt has nothing to undo, and undoing it would end the doubt.
		corrects := st.Current.got(m.To.Sent) && st.Doubtful != nil
		if !st.Current.got(m.To.Sent) {
			st.Doubtful = m.To.Sent
		}
		if sp.Doubt = "the last Update failed, and was not undone"; a.silent {
			return
		}
		if sp.Queue = r.stray(m, a); !corrects {
			undo := st.message(update, *st.Current)
			undo.Old, undo.Undo = m.To.Sent, true
			sp.Queue = append([]message{undo}, sp.Queue...)
		}
	}
}

// stray deals with another id in the answer to a failed Update. One that the
// provider did make is deleted. One that comes with FAILED is only reported:
// libraries make those up, and a Delete for it might remove the real resource.
func (r *runner) stray(m message, a answer) []message {
	if a.id == "" || a.id == m.To.ID {
		return nil
	}
	if !a.made {
		r.Spoken.Said = append(r.Spoken.Said, "its answer named the id "+a.id+", which restack does not use")
		return nil
	}
	m.To.ID = a.id
	r.State.abandon(m.To)
	return r.State.cleanUp()
}
