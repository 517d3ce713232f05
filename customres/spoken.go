package customres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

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
	existed := st.Current != nil
	if err := st.collect(ctx, o.session, o.provider()); err != nil {
		return err
	}
	if o.view.Record.Applied != nil && st.Current == nil {
		o.obs.Outside = []store.Reason{{Input: "it has been destroyed"}}
		if existed {
			o.obs.Noticed = "the provider deleted it after the timeout"
		}
	}
	if st.Late {
		o.obs.Overdue = true
		o.obs.Adjust = append(o.obs.Adjust, store.Reason{Input: "the provider answered after the timeout"})
	} else if st.Doubtful != nil {
		o.obs.Adjust = append(o.obs.Adjust, store.Reason{Input: "it may have the properties of an earlier Update"})
	}
	for _, old := range st.Leftovers {
		o.obs.Notes = append(o.obs.Notes, "the old resource "+old.ID+" has not been deleted; the next operation, or --force, tries again")
	}
	if o.replaces() {
		o.obs.Notes = append(o.obs.Notes, "the new provider creates it anew, and the old one then deletes "+st.Current.ID)
	}
	if o.replaces() && st.Current.Mode != o.Mode && !o.view.Force {
		o.obs.Obstacle = errors.New("a change of mode creates the resource anew and then deletes the old one, and their ids cannot show that they are one\n" +
			"If the Delete would leave the new one alone, use --force")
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
	case st.Late && st.Doubtful == nil && st.Current.got(want.Sent):
		// The late answer was to this very request, so only its clean-up is left.
		st.Late, r.Spoken.Queue = false, st.cleanUp()
		return json.Marshal(r)
	default:
		want.ID = st.Current.ID
		m = st.message(update, want)
		// A provider does nothing for properties that it takes to be unchanged.
		if m.Old = st.Current.Sent; st.Doubtful != nil && st.Current.got(want.Sent) {
			m.Old = st.Doubtful
		}
	}
	st.reuseID(&m)
	st.Latest, st.Late, r.Spoken.Queue = m.ID, false, []message{m}
	return json.Marshal(r)
}

func (s *state) message(what requestType, to instance) message {
	id := uuid.NewString()
	return message{Type: what, ID: id, To: to, Timeout: s.Timeouts.of(what), Mailbox: mailbox{s.Bucket, "restack/responses/" + id + ".json"}}
}

// reuseID lets the provider tell that m is a request which it may have had.
func (s *state) reuseID(m *message) {
	if old := s.Unsure; old != nil && old.Type == m.Type && old.To.provider == m.To.provider && old.To.ID == m.To.ID && old.To.got(m.To.Sent) {
		m.ID, m.Mailbox = old.ID, old.Mailbox
		s.Unanswered = slices.DeleteFunc(s.Unanswered, func(other message) bool { return other.ID == m.ID })
	}
}

func (s *state) cleanUp() (deletes []message) {
	for _, old := range s.Leftovers {
		deletes = append(deletes, s.message(remove, old))
	}
	return deletes
}

// farewell returns nil if there is nothing to delete.
func (s *state) farewell(ctx context.Context, session *awsclient.Session) (*spokenRequest, error) {
	if err := s.collect(ctx, session, provider{}); err != nil {
		return nil, err
	}
	queue := s.cleanUp()
	if s.Current != nil {
		queue = append(queue, s.message(remove, *s.Current))
	}
	if queue == nil && s.awaitedUntil().IsZero() {
		return nil, nil
	}
	return &spokenRequest{Queue: queue, Deleting: true}, nil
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
