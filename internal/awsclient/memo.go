package awsclient

import (
	"context"
	"sync"
	"time"
)

const (
	// failureLife spares a crowd of callers from repeating one slow failure.
	failureLife = 2 * time.Second
	// computeTimeout bounds work that no caller can cancel.
	computeTimeout = 5 * time.Minute
)

// memo computes each key's value once for all callers. The zero value is ready.
type memo[K comparable, V any] struct {
	expiry  func(V) time.Time // optional; the zero time means never
	mu      sync.Mutex
	results map[K]*result[V]
}

type result[V any] struct {
	done    chan struct{}
	value   V
	err     error
	expires time.Time // guarded by the memo's mutex
}

// get runs compute apart from ctx, so a caller that gives up fails nobody else.
func (m *memo[K, V]) get(ctx context.Context, key K, compute func(context.Context) (V, error)) (V, error) {
	var zero V
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	res, first := m.claim(key)
	if first {
		go m.fill(context.WithoutCancel(ctx), res, compute)
	}
	select {
	case <-res.done:
		return res.value, res.err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}

func (m *memo[K, V]) claim(key K) (res *result[V], first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if res := m.results[key]; res != nil && (res.expires.IsZero() || time.Now().Before(res.expires)) {
		return res, false
	}
	if m.results == nil {
		m.results = map[K]*result[V]{}
	}
	res = &result[V]{done: make(chan struct{})}
	m.results[key] = res
	return res, true
}

func (m *memo[K, V]) fill(ctx context.Context, res *result[V], compute func(context.Context) (V, error)) {
	defer close(res.done)
	ctx, cancel := context.WithTimeout(ctx, computeTimeout)
	defer cancel()
	value, err := compute(ctx)

	m.mu.Lock()
	defer m.mu.Unlock()
	res.value, res.err = value, err
	if err != nil {
		res.expires = time.Now().Add(failureLife)
	} else if m.expiry != nil {
		res.expires = m.expiry(value)
	}
}

// peek returns the key's value if it has been computed.
func (m *memo[K, V]) peek(key K) (value V, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	res := m.results[key]
	if res == nil {
		return value, false
	}
	select {
	case <-res.done:
		return res.value, res.err == nil
	default:
		return value, false
	}
}
