package daemon

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
)

const slowUsers = 40

// stallReads keeps every read of the bucket "slow" from ending until the function that it returns is called.
func stallReads(w *passtest.World) (release func()) {
	released := make(chan struct{})
	w.AWS.SetHooks(func(c awsfake.Call) error {
		if c.Bucket == "slow" {
			<-released
		}
		return nil
	}, nil)
	return sync.OnceFunc(func() { close(released) })
}

func TestSlowOriginDelaysOnlyItsUsers(t *testing.T) {
	for name, c := range map[string]struct {
		arguments, more string
		objects         int
	}{
		"one template":    {`template = "s3://slow/0.yaml"`, "", 1},
		"a template each": {`template = "s3://slow/${count.index}.yaml"`, "", slowUsers},
		"a source": {
			"template = \"s3://src/user.yaml\"\nparameters = { In = source.slow.sha256 }", `source "slow" { url = "s3://slow/0.yaml" }`, 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				publish := func(n int) {
					for i := range c.objects {
						w.AWS.PutObject("slow", fmt.Sprint(i, ".yaml"), []byte(version(n)))
					}
				}
				publish(0)
				// The users come first, so that they would take every reader's place.
				deployed(w, fmt.Sprintf("stack \"all\" {\ncount = %d\n%s\n}\n%s\n", slowUsers, c.arguments, c.more)+chain)
				s := launch(w, Options{Interval: time.Minute})
				release := stallReads(w)
				defer release()
				publish(1)

				for n := 1; n <= 3; n++ {
					elapse(2 * time.Minute)
					w.Put("app.yaml", version(n))
					elapse(time.Minute + 10*time.Second)
					s.updates("app", n)
					elapse(2 * time.Minute)
					s.updates("user", n)
				}
				s.updates("all-0", 0)

				release()
				elapse(20 * time.Minute)
				for i := range slowUsers {
					s.updates(fmt.Sprint("all-", i), 1)
				}
			})
		})
	}
}

func TestSlowOriginDoesNotLetProdPassItsCanary(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.PutObject("slow", "flag", []byte("on"))
		deployed(w, `source "slow" { url = "s3://slow/flag" }
stack "canary" {
  template = "s3://src/app.yaml"
  triggers = source.slow.sha256
}
stack "prod" {
  template   = "s3://src/app.yaml"
  depends_on = [stack.canary]
}
stack "other" { template = "s3://src/other.yaml" }`)
		s := launch(w, Options{Interval: time.Minute})
		release := stallReads(w)
		defer release()
		w.Put("app.yaml", version(1))
		w.Put("other.yaml", version(1))
		elapse(5 * time.Minute)
		s.updates("other", 1)
		s.updates("prod", 0)

		release()
		elapse(20 * time.Minute)
		if canary, prod := s.updates("canary", 1), s.updates("prod", 1); prod.Started.Before(canary.Ended) {
			t.Errorf("prod began at %s, and the canary ended at %s", prod.Started, canary.Ended)
		}
	})
}
