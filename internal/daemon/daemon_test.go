package daemon

import (
	"fmt"
	"testing"
	"time"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/store"
)

func TestChangeIsSeenWithinOneInterval(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, oneStack)
		s := launch(w, Options{Interval: time.Minute})
		for n := 1; n <= 10; n++ {
			w.Put("app.yaml", version(n))
			elapse(time.Minute)
			s.updates("app", n)
			elapse(2*time.Minute + time.Duration(n)*7*time.Second)
		}
		s.logged("operation started", 10)
		s.logged("result=succeeded", 10)
		s.logged("output-", 0)
	})
}

func TestJitterOnlyShortens(t *testing.T) {
	for range 1000 {
		if gap := jitter(time.Minute); gap > time.Minute || gap < 54*time.Second {
			t.Fatalf("the gap is %v", gap)
		}
	}
}

func TestSlowStackDelaysOnlyItsDependants(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, chain)
		w.AWS.SetOperationTime(40 * time.Minute)
		w.Put("app.yaml", version(1))
		s := launch(w, Options{Interval: time.Minute})
		w.AWS.SetOperationTime(time.Minute)
		w.Put("other.yaml", version(1))
		w.Put("user.yaml", version(1))
		elapse(3 * time.Minute)
		s.runs("other", 1)
		elapse(36 * time.Minute)
		s.updates("user", 0)
		elapse(4 * time.Minute)
		if got := s.updates("user", 1).Parameters["In"]; got != "output-1" {
			t.Errorf("the dependant was given %s", got)
		}
		s.logged("output-", 0)
	})
}

func TestChangesDuringAnUpdateCollapse(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, oneStack)
		w.AWS.SetOperationTime(10 * time.Minute)
		w.Put("app.yaml", version(1))
		s := launch(w, Options{Interval: time.Minute})
		for n := 2; n <= 5; n++ {
			w.Put("app.yaml", version(n))
			elapse(2 * time.Minute)
		}
		elapse(20 * time.Minute)
		s.updates("app", 2)
		s.runs("app", 5)
	})
}

func TestUploadOfManyFilesIsOneUpdate(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		root := "Resources:\n"
		for i := range 6 {
			w.Put(fmt.Sprint(i, ".yaml"), version(0))
			root += fmt.Sprintf("  C%d: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://src.s3.amazonaws.com/%d.yaml'}}\n", i, i)
		}
		w.Put("app.yaml", root)
		w.Config(oneStack)
		w.Apply()
		s := launch(w, Options{Interval: 500 * time.Millisecond, Settle: 5 * time.Second})
		var last time.Time
		for i := range 6 {
			w.Put(fmt.Sprint(i, ".yaml"), version(1))
			last = time.Now()
			elapse(400 * time.Millisecond)
		}
		elapse(30 * time.Second)
		w.AWS.Wait()
		elapse(time.Minute)
		if still := s.updates("app", 1).Started.Sub(last); still < 5*time.Second {
			t.Errorf("the update began %v after the last file", still)
		}
	})
}

func TestStopAndAttach(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, oneStack)
		w.Put("app.yaml", version(1))
		s := launch(w, Options{Interval: time.Hour, Watchdog: 30 * time.Second})
		elapse(20 * time.Second)
		asked := time.Now()
		if s.stop(); time.Since(asked) >= 5*time.Second {
			t.Errorf("stopping took %v", time.Since(asked))
		}
		for text, n := range map[string]int{"READY=1": 1, "WATCHDOG=1": 2, "STOPPING=1": 1, "ERROR": 0} {
			s.logged(text, n)
		}
		s = launch(w, Options{Interval: time.Hour})
		elapse(2 * time.Minute)
		s.logged("attaching", 1)
		s.logged("result=succeeded", 1)
		s.updates("app", 1)
	})
}

func TestResumeActsAtOnce(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		deployed(w, oneStack)
		pause := func(paused bool) {
			w.Must(w.State().Steer(w.Context(), w.Records()[0].Key, func(c *store.Control) { c.Paused = paused }))
		}
		pause(true)
		w.Put("app.yaml", version(1))
		s := launch(w, Options{Interval: time.Hour})
		s.updates("app", 0)
		pause(false)
		elapse(time.Second)
		s.updates("app", 1)
	})
}
