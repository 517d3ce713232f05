// Package resource holds what the kinds of resource share: timeouts, and for
// those made from a template, its inputs, checks and three-way merge.
package resource

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Timeouts bound the waiting, not the operation. Zero is no limit.
type Timeouts struct {
	Create time.Duration `json:"create,omitempty"`
	Update time.Duration `json:"update,omitempty"`
	Delete time.Duration `json:"delete,omitempty"`
}

// ErrTimeout is wrapped by Within when its limit has passed.
var ErrTimeout = errors.New("stopped waiting at the timeout")

// Within bounds a wait, unless limit is zero.
func Within(ctx context.Context, limit time.Duration, wait func(context.Context) error) error {
	if limit == 0 {
		return wait(ctx)
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := wait(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%w of %s; the operation goes on\nRun again to attach to it", ErrTimeout, limit)
	}
	return err
}
