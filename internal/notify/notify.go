// Package notify tells webhooks and SNS topics what passes did. Start with [New].
//
// A result becomes occurrences (event.go), which wait in a target's outbox
// (outbox.go) until they are grouped into messages (message.go) and sent (send.go).
package notify

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// grace is how long marks may still be cleared after Close has given up.
const grace = 500 * time.Millisecond

// Options configure a Notifier.
type Options struct {
	// State holds the marks that keep two processes from sending one event.
	State *store.Store
	Pool  *awsclient.Pool
	// Warn is told, from many goroutines, what was not delivered. No error holds a URL.
	Warn func(error)
}

// Notifier sends messages in the background. It is safe for concurrent use.
type Notifier struct {
	opts   Options
	client *http.Client
	// sending ends when Close gives up, and clearing a little later.
	sending, clearing         context.Context
	stopSending, stopClearing context.CancelFunc
	closing                   chan struct{}
	running                   sync.WaitGroup

	// mu guards the outboxes too. It is never held over I/O.
	mu       sync.Mutex
	closed   bool
	outboxes map[string]*outbox
}

// New returns a Notifier, which has a goroutine for a target only while there is something to send to it.
func New(opts Options) *Notifier {
	n := &Notifier{opts: opts, client: &http.Client{CheckRedirect: sameOrigin}, closing: make(chan struct{}), outboxes: map[string]*outbox{}}
	n.sending, n.stopSending = context.WithCancel(context.Background())
	n.clearing, n.stopClearing = context.WithCancel(context.Background())
	return n
}

// Add queues whatever in r is news to each target. It never blocks, and does nothing after Close.
func (n *Notifier) Add(targets []Target, r reconcile.Result) {
	if len(targets) == 0 {
		return
	}
	found := occurrences(r)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return
	}
	for _, t := range targets {
		box := n.outboxes[t.Name]
		if box == nil {
			box = &outbox{Notifier: n, seen: map[subject]string{}}
			n.outboxes[t.Name] = box
		}
		box.target = t
		for _, o := range found {
			box.add(o)
		}
	}
}

// Close sends what is queued. If ctx ends first it gives up, and takes at
// most half a second more to clear the marks of what was not delivered.
func (n *Notifier) Close(ctx context.Context) {
	n.mu.Lock()
	if !n.closed {
		n.closed = true
		close(n.closing)
	}
	n.mu.Unlock()
	defer n.stopClearing()
	defer n.stopSending()
	done := make(chan struct{})
	go func() {
		n.running.Wait()
		close(done)
	}()
	select {
	case <-done:
		return
	case <-ctx.Done():
		n.stopSending()
	}
	select {
	case <-done:
	case <-time.After(grace):
	}
}
