package reconcile_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

func release(w *passtest.World, name string, editions ...string) {
	for _, e := range editions {
		publish(w, e, name)
		w.Apply()
	}
}

// layer offers its edition as Out, as a layer stack offers a version's ARN.
func layer(edition string) string {
	return strings.Replace(topic(edition, ""), "Value: !Ref In", "Value: layer-"+edition, 1)
}

func TestDependantFollowsARollback(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("layer") + block("fn", uses("layer")))
		publish(w, "1", "fn")
		for _, e := range []string{"1", "2"} {
			w.Put("layer.yaml", layer(e))
			w.Apply()
		}
		w.Rollback("stack.layer")
		w.Plan().Want("stack.fn", reconcile.Pending, "update")
		w.Apply().Want("stack.fn", converged, "update", "layer-2 -> layer-1")
		publish(w, "2", "fn")
		w.Apply().Want("stack.fn", converged, "update")
		wantEditions(w, "layer", "1", "2", "1")
	})
}

func TestDependantFollowsWithoutWhatWasRolledBack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("layer") + "stack \"fn\" {\n template = \"s3://src/layer.yaml\"\n" + uses("layer") + "\n}\n")
		w.Put("layer.yaml", layer("1"))
		w.Apply()
		w.Put("layer.yaml", layer("2"))
		w.Apply()
		w.Put("layer.yaml", layer("3"))
		w.Pass(apply, byAddress("stack.layer"))
		w.Pass(rollbackTo(w.Records("stack.layer")[0].Revisions[0].Digest), byAddress("stack.layer"))
		w.Apply().Want("stack.fn", blocked, "update", "stack.layer is rolled back")
		if wantEditions(w, "fn", "1", "2", "2"); w.Stack("fn").Parameters["In"] != "layer-1" {
			w.Fatalf("fn has %v", w.Stack("fn").Parameters)
		}
		w.Apply()
		w.Writes()
		w.Put("layer.yaml", layer("4"))
		w.Apply().Want("stack.fn", converged, "update")
		wantEditions(w, "fn", "1", "2", "2", "4")
	})
}

func TestDependantGetsNoParameterThatWasRolledBack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "a", "b")
		config := func(tag string) {
			set := "parameters = { In = \"" + tag + "\" }"
			w.Config(block("a", set) + block("b", set, "depends_on = [stack.a]"))
		}
		config("good")
		w.Apply()
		config("bad")
		w.Pass(apply, byAddress("stack.a"))
		w.Rollback("stack.a")
		w.Apply().Want("stack.b", blocked, "update", "stack.a is rolled back, and does not run this parameters.In")
	})
}

func rollbackTo(digest string) passtest.Step {
	return func(e *reconcile.Engine, ctx context.Context, p reconcile.Pass) ([]reconcile.Result, error) {
		return e.Rollback(ctx, p, digest)
	}
}

func TestBadBytesStayOut(t *testing.T) {
	for name, again := range map[string]string{"alone": `hold = []`, "with another parameter": `parameters = { In = "other" }`} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(block("a", `hold = []`))
				release(w, "a", "good", "bad")
				w.Rollback("stack.a")
				release(w, "a", "better")
				w.Config(block("a", again))
				publish(w, "bad", "a")
				w.Plan().Want("stack.a", held, "update", "was rolled back")
				w.Force().Want("stack.a", held, "update", "s3://src/a.yaml was rolled back")
				if r := resultFor(standings(w), "stack.a"); r.Status != held {
					w.Fatalf("status says %s", r.Status)
				}
				w.Approve("stack.a")
				w.Apply().Want("stack.a", converged, "update")
				release(w, "a", "best", "bad")
				wantEditions(w, "a", "good", "bad", "good", "better", "bad", "best", "bad")
			})
		})
	}
}

func TestReleaseMayMendOnePartOfABadOne(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		put := func(root, child string) passtest.Results {
			w.Put("a.yaml", strings.Replace(topic(root, ""), "Outputs:", "  C: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://src.s3.amazonaws.com/child.yaml'}}\nOutputs:", 1))
			w.Put("child.yaml", topic(child, ""))
			return w.Apply()
		}
		w.AWS.CreateBucket("copies", awsfake.Bucket{})
		w.Config(block("a", `artifact_bucket = "copies"`))
		put("1", "good")
		put("2", "bad")
		w.Rollback("stack.a").Want("stack.a", converged, "update")
		put("2", "better").Want("stack.a", converged, "update")
		put("3", "bad").Want("stack.a", held, "update", "child.yaml was rolled back")
	})
}

