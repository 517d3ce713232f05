package stack_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func topicNamed(name string) string {
	return "Resources:\n  T: {Type: AWS::SNS::Topic, Properties: {DisplayName: " + name + "}}\n"
}

func publishFleet(w *passtest.World, n int, edition string) {
	for i := range n {
		w.Put(fmt.Sprintf("stacks/%d/app.yaml", i), topicNamed(fmt.Sprint(edition, i)))
	}
}

// fleet deploys n stacks, each with its own template.
func fleet(w *passtest.World, n int) {
	w.AWS.SetOperationTime(-1)
	publishFleet(w, n, "a")
	w.Config(fmt.Sprintf("stack \"s\" {\n count = %d\n template = \"s3://src/stacks/${count.index}/app.yaml\"\n}", n))
	wantAll(w, w.Apply(), n)
}

func wantAll(w *passtest.World, results passtest.Results, n int) {
	w.Helper()
	if bad := slices.IndexFunc(results.All, func(r reconcile.Result) bool { return r.Status != converged }); bad >= 0 || len(results.All) != n {
		w.Fatalf("%d results; the first is %+v", len(results.All), results.All[max(bad, 0)])
	}
}

func countCalls(w *passtest.World) (all int, byAction map[string]int) {
	byAction = map[string]int{}
	for _, c := range w.AWS.Calls() {
		if byAction[c.Action]++; c.Action == "GetObject" && c.Status == http.StatusOK {
			byAction["download"]++
		}
	}
	return len(w.AWS.Calls()), byAction
}

func wantIdleWithin(w *passtest.World, n, most int) {
	w.Helper()
	wantAll(w, w.Apply(), n)
	all, byAction := countCalls(w)
	if w.Logf("%d calls: %v", all, byAction); all > most || byAction["download"] > 0 {
		w.Fatalf("want at most %d calls and no download", most)
	}
}

func TestCallsWhenNothingHasChanged(t *testing.T) {
	for n, most := range map[int]int{100: 8, 1000: 30} {
		passtest.Run(t, func(w *passtest.World) {
			fleet(w, n)
			wantIdleWithin(w, n, most)
		})
	}
}

func TestListingsHideNothing(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		fleet(w, 20)
		w.Put("stacks/3/app.yaml", topicNamed("b3"))
		w.AWS.DeleteObject("src", "stacks/4/app.yaml")
		w.Must(w.AWS.DeleteStack("s-5"))
		w.Must(w.AWS.UpdateStack(awsfake.StackInput{Name: "s-6", Template: topicNamed("fix")}))
		results := w.Apply()
		results.Want("stack.s[3]", converged, "update")
		results.Want("stack.s[4]", failed, "none", "not found")
		results.Want("stack.s[5]", reconcile.Held, "create")
		results.Want("stack.s[6]", reconcile.Held, "update")
	})
}

func TestDeniedListingsFallBack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		fleet(w, 10)
		w.AWS.CreateBucket("src", awsfake.Bucket{DenyList: true})
		w.AWS.SetHooks(func(c awsfake.Call) error {
			if c.Action == "DescribeStacks" && c.Stack == "" {
				return &awsfake.APIError{Status: http.StatusForbidden, Code: "AccessDenied", Message: "not authorized to perform ListStacks"}
			}
			return nil
		}, nil)
		wantIdleWithin(w, 10, 1+2*(10+1))
	})
}

// A bucket of a million keys is stood in for by more than a page between any two templates.
func TestCallsAmongManyOthers(t *testing.T) {
	for n, most := range map[int]int{3: 10, 5: 1 + 2*(5+1)} {
		passtest.Run(t, func(w *passtest.World) {
			for i := range 2000 {
				w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: fmt.Sprint("other-", i), Template: topicNamed("x")}))
			}
			for i := range n * 1100 {
				w.Put(fmt.Sprintf("stacks/%d/log-%d", i%n, i), "")
			}
			fleet(w, n)
			wantIdleWithin(w, n, most)
		})
	}
}

func TestCallsAcrossAccounts(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("vendor.yaml", topicNamed("v"))
		w.Config(`stack "s" {
  count       = 120
  name        = "vendor"
  template    = "s3://src/vendor.yaml"
  region      = ["us-east-1", "eu-west-1", "ap-south-1"][count.index % 3]
  assume_role = "arn:aws:iam::${100000000000 + floor(count.index / 3)}:role/deploy"
}`)
		w.Apply()
		wantIdleWithin(w, 120, 1+120+40)
	})
}

func TestCallsOfAHook(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		fleet(w, 100)
		w.Put("stacks/7/app.yaml", topicNamed("b"))
		hook := reconcile.Pass{Wait: true, Changed: func(location string) bool { return location == "s3://src/stacks/7/app.yaml" }}
		w.Pass((*reconcile.Engine).Apply, hook).Want("stack.s[7]", converged, "update")
		all, byAction := countCalls(w)
		if w.Logf("%d calls: %v", all, byAction); all > 20 {
			w.Fatal("want at most 20 calls")
		}
	})
}

func TestManyUpdatesUnderRateLimits(t *testing.T) {
	for _, takes := range []time.Duration{5 * time.Second, time.Minute} {
		passtest.Run(t, func(w *passtest.World) {
			const n = 200
			fleet(w, n)
			publishFleet(w, n, "b")
			w.AWS.SetOperationTime(takes)
			w.AWS.SetFaults(awsfake.Faults{ReadsPerSecond: 10, WritesPerSecond: 1})
			start := time.Now()
			wantAll(w, w.Apply(), n)
			// The last write cannot come sooner, and then has to run.
			least := (n-1)*time.Second + takes
			all, byAction := countCalls(w)
			ratio := float64(time.Since(start)) / float64(least)
			if w.Logf("%.2f times the least, in %d calls: %v", ratio, all, byAction); ratio > 1.3 {
				w.Fatal("want at most 1.3")
			}
		})
	}
}

func TestAdoptedProtectionNeedsNoWriteWhenListed(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("app.yaml", topicNamed("a"))
		w.Config("stack \"s\" {\n count = 5\n template = \"s3://src/app.yaml\"\n termination_protection = true\n}")
		w.Apply()
		w.LoseState()
		w.Apply()
		wantAll(w, w.Plan(), 5)
		wantIdleWithin(w, 5, 3)
	})
}
