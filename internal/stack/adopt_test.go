package stack_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

const (
	theirTopic = "arn:aws:sns:us-east-1:123456789012:theirs"
	withZones  = "Parameters:\n  Zones: {Type: CommaDelimitedList, Default: x}\n"
)

func zoned(delay int, fail string) string {
	return strings.Replace(queue(delay, fail), "Parameters:\n", withZones, 1)
}

// theirs is a stack that someone else has made, with a config for the same template.
func theirs(w *passtest.World, arguments ...string) *cloudformation.Client {
	w.Must(w.AWS.SeedStack(awsfake.StackInput{
		Name: "app", Template: zoned(1, ""), Tags: map[string]string{"owner": "ops"},
		Parameters: map[string]string{"Key": "api-key-123", "Size": "large", "Zones": "a,b"},
	}))
	configure(w, arguments...)
	w.Put("app.yaml", "# reformatted\n"+zoned(1, ""))
	return cloudformation.NewFromConfig(w.AWS.Config())
}

func TestWhatMatchesIsAdoptedWithNoWrite(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		api := theirs(w, `parameters = { Size = "large", Zones = "a, b", Unused = "a" }`, `tags = { owner = "ops" }`, policy("Allow"))
		_, err := api.SetStackPolicy(w.Context(), &cloudformation.SetStackPolicyInput{StackName: aws.String("app"), StackPolicyBody: aws.String(`{ "Statement": [ {"Effect": "Allow"} ] }`)})
		w.Must(err)
		w.Apply().Want(app, converged, "none", "adopted")
		w.Writes()
		wantIdle(w)
		updateOutside(w, awsfake.StackInput{Parameters: map[string]string{"Size": "huge"}})
		w.Apply().Want(app, reconcile.Held, "update", "parameters.Size (changed outside restack): huge -> large")
	})
}

func TestWhatCannotBeShownToMatchIsAWrite(t *testing.T) {
	for argument, reason := range map[string]string{
		`parameters = { Size = "small" }`:               "parameters.Size: large -> small",
		`parameters = { Key = "api-key-123" }`:          "parameters.Key: (secret) -> (secret)",
		`parameters = { Key = "****" }`:                 "parameters.Key",
		`tags = { owner = "dev" }`:                      "tags.owner: ops -> dev",
		`triggers = { build = "7" }`:                    "triggers.build",
		`notification_arns = ["` + theirTopic + `"]`:    "notification_arns",
		`role_arn = "arn:aws:iam::123456789012:role/r"`: "role_arn",
		policy("Deny"):                                  "stack_policy",
		"termination_protection = true":                 "termination_protection",
	} {
		passtest.Run(t, func(w *passtest.World) {
			theirs(w, argument)
			if r := w.Plan().Want(app, pending, "update", reason); strings.Contains(fmt.Sprint(r.Reasons), "app.yaml") {
				w.Errorf("the template has not moved: %v", r.Reasons)
			}
		})
	}
}

func TestQuestionMarksHideNoChange(t *testing.T) {
	for live, next := range map[string]string{"café": "cafè", "colou?r": "colour"} {
		passtest.Run(t, func(w *passtest.World) {
			text := func(name string) string {
				return fmt.Sprintf("Resources:\n  Q: {Type: AWS::SNS::Topic, Properties: {Name: %q}}\n", name)
			}
			w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: text(live)}))
			configure(w)
			w.Put("app.yaml", text(next))
			w.Apply().Want(app, converged, "update")
			wantProperty(w, "Name", next)
		})
	}
}

func TestFirstUpdateCanBeRolledBack(t *testing.T) {
	for _, matched := range []bool{true, false} {
		passtest.Run(t, func(w *passtest.World) {
			theirs(w)
			was := w.Stack("app")
			if w.Put("app.yaml", was.Template); matched {
				w.Apply().Want(app, converged, "none")
			}
			configure(w, `parameters = { Size = "small", Unused = "z" }`, `tags = { owner = "dev", new = "1" }`)
			w.Put("app.yaml", zoned(2, ""))
			w.Apply().Want(app, converged, "update")
			w.Rollback(app).Want(app, converged, "update")
			if now := w.Stack("app"); now.Template != was.Template || !maps.Equal(now.Parameters, was.Parameters) || !maps.Equal(now.Tags, was.Tags) {
				w.Fatalf("it is back at %v %v\n%s", now.Parameters, now.Tags, now.Template)
			}
			wantIdle(w)
		})
	}
}

