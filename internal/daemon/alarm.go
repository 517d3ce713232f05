package daemon

import (
	"sync"
	"time"
)

// alarm rings at the earliest time that it has been set for. The pass that follows sets it for the next.
type alarm struct {
	mu    sync.Mutex
	at    time.Time
	timer *time.Timer
}

func (a *alarm) set(at time.Time, ring func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if !at.After(now) || a.at.After(now) && !at.Before(a.at) {
		return
	}
	if a.timer != nil && a.at.After(now) {
		a.timer.Stop()
	}
	a.at, a.timer = at, time.AfterFunc(at.Sub(now), ring)
}

func (a *alarm) stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.timer != nil {
		a.timer.Stop()
	}
}
