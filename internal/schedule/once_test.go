package schedule_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/restack/restack/internal/schedule"
)

// With a mutex in place of the channel, simulated time would stand still and this would hang.
func TestOnceComputesForAllWhoAsk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var once schedule.Once[int32]
		var calls atomic.Int32
		began := time.Now()
		ask := func() {
			got := once.Get(func() int32 {
				time.Sleep(time.Hour)
				return calls.Add(1)
			})
			if got != 1 || time.Since(began) != time.Hour {
				t.Errorf("got %d after %s", got, time.Since(began))
			}
		}
		var askers sync.WaitGroup
		for range 5 {
			askers.Go(ask)
		}
		askers.Wait()
		ask()
	})
}
