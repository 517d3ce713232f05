package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

const (
	converged = reconcile.Converged
	failed    = reconcile.Failed
	blocked   = reconcile.Blocked
)

var apply = (*reconcile.Engine).Apply

// topic is a template that fails if fail is set, and offers its input as Out.
func topic(edition, fail string) string {
	return fmt.Sprintf("Parameters:\n  In: {Type: String, Default: x}\nResources:\n  T: {Type: AWS::SNS::Topic, Properties: {Edition: %q, In: !Ref In, FakeFail: %q}}\n"+
		"Outputs:\n  Out: {Value: !Ref In}\n", edition, fail)
}

func block(name string, arguments ...string) string {
	return fmt.Sprintf("stack %q {\n template = \"s3://src/%[1]s.yaml\"\n%s\n}\n", name, strings.Join(arguments, "\n"))
}

func uses(name string) string { return "parameters = { In = stack." + name + ".outputs.Out }" }

func publish(w *passtest.World, edition string, names ...string) {
	for _, name := range names {
		w.Put(name+".yaml", topic(edition, ""))
	}
}

func called(w *passtest.World, action string) (stacks []string) {
	for _, c := range w.AWS.Calls() {
		if c.Action == action {
			stacks = append(stacks, c.Stack)
		}
	}
	return stacks
}

func wantCalled(w *passtest.World, action string, stacks ...string) {
	w.Helper()
	if got := called(w, action); !slices.Equal(got, stacks) {
		w.Fatalf("%s was called on %v, want %v", action, got, stacks)
	}
}

func prune(w *passtest.World) passtest.Results {
	return w.Pass(apply, reconcile.Pass{Prune: func([]reconcile.Result) error { return nil }})
}

const (
	exporter = "Resources:\n  T: {Type: AWS::SNS::Topic}\nOutputs:\n  O: {Value: v, Export: {Name: !Sub '${AWS::StackName}-id'}}\n"
	importer = "Resources:\n  T: {Type: AWS::SNS::Topic, Properties: {In: !ImportValue vpc-id}}\n"
)

func TestImportIsAnEdge(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("vpc.yaml", exporter)
		w.Put("far.yaml", exporter)
		w.Put("app.yaml", importer)
		w.Config(block("app") + block("vpc") + block("far", `name = "vpc"`, `region = "eu-west-1"`))
		if got := w.Plan().Want("stack.app", reconcile.Pending, "create").DependsOn; !slices.Equal(got, []string{"stack.vpc"}) {
			w.Fatalf("it depends on %v", got)
		}
		w.Apply().Want("stack.app", converged, "create")
		version := w.Records("stack.app")[0].Version()
		w.Apply()
		w.Pass(apply, reconcile.Pass{Addresses: []string{"stack.app"}})
		if w.Records("stack.app")[0].Version() != version {
			w.Fatal("an idle pass wrote the record")
		}
		w.Destroy("stack.vpc").Want("stack.vpc", failed, "delete", "stack.app still depends on it")
		w.Destroy("stack.vpc", "stack.app")
		wantCalled(w, "DeleteStack", "app", "vpc")
	})
}

func TestImportCycle(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("vpc.yaml", exporter)
		w.Put("app.yaml", importer)
		w.Config(block("app") + block("vpc", "depends_on = [stack.app]"))
		_, err := w.Try(w.Context(), apply, reconcile.Pass{})
		if err == nil || !strings.Contains(err.Error(), "restack.hcl:1) is on a cycle: stack.app -> stack.vpc -> stack.app") {
			w.Fatal(err)
		}
		w.Writes()
	})
}

func TestRevisionThatLosesAnOutputIsNotDeployed(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a", "b", "other")
		w.Config(block("a") + block("b", uses("a")) + block("other"))
		w.Apply()
		publish(w, "2", "other")
		w.Put("a.yaml", strings.Replace(topic("2", ""), "Out:", "Renamed:", 1))
		results := w.Apply()
		results.Want("stack.a", blocked, "update", "stack.b uses an output")
		results.Want("stack.b", failed, "none", `has no output "Out"`)
		wantCalled(w, "UpdateStack", "other")
	})
}

func TestSlowStackDelaysOnlyItsDependants(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "slow", "a", "b")
		w.AWS.SetOperationTime(40 * time.Minute)
		w.Must(w.AWS.CreateStack(awsfake.StackInput{Name: "slow", Template: topic("0", "")}))
		w.AWS.SetOperationTime(time.Minute)
		w.Config(block("slow") + block("a") + block("b", uses("a")))
		start := time.Now()
		w.Apply().Want("stack.slow", converged, "update")
		if took := w.AWS.Operations("b")[0].Ended.Sub(start); took > 3*time.Minute {
			w.Fatalf("b ended after %s", took)
		}
	})
}

