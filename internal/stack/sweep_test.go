package stack_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

func agree([]reconcile.Result) error { return nil }

// killPreview runs a preview of which no call gets through from the named one on.
func killPreview(w *passtest.World, at string) {
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	w.AWS.SetHooks(func(c awsfake.Call) error {
		if c.Action == at {
			cancel()
		}
		if ctx.Err() != nil {
			return errors.New("killed")
		}
		return nil
	}, nil)
	_, _ = w.Try(ctx, (*reconcile.Engine).Plan, reconcile.Pass{Preview: true}) // it was killed
	w.AWS.SetHooks(nil, nil)
}

func inReview(w *passtest.World) (names []string) {
	w.AWS.Wait()
	for _, s := range w.AWS.Stacks() {
		if s.Status == "REVIEW_IN_PROGRESS" {
			names = append(names, s.Name)
		}
	}
	return names
}

// leavePreview leaves the stack of a block that then goes from the config.
func leavePreview(w *passtest.World, killedAt string) string {
	w.Helper()
	deployed(w, topicOnly)
	w.Config(`stack "old" { template = "s3://src/app.yaml" }`)
	killPreview(w, killedAt)
	configure(w)
	left := inReview(w)
	if len(left) != 1 {
		w.Fatalf("the killed preview left %v", left)
	}
	return left[0]
}

func addChangeSet(w *passtest.World, stack, name string) {
	w.Helper()
	_, err := cloudformation.NewFromConfig(w.AWS.Config()).CreateChangeSet(w.Context(),
		&cloudformation.CreateChangeSetInput{StackName: &stack, ChangeSetName: &name, ChangeSetType: "CREATE", TemplateBody: new(topicOnly)})
	w.Must(err)
}

var sweeps = map[string]func(*passtest.World, reconcile.Pass){
	"preview": func(w *passtest.World, p reconcile.Pass) { p.Preview = true; w.Pass((*reconcile.Engine).Plan, p) },
	"prune":   func(w *passtest.World, p reconcile.Pass) { p.Prune = agree; w.Pass((*reconcile.Engine).Apply, p) },
}

func TestKilledPreviewIsCleared(t *testing.T) {
	for name, sweep := range sweeps {
		for _, killedAt := range []string{"DescribeChangeSet", "DeleteStack"} {
			t.Run(name+" "+killedAt, func(t *testing.T) {
				passtest.Run(t, func(w *passtest.World) {
					var said string
					pass := reconcile.Pass{OnEvent: func(e reconcile.Event) { said += e.Message }}
					left := leavePreview(w, killedAt)
					if sweep(w, pass); len(inReview(w)) != 1 || !strings.Contains(said, "may still be running") {
						w.Fatalf("a preview that may be running was not spared: %q", said)
					}
					time.Sleep(2 * time.Hour) // simulated
					if sweep(w, pass); len(inReview(w)) != 0 || !strings.Contains(said, "deleted "+left) {
						w.Fatalf("%s was not cleared: %q", left, said)
					}
					w.Writes("DeleteStack")
				})
			})
		}
	}
}

func TestSweepSparesWhatIsNotProvablyOurs(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		addChangeSet(w, leavePreview(w, "DescribeChangeSet"), "theirs")
		addChangeSet(w, "a-preview-abcdefghijkl", "theirs")
		addChangeSet(w, "b-preview-abcdefghijkl", "restack-preview-mnopqrstuvwx")
		addChangeSet(w, "empty-preview-abcdefghijkl", "theirs")
		addChangeSet(w, "release-preview-abcdefghijkl", "restack-preview-abcdefghijkl") // with no checksum, as earlier releases left it
		w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "live-preview-abcdefghijkl", Template: withTable}))
		time.Sleep(2 * time.Hour) // simulated
		_, err := cloudformation.NewFromConfig(w.AWS.Config()).DeleteChangeSet(w.Context(),
			&cloudformation.DeleteChangeSetInput{StackName: new("empty-preview-abcdefghijkl"), ChangeSetName: new("theirs")})
		w.Must(err)
		before := inReview(w)
		sweeps["prune"](w, reconcile.Pass{})
		w.Writes("DeleteStack")
		if after := inReview(w); !slices.Equal(after, before[:len(before)-1]) {
			w.Errorf("%v are left of %v", after, before)
		}
	})
}

func TestOtherPassesDoNotSweep(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		leavePreview(w, "DescribeChangeSet")
		time.Sleep(2 * time.Hour) // simulated
		for name, run := range map[string]func() passtest.Results{
			"apply": w.Apply, "plan": w.Plan,
			"plan --prune": func() passtest.Results {
				return w.Pass((*reconcile.Engine).Plan, reconcile.Pass{Prune: agree, Preview: true})
			},
		} {
			run()
			if slices.ContainsFunc(w.AWS.Calls(), func(c awsfake.Call) bool {
				return c.IsWrite() || c.Action == "ListStacks" || c.Action == "ListChangeSets"
			}) {
				w.Errorf("%s swept", name)
			}
		}
		configure(w, `region = "eu-west-1"`)
		if sweeps["preview"](w, reconcile.Pass{}); len(inReview(w)) != 1 {
			w.Error("a pass on another region swept this one")
		}
	})
}

func TestLeftChangeSetOfAnUnchangedStackIsCleared(t *testing.T) {
	for name, sweep := range sweeps {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				deployed(w, withTable)
				w.Put("app.yaml", topicOnly)
				killPreview(w, "DescribeChangeSet")
				w.Put("app.yaml", withTable)
				if sweep(w, reconcile.Pass{}); len(w.AWS.ChangeSets("app")) != 1 {
					w.Fatal("a change set that may be in use was not spared")
				}
				time.Sleep(2 * time.Hour) // simulated
				answer(w, "ListStacks", &awsfake.APIError{Status: 403, Code: "AccessDenied"})
				sweep(w, reconcile.Pass{})
				wantPreviews(w, 0)
			})
		})
	}
}
