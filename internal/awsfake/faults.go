package awsfake

import (
	"slices"
	"strings"
	"time"
)

// Faults are probabilities for each call, from 0 to 1, and rate limits.
type Faults struct {
	Throttle    float64 // refused before any effect
	ServerError float64 // 500 before any effect
	LostReply   float64 // the effect happens, then the connection breaks
	StaleRead   float64 // DescribeStacks and DescribeStackEvents lag by up to 2 s
	SmallPage   float64 // a page holds one to three items

	// Limits on CloudFormation calls for each account and region, with a burst
	// of one second's worth. Zero is unlimited.
	ReadsPerSecond, WritesPerSecond float64
}

const maxStaleness = 2 * time.Second

// ObserverKey is an access key whose calls are never throttled, failed or lost, for a test's own reads.
const ObserverKey = "AKIAOBSERVER"

// SetFaults replaces the faults.
func (s *Server) SetFaults(f Faults) {
	defer s.lock()()
	s.opts.Faults = f
}

// Call is one request.
type Call struct {
	Time            time.Time
	Service, Action string // "cloudformation" and "UpdateStack"; "s3" and "GetObject"
	Account, Region string
	Anonymous       bool
	Stack           string // the name of the stack or stack set, even if asked for by id
	Token           string
	Bucket, Key     string
	VersionID       string
	Target          string // the function or topic

	Status                      int    // 0 until answered
	Code                        string // of the error, if any
	Lost                        bool   // the client got no reply
	RequestBytes, ResponseBytes int
}

// IsWrite reports whether the action is one that changes anything.
func (c Call) IsWrite() bool {
	return !slices.ContainsFunc([]string{"Describe", "List", "Get", "Head", "Assume"},
		func(verb string) bool { return strings.HasPrefix(c.Action, verb) })
}

// Calls returns the log, in order of completion.
func (s *Server) Calls() []Call {
	defer s.lock()()
	return slices.Clone(s.calls)
}

// ResetCalls empties the log.
func (s *Server) ResetCalls() {
	defer s.lock()()
	s.calls = nil
}

func (s *Server) log(c Call) {
	defer s.lock()()
	if !s.opts.NoLog {
		s.calls = append(s.calls, c)
	}
}

// Hook sees a call in the caller's goroutine with no lock held, so it may use
// the Server or block. An *APIError becomes the reply; any other error breaks
// the connection.
type Hook func(Call) error

// SetHooks sets what runs before each call, where an error or a cancelled
// request prevents the effect, and after it. Either may be nil.
func (s *Server) SetHooks(before, after Hook) {
	defer s.lock()()
	s.before, s.after = before, after
}

func (h Hook) call(q *request) error {
	if h == nil {
		return nil
	}
	return h(q.Call)
}

func (s *Server) roll(probability float64) bool {
	return probability > 0 && s.dice.Float64() < probability
}

func (s *Server) pageSize() int {
	if s.roll(s.opts.Faults.SmallPage) {
		return 1 + s.dice.IntN(3)
	}
	return 100
}

// readTime is the moment that a read answers from.
func (s *Server) readTime() time.Time {
	if s.roll(s.opts.Faults.StaleRead) {
		return s.clock.now.Add(-time.Duration(s.dice.Int64N(int64(maxStaleness))))
	}
	return s.clock.now
}

// refuse fails a call before it has any effect.
func (rg *region) refuse(q *request) error {
	s := rg.server
	throttled := s.roll(s.opts.Faults.Throttle) || !rg.withinRate(q)
	switch {
	case throttled && q.Service == "s3":
		return refusal(503, "SlowDown", "Please reduce your request rate.")
	case throttled && q.isJSON():
		return refusal(400, "ThrottlingException", "Rate exceeded")
	case throttled:
		return refusal(400, "Throttling", "Rate exceeded")
	case s.roll(s.opts.Faults.ServerError):
		return refusal(500, "InternalError", "We encountered an internal error. Please try again.")
	}
	return nil
}

func (rg *region) withinRate(q *request) bool {
	faults, now := rg.server.opts.Faults, rg.server.clock.now
	switch {
	case q.Service != "cloudformation":
		return true
	case q.IsWrite():
		return rg.writes.take(faults.WritesPerSecond, now)
	}
	return rg.reads.take(faults.ReadsPerSecond, now)
}

// allowance is a token bucket.
type allowance struct {
	tokens float64
	at     time.Time
}

func (a *allowance) take(rate float64, now time.Time) bool {
	if rate <= 0 {
		return true
	}
	a.tokens, a.at = min(max(rate, 1), a.tokens+rate*now.Sub(a.at).Seconds()), now
	if a.tokens < 1-1e-6 { // rounding must not refuse a client that keeps the rate exactly
		return false
	}
	a.tokens--
	return true
}
