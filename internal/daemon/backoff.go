package daemon

import (
	"errors"
	"time"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const maxBackoff = 15 * time.Minute

// backoff holds the addresses that are not looked at for a while.
type backoff map[string]retryWait

type retryWait struct {
	err   error
	delay time.Duration
	until time.Time
}

// repeatedError is an earlier error, reported in place of a look.
type repeatedError struct{ error }

func (e repeatedError) Unwrap() error { return e.error }

func (b backoff) errorDuringBackoff(address string) error {
	if r := b[address]; time.Now().Before(r.until) {
		return repeatedError{r.err}
	}
	return nil
}

// observe takes in a result. sent says that its pass sent a request for it.
func (b backoff) observe(r reconcile.Result, sent bool, interval time.Duration) {
	if _, repeated := errors.AsType[repeatedError](r.Err); repeated {
		return
	}
	if !needsBackoff(r, sent) {
		delete(b, r.Address)
		return
	}
	// One failure may be chance, so the next pass tries again.
	var delay time.Duration
	if last, again := b[r.Address]; again {
		delay = min(2*last.delay+interval, maxBackoff)
	}
	b[r.Address] = retryWait{r.Err, delay, time.Now().Add(delay)}
}

// needsBackoff is true of a failed look and of a refused request. A revision that
// failed in AWS has the engine's own schedule, and is still looked at, so that
// its fix is seen at once.
func needsBackoff(r reconcile.Result, sent bool) bool {
	if r.Err == nil {
		return false
	}
	failedInAWS := len(r.History) > 0 && r.History[len(r.History)-1].Result == store.Failed
	return r.Digest == "" || r.Action == store.None || sent && !failedInAWS
}
