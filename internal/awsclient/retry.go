package awsclient

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
)

const (
	throttleAttempts = 30
	firstDelay       = 100 * time.Millisecond
)

// newRetryer has no retry quota: a wide pass would spend it in its first second.
func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = throttleAttempts
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(backoff)
		o.Retryables = append([]retry.IsErrorRetryable{
			retry.NoRetryCanceledError{}, retry.IsErrorRetryableFunc(retryable),
		}, o.Retryables...)
	})
}

// retryable overrides the SDK's opinion where it has to.
func retryable(err error) aws.Ternary {
	switch {
	case isUnsent(err): // the provider has made its own retries
		return aws.FalseTernary
	case Code(err) == quotaCode:
		return aws.FalseTernary
	case IsThrottle(err), isRejection(err), errors.Is(err, io.ErrUnexpectedEOF):
		return aws.TrueTernary
	}
	return aws.UnknownTernary
}

// backoff ends the retries by returning err, once its kind has had its attempts.
func backoff(attempt int, err error) (time.Duration, error) {
	attempts, longest := patience(err)
	if attempt >= attempts {
		return 0, err
	}
	return rand.N(min(firstDelay<<min(max(attempt-1, 0), 10), longest)), nil
}

func patience(err error) (attempts int, longestDelay time.Duration) {
	switch {
	case IsThrottle(err):
		return throttleAttempts, 10 * time.Second
	case isRejection(err): // once more, with reloaded credentials
		return 2, firstDelay
	case isUnreachable(err), retry.TimeouterError{}.IsErrorTimeout(err).Bool():
		return 3, time.Second
	}
	return 10, 3 * time.Second
}

func isUnreachable(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return true
	}
	_, ok := errors.AsType[*net.DNSError](err)
	return ok || isUntrusted(err)
}
