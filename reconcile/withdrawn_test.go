package reconcile_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func sentTokens(w *passtest.World, action string) (tokens []string) {
	for _, c := range w.AWS.Calls() {
		if c.Action == action {
			tokens = append(tokens, c.Token)
		}
	}
	return slices.Compact(tokens)
}

// leaveUnsent throttles the action throughout a pass, and returns the token of the first request that this leaves stored.
func leaveUnsent(w *passtest.World, action string, pass func() passtest.Results) string {
	w.Helper()
	w.AWS.SetHooks(func(c awsfake.Call) error {
		if c.Action == action {
			return &awsfake.APIError{Status: 400, Code: "Throttling"}
		}
		return nil
	}, nil)
	pass()
	w.AWS.SetHooks(nil, nil)
	tokens := sentTokens(w, action)
	if len(tokens) == 0 {
		w.Fatalf("%s was never tried", action)
	}
	return tokens[0]
}

// unsent arranges a request of each verb for stack.a that has started nothing, and returns its token.
var unsent = map[string]func(*passtest.World) string{
	"CreateStack": func(w *passtest.World) string {
		w.Config(block("a"))
		publish(w, "bad", "a")
		return leaveUnsent(w, "CreateStack", w.Apply)
	},
	"UpdateStack": func(w *passtest.World) string {
		w.Config(block("a"))
		publish(w, "good", "a")
		w.Apply()
		publish(w, "bad", "a")
		return leaveUnsent(w, "UpdateStack", w.Apply)
	},
	"DeleteStack": func(w *passtest.World) string {
		w.Config(block("a"))
		publish(w, "good", "a")
		w.Apply()
		w.Config("")
		return leaveUnsent(w, "DeleteStack", func() passtest.Results { return prune(w) })
	},
}

func TestWithdrawnRequestIsNotSent(t *testing.T) {
	republish := func(edition string) func(*passtest.World) {
		return func(w *passtest.World) { publish(w, edition, "a") }
	}
	dropAndPrune := func(w *passtest.World) { w.Config(""); prune(w) }
	for name, c := range map[string]struct {
		action   string
		withdraw func(*passtest.World)
		want     []string
	}{
		"update, old bytes back":  {"UpdateStack", republish("good"), []string{"good"}},
		"update, fixed":           {"UpdateStack", republish("fixed"), []string{"good", "fixed"}},
		"update, seen by a hook":  {"UpdateStack", func(w *passtest.World) { publish(w, "good", "a"); w.Pass(apply, hookFor("a.yaml")) }, []string{"good"}},
		"update, pruned":          {"UpdateStack", dropAndPrune, []string{"good", "deleted"}},
		"update, destroyed":       {"UpdateStack", func(w *passtest.World) { w.Destroy(); w.Config("") }, []string{"good", "deleted"}},
		"create, fixed":           {"CreateStack", republish("fixed"), []string{"fixed"}},
		"create, pruned":          {"CreateStack", dropAndPrune, nil},
		"delete, declared again":  {"DeleteStack", func(w *passtest.World) { w.Config(block("a")) }, []string{"good"}},
		"delete, and new content": {"DeleteStack", func(w *passtest.World) { w.Config(block("a")); publish(w, "new", "a") }, []string{"good", "new"}},
		"update, object deleted": {"UpdateStack", func(w *passtest.World) {
			w.AWS.DeleteObject("src", "a.yaml")
			w.Apply()
			publish(w, "good", "a")
		}, []string{"good"}},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				unsent[c.action](w)
				c.withdraw(w)
				wantAllConverged(w)
				wantEditions(w, "a", c.want...)
			})
		})
	}
}

func TestWithdrawnReleaseReachesNoInstance(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Config(block("fleet", "count = 6"))
		publish(w, "good", "fleet")
		w.Apply()
		publish(w, "bad", "fleet")
		ctx, kill := context.WithTimeout(w.Context(), 5*time.Second)
		defer kill()
		leaveUnsent(w, "UpdateStack", func() passtest.Results {
			_, _ = w.Try(ctx, apply, reconcile.Pass{})
			return passtest.Results{}
		})
		publish(w, "good", "fleet")
		w.Apply()
		w.Writes()
		wantAllConverged(w)
	})
}

func TestWantedRequestIsResentUnderItsToken(t *testing.T) {
	for action, arrange := range unsent {
		t.Run(action, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				token := arrange(w)
				prune(w)
				if w.Writes(action); !slices.Equal(sentTokens(w, action), []string{token}) {
					w.Fatalf("it was resent as %v, want %s", sentTokens(w, action), token)
				}
				wantAllConverged(w)
			})
		})
	}
}