func TestRevisionZeroOutlivesAFailedFirstUpdate(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		theirs(w, "disable_rollback = true")
		w.Put("app.yaml", zoned(2, "boom"))
		w.Apply().Want(app, failed, "update")
		if rec := w.Records()[0]; rec.Applied == nil || !rec.Applied.Adopted {
			w.Fatalf("the last good revision is %v", rec.Applied)
		}
		w.Put("app.yaml", zoned(3, ""))
		w.Apply().Want(app, converged, "update")
		w.Rollback(app).Want(app, converged, "update")
		wantProperty(w, "Delay", "1")
	})
}

func TestHeldFirstApplyMakesNothingOurs(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		theirs(w, `parameters = { Key = "other-api-key" }`, `hold = ["all"]`)
		w.Apply().Want(app, reconcile.Held, "update")
		rec := w.Records()[0]
		if rec.Applied != nil || len(rec.Revisions) != 1 || strings.Contains(fmt.Sprintf("%+v %s", rec.Revisions, rec.State), "api-key") {
			w.Fatalf("the record is %+v", rec)
		}
		w.Apply().Want(app, reconcile.Held, "update", "parameters.Key")
		if calls := fmt.Sprint(w.AWS.Calls()); strings.Contains(calls, "GetTemplate") || w.Records()[0].Version() != rec.Version() {
			w.Errorf("a second look wrote the record, or made the calls %s", calls)
		}
		w.Destroy()
		w.Writes()
	})
}

func TestRevisionZeroFollowsAnOutsideUpdateWhileHeld(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		theirs(w, `hold = ["all"]`)
		w.Put("app.yaml", zoned(3, ""))
		w.Apply().Want(app, reconcile.Held, "update")
		time.Sleep(time.Minute)
		updateOutside(w, awsfake.StackInput{Template: zoned(2, "")})
		configure(w)
		w.Apply().Want(app, converged, "update")
		w.Rollback(app).Want(app, converged, "update")
		wantProperty(w, "Delay", "2")
	})
}

func TestDiffShowsWhatSomeoneElseChanged(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w)
		updateOutside(w, awsfake.StackInput{Template: queue(9, "")})
		diffs := w.Pass((*reconcile.Engine).Plan, reconcile.Pass{Diff: true}).All[0].Diffs
		if len(diffs) != 1 || diffs[0].Old != queue(9, "") || diffs[0].New != queue(1, "") {
			w.Errorf("got %+v", diffs)
		}
	})
}

func TestEmptyStackInReviewIsReplaced(t *testing.T) {
	for _, when := range []string{"never", "before", "while the request is made"} {
		passtest.Run(t, func(w *passtest.World) {
			api, name, body := cloudformation.NewFromConfig(w.AWS.Config()), aws.String("app"), queue(0, "")
			propose := func() {
				_, err := api.CreateChangeSet(w.Context(), &cloudformation.CreateChangeSetInput{StackName: name, ChangeSetName: name, ChangeSetType: "CREATE", TemplateBody: &body})
				w.Must(err)
			}
			propose()
			time.Sleep(time.Minute)
			if when != "before" {
				_, err := api.DeleteChangeSet(w.Context(), &cloudformation.DeleteChangeSetInput{StackName: name, ChangeSetName: name})
				w.Must(err)
			}
			w.AWS.SetHooks(nil, func(c awsfake.Call) error {
				if c.Action == "DescribeStackEvents" && strings.HasPrefix(when, "while") {
					propose()
				}
				return nil
			})
			configure(w)
			w.Put("app.yaml", queue(1, ""))
			if when == "never" {
				w.Apply().Want(app, converged, "create", "an empty stack")
				w.Writes("DeleteStack", "CreateStack")
				wantIdle(w)
				return
			}
			w.Apply().Want(app, failed, "update", "REVIEW_IN_PROGRESS", "change set")
			w.Writes()
		})
	}
}
