package schedule

import "sync"

// Once computes one value for all who ask. Unlike [sync.Once] it waits on a
// channel, so that simulated time can pass meanwhile. The zero value is ready.
type Once[V any] struct {
	mu    sync.Mutex
	done  chan struct{}
	value V
}

// Get returns the value, which the first caller computes.
func (o *Once[V]) Get(compute func() V) V {
	o.mu.Lock()
	first := o.done == nil
	if first {
		o.done = make(chan struct{})
	}
	o.mu.Unlock()
	if first {
		o.value = compute()
		close(o.done)
	}
	<-o.done
	return o.value
}
