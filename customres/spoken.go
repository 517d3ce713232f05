package customres

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// spokenRequest is for the modes in which restack speaks to the provider itself.
// It is checkpointed after each answer, so that a clean-up survives a crash.
type spokenRequest struct {
	// Queue is what is still to send. Its first message may have been sent.
	Queue []message `json:"queue"`
	// Deleting says that nothing is to remain.
	Deleting bool `json:"deleting,omitempty"`

	// These are the outcome so far.
	Failed  bool     `json:"failed,omitempty"`
	Refused bool     `json:"refused,omitempty"`
	Doubt   string   `json:"doubt,omitempty"`
	Said    []string `json:"said,omitempty"`
}

func (o *observer) observeSpoken(ctx context.Context) error {
	st := &o.state
	if err := st.collect(ctx, o.session); err != nil {
		return err
	}
	if st.Late {
		o.obs.Overdue = true
		o.obs.Adjust = append(o.obs.Adjust, store.Reason{Input: "the provider answered after the timeout"})
	}
	for _, old := range st.Leftovers {
		o.obs.Notes = append(o.obs.Notes, "the old resource "+old.ID+" has not been deleted; the next operation, or --force, tries again")
	}
	if o.replaces() {
		o.obs.Notes = append(o.obs.Notes, "the new provider creates it anew, and the old one then deletes "+st.Current.ID)
	}
	o.obs.Exists, o.obs.Prepare = st.Current != nil, o.prepareSpoken
	return nil
}

func (o *observer) prepareSpoken(context.Context, reconcile.Change) (json.RawMessage, error) {
	r := request{State: o.state, Spoken: &spokenRequest{}}
	st, want := &r.State, o.wanted()
	if st.StackID == "" {
		key := o.view.Record.Key
		st.StackID = fmt.Sprintf("arn:%s:cloudformation:%s:%s:stack/%s/%s", o.session.Partition, key.Region, key.Account, key.Name, uuid.NewString())
	}
	var m message
	switch {
	case st.Current == nil || o.replaces():
		m = st.message(create, want)
	case st.Late && st.Current.got(want.Sent):
		// The late answer was to this very request, so only its clean-up is left.
		st.Late, r.Spoken.Queue = false, st.cleanUp()
		return json.Marshal(r)
	default:
		want.ID = st.Current.ID
		m = st.message(update, want)
		m.Old = st.Current.Sent
	}
	st.Latest, st.Late, r.Spoken.Queue = m.ID, false, []message{m}
	return json.Marshal(r)
}

func (s *state) message(what requestType, to instance) message {
	id := uuid.NewString()
	return message{Type: what, ID: id, To: to, Timeout: s.Timeouts.of(what), Mailbox: mailbox{s.Bucket, "restack/responses/" + id + ".json"}}
}

func (s *state) cleanUp() (deletes []message) {
	for _, old := range s.Leftovers {
		deletes = append(deletes, s.message(remove, old))
	}
	return deletes
}

// farewell returns nil if there is nothing to delete.
func (s *state) farewell(ctx context.Context, session *awsclient.Session) (*spokenRequest, error) {
	if err := s.collect(ctx, session); err != nil {
		return nil, err
	}
	queue := s.cleanUp()
	if s.Current != nil {
		queue = append(queue, s.message(remove, *s.Current))
	}
	if queue == nil {
		return nil, nil
	}
	return &spokenRequest{Queue: queue, Deleting: true}, nil
}

// collect takes in the answers that came after their timeout.
func (s *state) collect(ctx context.Context, session *awsclient.Session) error {
	var waiting []message
	for _, m := range s.Unanswered {
		// The time is read first, so that an answer at the last moment is still found.
		expired := time.Since(m.Sent) > m.urlLife()
		a, found, err := m.fetch(ctx, session, s.StackID)
		switch {
		case err != nil && (!expired || !isBucketGone(err)):
			return err
		case !found:
			if !expired {
				waiting = append(waiting, m)
			}
			continue
		case a.ok() && m.ID == s.Latest:
			s.accept(m, a)
			s.Late = true
		case a.ok() || m.Type == create:
			m.To.ID = a.id
			s.abandon(m.To)
		}
		s.Read = append(s.Read, m.Mailbox)
	}
	s.Unanswered = waiting
	return nil
}

// isBucketGone tells a mailbox that will never be read from an error that may pass.
func isBucketGone(err error) bool {
	status := awsclient.StatusCode(err)
	return status == http.StatusNotFound || status == http.StatusMovedPermanently
}

// accept takes in a successful Create or Update.
func (s *state) accept(m message, a answer) {
	old, in := s.Current, m.To
	if a.id != "" {
		in.ID = a.id
	} else if in.ID == "" {
		in.ID = m.ID // invoke mode needs no id, and this one is random
	}
	s.become(in, a.data, a.noEcho)
	// An invoked function is not told which id to delete, so a new id from it replaces nothing.
	if old != nil && (m.Type == create || in.Mode != Invoke) {
		s.abandon(*old)
	}
}

func (r *runner) runSpoken(ctx context.Context) (reconcile.Outcome, error) {
	sp := r.Spoken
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
	live := r.State.live()
	outcome := reconcile.Outcome{End: reconcile.Done, Message: lines(sp.Said), Doubt: sp.Doubt, Live: &live, Final: true}
	if sp.Refused {
		outcome.End = reconcile.Refused
	} else if sp.Failed {
		outcome.End = reconcile.Broke
	}
	return outcome, nil
}

// takeIn applies an answer, and queues what CloudFormation would send next.
func (r *runner) takeIn(m message, a answer) {
	st, sp := &r.State, r.Spoken
	if !a.ok() {
		sp.Said = append(sp.Said, m.describe()+" "+a.problem)
	}
	switch {
	case m.Type == remove && a.ok():
		if st.Leftovers = slices.DeleteFunc(st.Leftovers, func(old instance) bool { return old.ID == m.To.ID }); st.Current != nil && st.Current.ID == m.To.ID {
			st.Current, st.Data = nil, nil
		}
	case m.Type == remove:
		sp.Failed = sp.Failed || sp.Deleting
	case m.Undo && a.ok():
		if sp.Doubt = ""; a.id != m.To.ID {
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

// recover follows a failed Create or Update. After silence it sends nothing, since the provider may still be at work.
func (r *runner) recover(m message, a answer) {
	st, sp := &r.State, r.Spoken
	sp.Failed, sp.Refused = true, a.refused
	if m.To.Mode == Direct && (a.silent || a.refused && r.job.Resumed) {
		m.Sent = time.Now()
		st.Unanswered = append(st.Unanswered, m)
	}
	switch {
	case a.refused:
	case m.Type == create && m.To.Mode == Direct:
		m.To.ID = a.id
		if st.abandon(m.To); !a.silent {
			sp.Queue = st.cleanUp()
		}
	case m.Type == update && (m.To.Mode == Direct || a.silent):
		if sp.Doubt = "the last Update failed, and was not undone"; !a.silent {
			undo := st.message(update, *st.Current)
			undo.Old, undo.Undo = m.To.Sent, true
			sp.Queue = append([]message{undo}, r.stray(m, a)...)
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
