package daemon

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/passtest"
)

const (
	oneStack = `stack "app" { template = "s3://src/app.yaml" }` + "\n"
	chain    = oneStack + `stack "other" { template = "s3://src/other.yaml" }
stack "user" {
  template   = "s3://src/user.yaml"
  parameters = { In = stack.app.outputs.Out }
}
`
)

func version(n int) string { return failing(n, "") }

func failing(n int, why string) string {
	return fmt.Sprintf(`Parameters:
  In: {Type: String, Default: none}
Resources:
  T:
    Type: AWS::SNS::Topic
    Properties: {Version: %d, In: !Ref In, FakeFail: %q}
Outputs:
  Out: {Value: output-%d}
`, n, why, n)
}

// service is a daemon under test. Its log also holds what the supervisor is told.
type service struct {
	*passtest.World
	hangup chan os.Signal
	stop   func()

	mu  sync.Mutex
	log bytes.Buffer
}

func (s *service) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(p)
}

// deployed applies a config whose templates are all at version 0.
func deployed(w *passtest.World, text string) {
	for _, name := range []string{"app", "other", "user"} {
		w.Put(name+".yaml", version(0))
	}
	w.Config(text)
	w.Apply()
}

func launch(w *passtest.World, opts Options) *service {
	s := &service{World: w, hangup: make(chan os.Signal)}
	source, err := Load(config.Options{Path: w.Dir})
	w.Must(err)
	base := w.AWS.Config()
	opts.Source, opts.State, opts.Pool = source, w.State(), awsclient.NewPool(awsclient.Options{Base: &base})
	opts.Monitor, opts.Hangup = NewMonitor(), s.hangup
	opts.Supervisor = func(state string) { _, _ = fmt.Fprintln(s, state) }
	if opts.Log == nil {
		opts.Log = slog.New(slog.NewTextHandler(s, nil))
	}
	ctx, cancel := context.WithCancel(w.Context())
	ended := make(chan error)
	go func() { ended <- Run(ctx, opts) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		w.Must(<-ended)
	})
	w.Cleanup(s.stop)
	elapse(time.Second)
	return s
}

// elapse moves the simulated clock.
func elapse(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (s *service) logged(text string, want int) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Count(s.log.String(), text); got != want {
		s.Fatalf("%q is logged %d times, want %d:\n%s", text, got, want, &s.log)
	}
}

// updates checks how many operations a stack has had since its creation, and returns the last.
func (s *service) updates(name string, want int) awsfake.Operation {
	s.Helper()
	all := s.Stack(name).Operations
	if len(all)-1 != want {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.Fatalf("%s has had %d updates, want %d:\n%s", name, len(all)-1, want, &s.log)
	}
	return all[want]
}

func (s *service) runs(name string, n int) {
	s.Helper()
	if got := s.Stack(name); got.Outputs["Out"] != fmt.Sprint("output-", n) || !strings.HasSuffix(got.Status, "E_COMPLETE") {
		s.Fatalf("%s is %s with %v, want version %d", name, got.Status, got.Outputs, n)
	}
}
