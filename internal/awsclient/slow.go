package awsclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// These count only the time spent waiting for the server, and never a consumer's.
const (
	// Each rateWindow must bring windowBytes, or the end of the body.
	rateWindow  = 30 * time.Second
	windowBytes = 30 << 10

	// ReadDeadline is how long a read may take if its length is not known.
	ReadDeadline = 15 * time.Minute
	// longestRead is for a body of known length, which may go on for as long as it is on course to end in time.
	longestRead = 12 * time.Hour
)

const checkTheServer = "Check the server and the network, or use a location that is faster to read"

// LimitError says that a read was given up for being too slow, or for having no end.
type LimitError struct {
	Problem, Advice string
	retry           bool
}

func (e *LimitError) Error() string { return e.Problem + "\n" + e.Advice }

// Timeout gives it the fewest of the SDK's retries.
func (e *LimitError) Timeout() bool { return true }

// RetryableError tells any of the SDK's retryers whether to make the call again.
func (e *LimitError) RetryableError() bool { return e.retry }

// AsLimit returns the LimitError in err's chain, or nil.
func AsLimit(err error) *LimitError {
	limit, _ := errors.AsType[*LimitError](err)
	return limit
}

// timedBody fails once its server has broken the least rate or the deadline.
type timedBody struct {
	body io.ReadCloser
	// cancel aborts the request that body answers.
	cancel context.CancelFunc
	length int64 // -1 if unknown
	// maxBytes, unless zero, is the most to accept.
	maxBytes int64
	// retry lets the SDK make the call again.
	retry bool

	total, window transfer
	err           error
}

type transfer struct {
	bytes  int64
	waited time.Duration
}

func (t *transfer) add(bytes int, waited time.Duration) {
	t.bytes += int64(bytes)
	t.waited += waited
}

func (b *timedBody) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	began, timer := time.Now(), time.AfterFunc(rateWindow-b.window.waited, b.cancel)
	n, err := b.body.Read(p)
	aborted, waited := !timer.Stop(), time.Since(began)
	b.total.add(n, waited)
	b.window.add(n, waited)
	if err != nil && (!aborted || err == io.EOF) {
		b.err = err
		return n, err
	}
	if limit := b.brokenLimit(aborted); limit != nil {
		b.cancel()
		limit.retry, b.err = b.retry, limit
	} else if b.window.bytes >= windowBytes {
		b.window = transfer{}
	}
	return n, b.err
}

func (b *timedBody) brokenLimit(windowEnded bool) *LimitError {
	switch {
	case windowEnded:
		return &LimitError{Advice: checkTheServer, Problem: fmt.Sprintf(
			"timed out: the server is too slow: it sent %d bytes in %s, and the least is 1 KiB a second", b.window.bytes, rateWindow)}
	case b.maxBytes > 0 && b.total.bytes > b.maxBytes:
		return &LimitError{Advice: "Check the endpoint, and any proxy before it", Problem: fmt.Sprintf(
			"the answer does not end: it is over %d MiB", b.maxBytes>>20)}
	case b.total.waited < ReadDeadline:
		return nil
	case b.length < 0 || b.total.bytes > b.length:
		return &LimitError{Advice: "Check that the location is a file. If it is a large one, have the server send its Content-Length", Problem: fmt.Sprintf(
			"timed out: the server is still sending after %s and %d bytes, and has not said how many there are", ReadDeadline, b.total.bytes)}
	case float64(b.total.bytes)/float64(b.length) < float64(b.total.waited)/float64(longestRead):
		return &LimitError{Advice: checkTheServer, Problem: fmt.Sprintf(
			"timed out: the server is too slow: it sent %d of %d bytes in %s, and would not end within %.0f hours",
			b.total.bytes, b.length, b.total.waited.Round(time.Minute), longestRead.Hours())}
	}
	return nil
}

func (b *timedBody) Close() error {
	defer b.cancel()
	return b.body.Close()
}