func TestOrphansAreLeftUntilPruned(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a", "b", "c")
		w.Config(block("a") + block("b", uses("a")) + block("c"))
		w.Apply()
		w.Config(block("c"))
		w.Plan().Want("stack.a", reconcile.Orphaned, "none")
		w.Apply().Want("stack.b", reconcile.Orphaned, "none", "left the config")
		w.Writes()

		publish(w, "2", "c")
		refused := errors.New("no")
		_, err := w.Try(w.Context(), apply, reconcile.Pass{Prune: func(doomed []reconcile.Result) error { return fmt.Errorf("%w to %d", refused, len(doomed)) }})
		if !errors.Is(err, refused) || err.Error() != "no to 2" {
			w.Fatal(err)
		}
		w.Writes()
		prune(w).Want("stack.a", converged, "delete")
		wantCalled(w, "DeleteStack", "b", "a")
	})
}

func TestWhatPruneSpares(t *testing.T) {
	for name, c := range map[string]struct{ config, fail string }{
		"wrong account":           {block("a", `account = "999999999999"`) + block("b"), ""},
		"renamed and not located": {block("c", `name = "a"`, `account = "999999999999"`) + block("b"), ""},
		"still in use":            {block("b"), "b"},
		"replacement failed":      {block("a", `name = "a2"`) + block("b"), "a"},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				publish(w, "1", "a", "b", "c")
				w.Config(block("a") + block("b", uses("a")))
				w.Apply()
				w.Config(c.config)
				w.Put(c.fail+".yaml", topic("2", "boom"))
				prune(w)
				wantCalled(w, "DeleteStack")
			})
		})
	}
}

func TestHeldExporterStopsAHook(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("vpc.yaml", exporter)
		w.Put("app.yaml", importer)
		w.Config(block("app") + block("vpc"))
		w.Apply()
		w.Config(block("app") + block("vpc", `hold = ["all"]`))
		w.Put("vpc.yaml", strings.Replace(exporter, "Topic}", "Topic, Properties: {A: b}}", 1))
		w.Put("app.yaml", importer+"  U: {Type: AWS::SNS::Topic}\n")
		w.Apply().Want("stack.app", blocked, "update", "is held")
		w.Pass(apply, hookFor("app.yaml")).Want("stack.app", blocked, "update", "stack.vpc is held")
		wantCalled(w, "UpdateStack")
	})
}

func TestDependantOutsideThePassKeepsItsOutput(t *testing.T) {
	for _, how := range []string{"by address", "dependant paused"} {
		t.Run(how, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				publish(w, "1", "a", "b")
				w.Config(block("b") + block("a", uses("b")))
				w.Apply()
				w.Put("b.yaml", strings.Replace(topic("2", ""), "Out:", "Renamed:", 1))
				pass := reconcile.Pass{Addresses: []string{"stack.b"}}
				if how != "by address" {
					pauseA(w, true)
					pass = reconcile.Pass{}
				}
				w.Pass(apply, pass).Want("stack.b", blocked, "update", "stack.a uses an output")
				wantCalled(w, "UpdateStack")
			})
		})
	}
}

func hookFor(key string) reconcile.Pass {
	return reconcile.Pass{Wait: true, Changed: func(l string) bool { return l == "s3://src/"+key }}
}

func TestExportersLeftJournalStopsNoHook(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("vpc.yaml", exporter)
		w.Put("app.yaml", importer)
		w.Config(block("app") + block("vpc"))
		w.Apply()
		w.Put("vpc.yaml", strings.Replace(exporter, "Topic}", "Topic, Properties: {E: two}}", 1))
		ctx, cancel := context.WithTimeout(w.Context(), 20*time.Second)
		defer cancel()
		_, _ = w.Try(ctx, apply, hookFor("vpc.yaml"))
		w.AWS.Wait()
		w.Put("app.yaml", strings.Replace(importer, "{In:", "{E: two, In:", 1))
		w.Pass(apply, hookFor("app.yaml")).Want("stack.app", converged, "update")
	})
}

func TestHookDeploysNothingThatWasOnlyUnreadable(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a", "other")
		w.Config(block("a") + block("other"))
		var failedOnce atomic.Bool
		w.AWS.SetHooks(func(c awsfake.Call) error {
			if c.Action == "DescribeStacks" && c.Stack == "other" && !failedOnce.Swap(true) {
				return &awsfake.APIError{Status: 403, Code: "AccessDenied"}
			}
			return nil
		}, nil)
		results := w.Pass(apply, hookFor("a.yaml"))
		results.Want("stack.other", failed, "none", "AccessDenied")
		wantCalled(w, "CreateStack", "a")
	})
}
