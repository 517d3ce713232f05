package schedule

import "sync"

// Claims keeps each key in one pair of hands. The zero value is ready.
type Claims[K comparable] struct {
	held sync.Map
}

// Take claims key, and reports false if it is claimed already.
func (c *Claims[K]) Take(key K) bool {
	_, taken := c.held.LoadOrStore(key, struct{}{})
	return !taken
}

// Release ends the claim on key.
func (c *Claims[K]) Release(key K) { c.held.Delete(key) }

// Taken reports whether key is claimed.
func (c *Claims[K]) Taken(key K) bool {
	_, taken := c.held.Load(key)
	return taken
}
