package trigger

import "context"

const slotsPerHost = 64 // keeps thousands of callers within the open-file limit

// hostSlot is one read's place among those of the host that it is asking. It
// moves with a redirect, so that a slow host fills only its own slots. A nil
// one never waits.
type hostSlot struct {
	reader *Reader
	held   chan struct{}
}

// moveTo gives up any other host's slot, and waits for one of this host's.
func (s *hostSlot) moveTo(ctx context.Context, host string) error {
	if s == nil {
		return nil
	}
	slots := s.reader.slotsOf(host)
	if slots == s.held {
		return nil
	}
	s.release()
	select {
	case slots <- struct{}{}:
		s.held = slots
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *hostSlot) release() {
	if s.held != nil {
		<-s.held
		s.held = nil
	}
}

func (r *Reader) slotsOf(host string) chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.slots[host] == nil {
		r.slots[host] = make(chan struct{}, slotsPerHost)
	}
	return r.slots[host]
}
