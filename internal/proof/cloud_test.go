package proof

import (
	"slices"
	"strconv"
	"time"
)

// stack is a real resource. One operation runs at a time, and one that fails changes nothing.
type stack struct {
	// runs is zero until it exists.
	runs       revision
	operations []*operation
	// delayed is a request that the network has yet to deliver.
	delayed *attempt
}

type operation struct {
	*attempt
	// late says that it started when its sender no longer had the record.
	late          bool
	ended, failed bool
	endTick       int
	endTime       time.Time
}

func (s *stack) exists() bool { return s.runs != revision{} }

func (s *stack) last() *operation {
	if len(s.operations) == 0 {
		return nil
	}
	return s.operations[len(s.operations)-1]
}

func (s *stack) busy() bool { return s.last() != nil && !s.last().ended }

func (s *stack) lastSuccess() *operation {
	for _, op := range slices.Backward(s.operations) {
		if op.ended && !op.failed {
			return op
		}
	}
	return nil
}

func (s *stack) startedBy(token string) *operation {
	if i := slices.IndexFunc(s.operations, func(op *operation) bool { return op.token == token }); i >= 0 {
		return s.operations[i]
	}
	return nil
}

// ranSince reports whether the stack has run a matching revision at any time since tick.
func (s *stack) ranSince(tick int, match func(revision) bool) bool {
	for _, op := range slices.Backward(s.operations) {
		if !op.ended || op.failed {
			continue
		}
		if match(op.revision) {
			return true
		}
		if op.endTick < tick {
			break
		}
	}
	return false
}

// receive returns the operation that bears the attempt's token, or nil if the stack has moved on.
// A request that was delayed is taken whatever has happened since, unless it cannot be.
func (w *world) receive(a *attempt, delayed bool) *operation {
	r := a.resource
	if op := r.startedBy(a.token); op != nil {
		return op
	}
	creates := a.from == revision{}
	if r.busy() || creates == r.exists() || !delayed && a.stamp != len(r.operations) {
		w.say(r.address, "turns down", w.tokenName(a.token))
		return nil
	}
	op := &operation{attempt: a, late: delayed || a.lease.lost}
	r.operations = append(r.operations, op)
	if w.churn > 0 && r == w.churned {
		w.churn--
		w.publish(w.followedBy(r), traits{})
	}
	return op
}

// finish ends the operation that is running on r, if there is one.
func (w *world) finish(r *resource) {
	if r.busy() {
		w.end(r.last(), w.breaks(r, r.last().revision))
	}
}

func (w *world) end(op *operation, failed bool) {
	op.ended, op.failed, op.endTick, op.endTime = true, failed, w.tick, time.Now()
	if failed {
		w.say(op.resource.address, "fails on", op.revision.String())
		return
	}
	op.resource.runs, w.lastChange = op.revision, w.tick
	w.say(op.resource.address, "runs", op.revision.String())
}

// deliver lets r's delayed request arrive.
func (w *world) deliver(r *resource) {
	a := r.delayed
	r.delayed = nil
	w.say(w.tokenName(a.token), "arrives late at", r.address)
	w.receive(a, true)
}

// tokenName numbers tokens as they appear, since they are random.
func (w *world) tokenName(token string) string {
	if !slices.Contains(w.tokens, token) {
		w.tokens = append(w.tokens, token)
	}
	return "t" + strconv.Itoa(1+slices.Index(w.tokens, token))
}