func TestUnsentRequestMeetsTodaysRules(t *testing.T) {
	for name, change := range map[string]func(*passtest.World){
		"its dependency is paused":      func(w *passtest.World) { pauseA(w, true) },
		"its dependency is rolled back": func(w *passtest.World) { w.Rollback("stack.a") },
		"its dependency has failed":     func(w *passtest.World) { w.Put("a.yaml", topic("3", "boom")) },
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Config(block("a") + block("b", "depends_on = [stack.a]"))
				publish(w, "1", "a", "b")
				w.Apply()
				publish(w, "2", "a")
				w.Apply()
				publish(w, "2", "b")
				leaveUnsent(w, "UpdateStack", w.Apply)
				change(w)
				results := w.Apply()
				wantEditions(w, "b", "1")
				want := answers{"stack.b": {blocked, "dependency", "stack.a"}}
				want.check(w, "apply", results.All)
				want.check(w, "plan", w.Plan().All)
				want.check(w, "status", standings(w))
			})
		})
	}
}

func TestLateArrivalIsPutRight(t *testing.T) {
	bad := func(token string) awsfake.StackInput {
		return awsfake.StackInput{Name: "a", Template: topic("bad", ""), Token: token}
	}
	update := func(w *passtest.World, token string) error { return w.AWS.UpdateStack(bad(token)) }
	for name, c := range map[string]struct {
		action, wanted string
		arrive         func(w *passtest.World, token string) error
		want           []string
	}{
		"update":                   {"UpdateStack", "good", update, []string{"good", "bad", "good"}},
		"update after a newer one": {"UpdateStack", "fixed", update, []string{"good", "fixed", "bad", "fixed"}},
		"delete": {"DeleteStack", "good", func(w *passtest.World, token string) error {
			_, err := cloudformation.NewFromConfig(w.AWS.Config()).DeleteStack(w.Context(),
				&cloudformation.DeleteStackInput{StackName: new("a"), ClientRequestToken: &token})
			return err
		}, []string{"good", "deleted", "good"}},
	} {
		for _, seen := range []string{"under way", "ended"} {
			t.Run(name+"/"+seen, func(t *testing.T) {
				passtest.Run(t, func(w *passtest.World) {
					token := unsent[c.action](w)
					w.Config(block("a"))
					publish(w, c.wanted, "a")
					w.Apply()
					wantEditions(w, "a", c.want[:len(c.want)-2]...)
					if w.Must(c.arrive(w, token)); seen == "ended" {
						w.AWS.Wait()
						answers{"stack.a": {status: reconcile.Pending}}.check(w, "plan", w.Plan().All)
					}
					wantAllConverged(w)
					wantEditions(w, "a", c.want...)
				})
			})
		}
	}
}

func TestAbandonedRequestExcusesNobodyElse(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		unsent["UpdateStack"](w)
		publish(w, "good", "a")
		w.Apply()
		w.Must(w.AWS.UpdateStack(awsfake.StackInput{Name: "a", Template: topic("by hand", "")}))
		w.AWS.Wait()
		w.Apply().Want("stack.a", held, "update", "outside")
		wantEditions(w, "a", "good", "by hand")
	})
}

func TestWithdrawnRequestThatGotThroughIsFollowed(t *testing.T) {
	for name, emulator := range map[string]bool{"events bear tokens": false, "events bear none": true} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.AWS = awsfake.New(awsfake.Options{OperationTime: time.Minute, Emulator: emulator})
				w.Config(block("a"))
				publish(w, "good", "a")
				w.Apply()
				publish(w, "bad", "a")
				ctx, kill := context.WithCancel(w.Context())
				defer kill()
				w.AWS.SetHooks(nil, func(c awsfake.Call) error {
					if c.Action == "UpdateStack" {
						kill()
					}
					return ctx.Err()
				})
				_, _ = w.Try(ctx, apply, reconcile.Pass{})
				w.AWS.SetHooks(nil, nil)
				publish(w, "good", "a")
				wantAllConverged(w)
				wantEditions(w, "a", "good", "bad", "good")
			})
		})
	}
}

func TestUnsentRequestConvergesWhereEventsBearNoToken(t *testing.T) {
	for _, action := range []string{"CreateStack", "UpdateStack"} {
		for _, wanted := range []string{"bad", "good", "fixed"} {
			t.Run(action+"/"+wanted, func(t *testing.T) {
				passtest.Run(t, func(w *passtest.World) {
					w.AWS = awsfake.New(awsfake.Options{OperationTime: time.Minute, Emulator: true})
					unsent[action](w)
					publish(w, wanted, "a")
					if wantAllConverged(w); edition(w, "a") != wanted {
						w.Fatalf("it runs %s", edition(w, "a"))
					}
				})
			})
		}
	}
}
