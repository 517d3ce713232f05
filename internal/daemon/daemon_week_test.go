package daemon

import (
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type footprint struct{ heap, goroutines, state int64 }

func (s *service) footprint() footprint {
	s.AWS.ResetCalls()
	runtime.GC()
	runtime.GC() // pools empty on the second
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	info, err := os.Stat(filepath.Join(s.Dir, ".restack", "state.db"))
	s.Must(err)
	return footprint{int64(memory.HeapAlloc), int64(runtime.NumGoroutine()), info.Size()}
}

// day is twenty hours of trouble, and four of calm that must end converged.
func (s *service) day(random *rand.Rand, day int) {
	names := []string{"app", "other", "user"}
	s.AWS.SetFaults(awsfake.Faults{Throttle: 0.05, ServerError: 0.05, LostReply: 0.05, StaleRead: 0.1})
	for hour := range 20 {
		key, n := names[random.IntN(len(names))]+".yaml", day*100+hour
		switch random.IntN(6) {
		case 0:
			s.AWS.DeleteObject("src", key)
		case 1:
			s.Put(key, failing(n, "broken"))
		case 2:
			s.AWS.ExpireCredentials(s.AWS.AccessKey(), true)
		default:
			s.Put(key, version(n))
		}
		elapse(time.Hour)
		s.AWS.ExpireCredentials(s.AWS.AccessKey(), false)
	}
	s.AWS.SetFaults(awsfake.Faults{})
	for _, name := range names {
		s.Put(name+".yaml", version(day))
	}
	elapse(4 * time.Hour)
	for _, name := range names {
		s.runs(name, day)
	}
}

func TestWeek(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, chain)
		s := launch(w, Options{Interval: 5 * time.Minute, Settle: 5 * time.Second, Glance: 5 * time.Minute, Log: slog.New(slog.DiscardHandler)})
		random := rand.New(rand.NewPCG(1, 2))
		var days []footprint
		for day := 1; day <= 7; day++ {
			s.day(random, day)
			days = append(days, s.footprint())
		}
		t.Logf("%+v", days)
		// The double shares the heap, and remembers every operation.
		early, late := days[1], days[6]
		if late.heap > early.heap+2<<20 || late.goroutines > early.goroutines || late.state > 1<<20 {
			t.Errorf("the footprint grew from %+v to %+v", early, late)
		}
		// What stopping frees is the daemon's own.
		if s.stop(); late.heap-s.footprint().heap > 512<<10 {
			t.Errorf("the daemon held %d bytes", late.heap-s.footprint().heap)
		}
		t.Logf("stopped: %+v", s.footprint())
		plan := w.Plan()
		for _, address := range []string{"stack.app", "stack.other", "stack.user"} {
			plan.Want(address, reconcile.Converged, store.None)
		}
	})
}
