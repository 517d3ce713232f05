package resource

import (
	"errors"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

// Observe looks again, a few times, if content moves while it is read.
// look returns its observation even with an error, which may quote its secrets.
func Observe(look func() (*reconcile.Observation, error)) (*reconcile.Observation, error) {
	for tries := 1; ; tries++ {
		obs, err := look()
		if err == nil {
			return obs, nil
		}
		if !errors.Is(err, trigger.ErrMoved) || tries == 3 {
			return nil, secret.Error(err, obs.Secrets)
		}
	}
}
