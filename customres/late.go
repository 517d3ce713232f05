package customres

import (
	"context"
	"net/http"
	"time"

	"github.com/restack/restack/internal/awsclient"
)

// collect takes in the answers that came after their timeout. wanted is the provider that the spec names now.
func (s *state) collect(ctx context.Context, session *awsclient.Session, wanted provider) error {
	clampSent(s.Unanswered)
	var waiting []message
	for _, m := range s.Unanswered {
		// The time is read first, so that an answer at the last moment is still found.
		expired := time.Since(m.Sent) > m.urlLife()
		switch a, found, err := m.fetch(ctx, session, s.StackID); {
		case err != nil && (!expired || !isBucketGone(err)):
			return err
		case found:
			s.takeInLate(m, a, wanted)
		case !expired:
			waiting = append(waiting, m)
		}
	}
	s.Unanswered = waiting
	return nil
}

// clampSent dates from now each message that a machine whose clock is ahead has dated in the future.
// It reports whether there was one. Unless that is stored, each process would start the wait again.
func clampSent(messages []message) (changed bool) {
	now := time.Now()
	for i := range messages {
		if messages[i].Sent.After(now) {
			messages[i].Sent, changed = now, true
		}
	}
	return changed
}

func (s *state) takeInLate(m message, a answer, wanted provider) {
	if s.Read = append(s.Read, m.Mailbox); s.Unsure != nil && s.Unsure.ID == m.ID {
		s.Unsure = nil
	}
	// The config has gone back to the provider that made Current, which must then stay.
	reverted := s.Current != nil && s.Current.provider == wanted && m.To.provider != wanted
	switch {
	case m.Type == remove:
		if a.ok() {
			s.forget(m.To.ID)
		}
	case a.ok() && m.ID == s.Latest && !reverted:
		s.accept(m, a)
		s.Late = true
	case a.ok() && s.Current != nil && s.Current.ID == a.id && (m.Type == update || m.To.provider == s.Current.provider):
		// It has ended after the request that took its place.
		if !s.Current.got(m.To.Sent) {
			s.Doubtful, s.Late = m.To.Sent, true
		}
	case a.ok() || m.Type == create:
		m.To.ID = a.id
		s.abandon(m.To)
		s.Late = s.Late || reverted && len(s.Leftovers) > 0
	}
}

// awaitedUntil is how long an answer may still bring an id. It is zero if none can.
func (s *state) awaitedUntil() (until time.Time) {
	for _, m := range s.Unanswered {
		if end := m.Sent.Add(m.urlLife()); m.Type != remove && end.After(until) {
			until = end
		}
	}
	return until
}

// isBucketGone tells a mailbox that will never be read from an error that may pass.
func isBucketGone(err error) bool {
	status := awsclient.StatusCode(err)
	return status == http.StatusNotFound || status == http.StatusMovedPermanently
}
