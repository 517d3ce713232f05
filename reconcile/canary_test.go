package reconcile_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

// wantThirdEditionWaited checks that prod has had no more than sent updates, unless the canary has had both of its own.
func (s stages) wantThirdEditionWaited(sent int) {
	s.Helper()
	if s.updates("prod") > sent && s.updates("canary") < 2 {
		s.Fatal("prod was sent an edition that the canary never ran")
	}
	wantAllConverged(s.World)
	if canary, prod := s.updates("canary"), s.updates("prod"); canary != 2 || prod != sent+1 {
		s.Fatalf("in the end the canary has had %d updates and prod %d, want 2 and %d", canary, prod, sent+1)
	}
}

func TestReleaseWhileAttachingWaitsForTheCanary(t *testing.T) {
	eachSharing(t, false, func(s stages) {
		ctx, kill := context.WithCancel(s.Context())
		defer kill()
		s.release("2")
		s.duringUpdate("prod", kill)
		_, _ = s.Try(ctx, apply, reconcile.Pass{})
		time.AfterFunc(5*time.Second, func() { s.release("3") })
		s.Apply()
		s.wantThirdEditionWaited(1)
	})
}

func TestReleaseDuringAStackBetweenWaitsForTheCanary(t *testing.T) {
	eachSharing(t, true, func(s stages) {
		s.release("2")
		publish(s.World, "mid 2", "mid")
		s.duringUpdate("mid", func() { s.release("3") })
		s.Apply()
		s.wantThirdEditionWaited(0)
	})
}

func TestReleaseDuringProdsOwnUpdateWaitsForTheCanary(t *testing.T) {
	eachSharing(t, true, func(s stages) {
		s.release("2")
		s.duringUpdate("prod", func() { s.release("3") })
		s.Apply()
		s.wantThirdEditionWaited(1)
	})
}

func TestNarrowedPassWaitsForTheCanary(t *testing.T) {
	for name, c := range map[string]struct {
		between bool
		narrow  func(prod string) reconcile.Pass
	}{
		"by address": {false, func(prod string) reconcile.Pass { return byAddress(prod) }},
		"forced":     {true, func(prod string) reconcile.Pass { return reconcile.Pass{Addresses: []string{prod}, Force: true} }},
		"by content": {true, func(string) reconcile.Pass { return hookFor("own.txt") }},
	} {
		t.Run(name, func(t *testing.T) {
			eachSharing(t, c.between, func(s stages) {
				pass := c.narrow(s.prod)
				s.release("2")
				s.Put("own.txt", "2")
				r := resultFor(s.Pass(apply, pass).All, s.prod)
				s.Writes()
				if command := "restack apply " + s.canary; r.Why == nil || !strings.Contains(r.Why.Text, command) {
					s.Errorf("why is %+v, want it to hold %q", r.Why, command)
				}
				wantAgreement(s.World, pass, answers{s.prod: {blocked, "dependency", s.canary}})

				s.Pass(apply, byAddress(s.canary)).Want(s.canary, converged, "update")
				s.Pass(apply, pass).Want(s.prod, converged, "update")
			})
		})
	}
}

func TestImporterWaitsForItsCanary(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.CreateBucket("copies", awsfake.Bucket{})
		w.Put("canary.yaml", nestsShared+"Outputs:\n  O: {Value: v, Export: {Name: canary-id}}\n")
		w.Put("prod.yaml", nestsShared+"  T: {Type: AWS::SNS::Topic, Properties: {In: !ImportValue canary-id}}\n")
		w.Config(block("prod", withCopies) + block("canary", withCopies))
		releaseTemplate(w, "1")
		wantAllConverged(w)
		releaseTemplate(w, "2")
		wantAgreement(w, byAddress("stack.prod"), answers{"stack.prod": {blocked, "dependency", "stack.canary"}})
		w.Pass(apply, hookFor("shared.yaml"))
		wantCalled(w, "UpdateStack", "canary", "prod")
	})
}

func TestEveryCanaryOfABlockComesFirst(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("canary", "count = 2") + "stack \"prod\" {\n template = \"s3://src/canary.yaml\"\n depends_on = [stack.canary]\n}")
		publish(w, "1", "canary")
		w.Apply()
		publish(w, "2", "canary")
		w.Pass(apply, byAddress("stack.canary[0]", "stack.prod"))
		wantCalled(w, "UpdateStack", "canary-0")
		wantAgreement(w, byAddress("stack.prod"), answers{"stack.prod": {blocked, "dependency", "stack.canary[1]"}})
	})
}

func TestNarrowedPassWritesNoAncestor(t *testing.T) {
	const prod = "stack \"prod\" {\n template = \"s3://src/canary.yaml\"\n depends_on = [stack.canary]\n}"
	for name, arrange := range map[string]func(*passtest.World){
		"never deployed": func(*passtest.World) {},
		"fixed since it failed": func(w *passtest.World) {
			w.Apply()
			w.Put("canary.yaml", topic("2", "boom"))
			w.Apply()
			publish(w, "3", "canary")
		},
		"due to be tried again": func(w *passtest.World) {
			w.Apply()
			w.Put("canary.yaml", topic("2", "boom"))
			w.Apply()
			time.Sleep(6 * time.Minute)
		},
		"its request is unsent": func(w *passtest.World) {
			w.Apply()
			publish(w, "2", "canary")
			leaveUnsent(w, "UpdateStack", w.Apply)
		},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(block("canary") + prod)
				publish(w, "1", "canary")
				arrange(w)
				results := w.Pass(apply, byAddress("stack.prod"))
				w.Writes()
				answers{"stack.prod": {blocked, "dependency", "stack.canary"}}.check(w, "apply", results.All)
			})
		})
	}
}

func TestNarrowedPassCreatesAnAncestorThatSharesNothing(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "a1", "a")
		publish(w, "b1", "b")
		w.Config(block("a") + block("b", uses("a")))
		w.Pass(apply, byAddress("stack.b")).Want("stack.b", converged, "create")
		wantCalled(w, "CreateStack", "a", "b")

		publish(w, "a2", "a")
		publish(w, "b2", "b")
		w.Pass(apply, byAddress("stack.b")).Want("stack.b", converged, "update")
		wantCalled(w, "UpdateStack", "b")

		// A release that is copied to each region's bucket is one content.
		publish(w, "3", "a", "b")
		w.Pass(apply, byAddress("stack.b")).Want("stack.b", blocked, "update", "restack apply stack.a")
		w.Writes()
	})
}

func TestRollbackWaitsForNoCanary(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		s := sharings["template"].deploy(w, true)
		s.release("2")
		w.Apply()
		w.Rollback(s.prod).Want(s.prod, converged, "update")
		wantAllConverged(w)
		wantEditions(w, "prod", "1", "2", "1")
		wantEditions(w, "canary", "1", "2")
	})
}

func TestOtherEditsWaitForNoCanary(t *testing.T) {
	eachSharing(t, false, func(s stages) {
		s.Put("own.txt", "2")
		s.Pass(apply, byAddress(s.prod)).Want(s.prod, converged, "update")
	})
}
