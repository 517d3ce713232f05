package reconcile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

const (
	orphaned = reconcile.Orphaned
	database = "Resources:\n  Table: {Type: AWS::DynamoDB::Table}\n"
)

// kinds has a block of each kind that leaves a trace of who wrote it.
var kinds = map[string]string{
	"stack.a":     block("a"),
	"stack_set.a": "stack_set \"a\" {\n template = \"s3://src/a.yaml\"\n accounts = [\"999999999999\"]\n regions = [\"us-east-1\"]\n}\n",
}

func anotherState(w *passtest.World) *passtest.World {
	time.Sleep(time.Minute)
	return &passtest.World{T: w.T, AWS: w.AWS, Dir: w.TempDir()}
}

func TestWhatAnotherStateHasUpdatedIsSpared(t *testing.T) {
	for address, config := range kinds {
		t.Run(address, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(config)
				release(w, "a", "1")
				next := anotherState(w)
				next.Config(config)
				release(next, "a", "2")
				if address == "stack.a" { // a set's update always has an effect
					w.Apply()
				}
				w.Config("")
				prune(w).Want(address, orphaned, "none", "another state has updated it since")
				w.Destroy().Want(address, blocked, "none", "another state has updated it since")
				w.Writes()
				next.Config("")
				prune(next).Want(address, converged, "delete")
				prune(w)
				if left := w.Records(); len(left) != 0 {
					w.Fatalf("the old state still has %s", left[0].Address)
				}
			})
		})
	}
}

func TestOnlyALaterStateSparesAStack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a"))
		release(w, "a", "1")
		next := anotherState(w)
		next.Config(block("a"))
		next.Apply().Want("stack.a", converged, "none")
		time.Sleep(time.Minute)
		w.Must(w.AWS.UpdateStack(awsfake.StackInput{Name: "a", Template: topic("by hand", "")}))
		w.AWS.Wait()
		next.Config("")
		prune(next).Want("stack.a", converged, "delete")
	})
}

func TestTakeOverDuringTheQuestionIsSeen(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a"))
		release(w, "a", "1")
		w.Config("")
		w.Pass(apply, reconcile.Pass{Prune: func([]reconcile.Result) error {
			next := anotherState(w)
			next.Config(block("a"))
			release(next, "a", "2")
			return nil
		}}).Want("stack.a", blocked, "none", "another state")
		w.Stack("a")
	})
}

func named(label string, arguments ...string) string {
	return strings.Replace(block("orders", arguments...), `"orders"`, `"`+label+`"`, 1)
}

func TestRenameOfAStackWithDataIsHeld(t *testing.T) {
	passes := map[string]reconcile.Pass{
		"apply": {}, "narrowed": byAddress("stack.orders_db"), "prune": {Prune: func([]reconcile.Result) error { return nil }},
	}
	for name, pass := range passes {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Put("orders.yaml", database)
				w.Config(named("orders"))
				w.Apply()
				w.Put("orders.yaml", database+"Description: released with the new name\n")
				w.Config(named("orders_db"))
				w.Plan().Want("stack.orders_db", held, "create", `name = "orders"`)
				w.Pass(apply, pass).Want("stack.orders_db", held, "create", `name = "orders"`)
				w.Writes()
				w.Config(named("orders_db", `name = "orders"`))
				prune(w).Want("stack.orders_db", converged, "update")
				w.Writes("UpdateStack")
			})
		})
	}
}

func TestRenameThatNeedsNoHold(t *testing.T) {
	cases := map[string]struct{ template, renamed string }{
		"no data":          {topic("1", ""), named("orders_db")},
		"no rule":          {database, named("orders_db", "hold = []")},
		"another region":   {database, named("orders_db", `region = "eu-west-1"`)},
		"another template": {database, block("orders_db")},
		"the old one kept": {database, named("orders_db") + named("orders")},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Put("orders.yaml", c.template)
				publish(w, "1", "orders_db")
				w.Config(named("orders"))
				w.Apply()
				w.Config(c.renamed)
				w.Apply().Want("stack.orders_db", converged, "create")
			})
		})
	}
}

func TestHoldOnARenameEndsWithItsTwin(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("orders.yaml", database)
		w.Config(named("orders"))
		w.Apply()
		w.Config(named("orders_db"))
		w.Apply().Want("stack.orders_db", held, "create")
		w.Destroy("stack.orders")
		w.Apply().Want("stack.orders_db", converged, "create")
	})
}

func TestInstancesThatAnotherStateAddedAreSpared(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(kinds["stack_set.a"])
		release(w, "a", "1")
		next := anotherState(w)
		next.Config(strings.Replace(kinds["stack_set.a"], `"999999999999"`, `"999999999999", "888888888888"`, 1))
		next.Apply()
		prune(w).Want("stack_set.a", converged, "none", "another state has updated it")
		w.Writes()
	})
}
