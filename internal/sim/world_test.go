package sim

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/store"
)

// feature is what one file adds to a run. Every part is optional.
type feature struct {
	moves []move
	// sending sees each call before it has any effect, and ended each pass that no crash cut short.
	// Both run in the process's goroutines.
	sending func(awsfake.Call)
	ended   func(*pass)
	// removeObstacles takes away whatever would stop a pass from converging.
	removeObstacles func()
	// check runs once all has converged.
	check func()
}

type move struct {
	weight int
	do     func()
}

// featureSetups run in the order of their files' names.
var featureSetups []func(*world) feature

func register(setUp func(*world) feature) bool { //nolint:unparam // a result lets a declaration call it
	featureSetups = append(featureSetups, setUp)
	return true
}

// world is one run. Only the main goroutine rolls dice or makes moves.
type world struct {
	t      *testing.T
	random *rand.Rand
	aws    *awsfake.Server
	dir    string
	began  time.Time
	state  stateKind
	// records reads the state from outside any process.
	records  *store.Store
	features []feature

	stacks []*testStack
	// These are nil in a run without that feature.
	table     *table
	deletable *deletable
	// blocks is config text other than the stacks, and vars gives its variables their values.
	blocks []string
	vars   map[string]string

	running   sync.WaitGroup
	processes int
	approvals []approval

	mu  sync.Mutex
	log []string
}

// simulate sets up a world, plays it, lets it converge and checks it.
func simulate(t *testing.T, seed uint64, state stateKind, play func(*world)) {
	dir := tempDir(t)
	defer func() { _ = os.RemoveAll(dir) }()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), dir: dir, began: time.Now(), state: state, vars: map[string]string{}}
		defer func() {
			w.running.Wait()
			time.Sleep(time.Hour) // what a crashed process left retrying must end inside the bubble
			if t.Failed() || os.Getenv("RESTACK_SIM_SEED") != "" {
				t.Logf("RESTACK_SIM_SEED=%d\n%s\n%s", seed, w.config(), w.fullLog())
			}
		}()
		w.setUp(seed)
		play(w)
		w.convergeAndCheck()
	})
}

// tempDir prefers memory, since the state syncs each write.
func tempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "restack-sim-")
	if err != nil {
		return t.TempDir()
	}
	return dir
}

func (w *world) setUp(seed uint64) {
	w.aws = awsfake.New(awsfake.Options{
		Seed: seed, RejectResend: w.oneIn(2),
		OperationTime: pick(w, time.Second, 5*time.Second, 30*time.Second),
		Latency:       pick(w, time.Millisecond, 30*time.Millisecond, 400*time.Millisecond),
	})
	w.stacks = []*testStack{newTestStack("base"), newTestStack("app")}
	for _, setUp := range featureSetups {
		w.features = append(w.features, setUp(w))
	}
	w.write("restack.hcl", w.config())
	var err error
	observer := w.aws.Config()
	observer.Credentials = credentials.NewStaticCredentialsProvider(awsfake.ObserverKey, "secret", "")
	if w.records, err = w.state.open(w.t.Context(), w, observer); err != nil {
		w.t.Fatal(err)
	}
	w.aws.SetHooks(func(call awsfake.Call) error {
		for _, f := range w.features {
			if f.sending != nil {
				f.sending(call)
			}
		}
		return nil
	}, nil)
}

func (w *world) config() string {
	text := strings.Join(w.blocks, "\n") + "\n"
	for _, s := range w.stacks {
		text += s.block()
	}
	return text
}

// write replaces a file whole, since a process may be reading it.
func (w *world) write(name, text string) {
	path := filepath.Join(w.dir, name)
	w.failOn(os.WriteFile(path+".new", []byte(text), 0o600))
	w.failOn(os.Rename(path+".new", path))
}

func (w *world) move() {
	var weighted []func()
	for _, f := range w.features {
		for _, m := range f.moves {
			for range m.weight {
				weighted = append(weighted, m.do)
			}
		}
	}
	pick(w, weighted...)()
}

func (w *world) sleepRandomly() {
	most := pick(w, 20*time.Millisecond, time.Second, time.Second, 5*time.Second, 20*time.Second, 6*time.Minute)
	time.Sleep(time.Duration(w.random.Int64N(int64(most))))
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) failOn(err error) {
	if err != nil {
		w.failf("%v", err)
	}
}

func (w *world) failf(format string, args ...any) {
	w.t.Errorf(format, args...)
	w.logf("BROKEN: "+format, args...)
}

func (w *world) logf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = append(w.log, w.clock(time.Now())+" "+strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " | "))
}

func (w *world) clock(at time.Time) string { return fmt.Sprintf("%9.3f", at.Sub(w.began).Seconds()) }

// fullLog returns the log, and then what the double saw.
func (w *world) fullLog() string {
	text := strings.Join(w.log, "\n")
	for _, s := range w.stacks {
		for _, op := range w.aws.Operations(s.name) {
			text += fmt.Sprintf("\n%s to %s %s %s %q %s %v: %s",
				w.clock(op.Started), w.clock(op.Ended), s.name, op.Kind, op.Token, edition(op.Template), op.Parameters, op.Outcome)
		}
	}
	return text
}