func TestBareRollbackAfterAFailedUpdate(t *testing.T) {
	cases := map[string]struct {
		argument string
		action   store.Action
	}{"undone by CloudFormation": {"", "none"}, "still in place": {"disable_rollback = true", "update"}}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(block("a", c.argument))
				release(w, "a", "1", "2")
				w.Put("a.yaml", topic("3", "boom"))
				w.Apply().Want("stack.a", failed, "update")
				w.Rollback("stack.a").Want("stack.a", converged, c.action)
				time.Sleep(time.Hour)
				w.Apply().Want("stack.a", converged, "none")
				if w.Writes(); edition(w, "a") != "2" {
					w.Fatalf("it runs %s", edition(w, "a"))
				}
				if w.Rollback("stack.a"); edition(w, "a") != "1" {
					w.Fatalf("a second rollback went to %s", edition(w, "a"))
				}
				release(w, "a", "4")
				w.Put("a.yaml", topic("3", "boom"))
				w.Apply().Want("stack.a", held, "update", "was rolled back")
			})
		})
	}
}

func TestBareRollbackAfterAFailedSetUpdate(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config("stack_set \"a\" {\n template = \"s3://src/a.yaml\"\n accounts = [\"999999999999\"]\n regions = [\"us-east-1\"]\n}\n")
		release(w, "a", "1", "2")
		publish(w, "3", "a")
		w.AWS.FailInstance("999999999999", "us-east-1", 1)
		w.Apply().Want("stack_set.a", failed, "update")
		w.Rollback("stack_set.a").Want("stack_set.a", converged, "update")
		if set, _ := w.AWS.StackSet("a"); set.Template != topic("2", "") {
			w.Fatalf("the set has\n%s", set.Template)
		}
	})
}

func TestRollbackOfAFailedInstanceFreesNoSibling(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("fleet", "count = 3", "max_failures = 1"))
		release(w, "fleet", "1")
		w.Put("fleet.yaml", topic("2", "boom"))
		w.Apply()
		w.Rollback("stack.fleet[0]").Want("stack.fleet[0]", converged, "none")
		w.Apply().Want("stack.fleet[1]", blocked, "update", "max_failures")
		w.Writes()
		release(w, "fleet", "3")
		wantAllConverged(w)
	})
}

func TestBareRollbackAfterAFailedFirstUpdate(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Must(w.AWS.CreateStack(awsfake.StackInput{Name: "a", Template: topic("theirs", "")}))
		w.AWS.Wait()
		time.Sleep(time.Minute)
		w.Config(block("a", "disable_rollback = true"))
		w.Put("a.yaml", topic("ours", "boom"))
		w.Apply().Want("stack.a", failed, "update")
		if w.Rollback("stack.a").Want("stack.a", converged, "update"); edition(w, "a") != "theirs" {
			w.Fatalf("it runs %s", edition(w, "a"))
		}
	})
}

func TestBothStacksRolledBack(t *testing.T) {
	orders := map[string][]string{
		"dependant first": {"stack.fn", "stack.layer"}, "layer first": {"stack.layer", "stack.fn"}, "with a pass between": {"stack.layer", "", "stack.fn"},
	}
	for name, order := range orders {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				// As with a layer, no update gives back an earlier output.
				w.Put("fn.yaml", strings.NewReplacer("Parameters:", "Parameters:\n  Image: {Type: String}", `"1"`, "!Ref Image").Replace(topic("1", "")))
				deploy := func(edition, image string) {
					w.Put("layer.yaml", "Resources:\n  L: {Type: AWS::Lambda::LayerVersion, Properties: {Description: '"+edition+"'}}\nOutputs:\n  Out: {Value: !Ref L}\n")
					w.Config(block("layer") + block("fn", `parameters = { In = stack.layer.outputs.Out, Image = "`+image+`" }`))
					w.Apply()
				}
				wantFollowing := func() {
					if got := w.Stack("fn").Parameters; got["Image"] != "good" || got["In"] != w.Stack("layer").Outputs["Out"] {
						w.Fatalf("fn has %v, and the layer %v", got, w.Stack("layer").Outputs)
					}
					w.Apply().Want("stack.fn", converged, "none")
				}
				deploy("1", "good")
				first := w.Stack("layer").Outputs["Out"]
				deploy("2", "bad")
				for _, address := range order {
					if address == "" {
						w.Apply()
					} else {
						w.Rollback(address)
					}
				}
				if w.Apply(); w.Stack("layer").Outputs["Out"] == first {
					w.Fatal("the layer has its first version again")
				}
				wantFollowing()
				deploy("3", "bad")
				wantFollowing()
			})
		})
	}
}

func TestBadBytesReachNoNewInstance(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("a", "count = 1"))
		release(w, "a", "good", "bad")
		w.Rollback("stack.a")
		w.Config(block("a", "count = 2"))
		w.Apply().Want("stack.a[1]", held, "create", "was rolled back")
		w.Config("")
		prune(w).Want("stack.a[0]", converged, "delete")
		if left := w.Records(); len(left) > 0 {
			w.Fatalf("%s is left", left[0].Address)
		}
	})
}
