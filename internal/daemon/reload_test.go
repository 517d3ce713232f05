package daemon

import (
	"strings"
	"testing"
	"time"

	"github.com/restack/restack/internal/passtest"
)

func TestReload(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, oneStack)
		s := launch(w, Options{Interval: 10 * time.Minute})
		w.Write("more.hcl", `stack "other" { template = "s3://src/other.yaml" }`)
		elapse(3 * time.Second)
		s.updates("other", 0)
		s.logged("RELOADING=1", 1)

		w.Config(`stack "app" {`)
		w.Put("app.yaml", version(1))
		elapse(12 * time.Minute)
		s.logged("config not reloaded", 1)
		s.runs("app", 1)

		w.Config(oneStack + `settings { state = "elsewhere.db" }`)
		elapse(3 * time.Second)
		s.logged("the state has moved", 1)
	})
}

func TestConfigThatCameBeforeItsFileIsLoaded(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, oneStack)
		s := launch(w, Options{Interval: time.Minute})
		w.Config(oneStack + `stack "other" {
  for_each = toset([file("name.txt")])
  name     = each.key
  template = "s3://src/other.yaml"
}`)
		elapse(3 * time.Minute)
		s.logged("config not reloaded", 1)
		w.Write("name.txt", "late")
		elapse(3 * time.Minute)
		s.runs("late", 0)
	})
}

func TestOldConfigStartsNothingAfterAReload(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, chain)
		w.Put("app.yaml", version(1))
		w.Put("next.yaml", version(7))
		s := launch(w, Options{Interval: time.Hour})
		w.Config(strings.Replace(chain, "user.yaml", "next.yaml", 1) + "\n")
		elapse(4 * time.Minute)
		s.updates("user", 1)
		s.runs("user", 7)
	})
}
