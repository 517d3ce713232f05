package stack_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
)

func TestAdoptionKeepsWhatOthersChose(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Must(w.AWS.SeedStack(awsfake.StackInput{
			Name: "app", Template: queue(0, ""),
			Parameters: map[string]string{"Key": "api-key-123", "Size": "large"}, Tags: map[string]string{"owner": "ops"},
		}))
		configure(w, `tags = { env = "prod" }`)
		w.Put("app.yaml", strings.Replace(queue(1, ""), "Default: a}", "Default: b}", 1))
		w.Plan().Want(app, pending, "update", "keeps the deployed value of Size, Key")
		r := w.Apply().Want(app, converged, "update")
		if diff := cmp.Diff(map[string]string{"Key": "api-key-123", "Size": "large", "Unused": "b"}, w.Stack("app").Parameters); diff != "" {
			w.Error(diff)
		}
		if !r.Values.Outputs["Key"].Secret || r.Values.Outputs["Size"].Secret {
			w.Errorf("only the output that echoes the key is secret: %v", r.Values.Outputs)
		}
		configure(w)
		w.Apply().Want(app, converged, "update", "tags.env: prod -> ")
		if diff := cmp.Diff(map[string]string{"owner": "ops"}, w.Stack("app").Tags); diff != "" {
			w.Error(diff)
		}
	})
}

func TestAdoptionByTokenWritesNothing(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, `parameters = { Key = "api-key-123" }`)
		w.LoseState()
		w.Apply().Want(app, converged, "none", "adopted")
		w.Writes()
		configure(w)
		w.Apply().Want(app, converged, "update")
		wantProperty(w, "Key", "")
	})
}

func TestDroppedValuesGoBack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, `parameters = { Size = "large", Unused = "x" }`, `tags = { a = "b" }`, `notification_arns = ["arn:aws:sns:us-east-1:123456789012:t"]`)
		configure(w, `parameters = { Size = "large" }`, `tags = { a = "b" }`, `notification_arns = ["arn:aws:sns:us-east-1:123456789012:t"]`)
		w.Apply().Want(app, converged, "update", "no_effect")
		wantIdle(w)
		// AWS kept the dropped value through the update that had no effect.
		configure(w)
		w.Apply().Want(app, converged, "update")
		if s := w.Stack("app"); s.Parameters["Size"] != "small" || s.Parameters["Unused"] != "a" || len(s.Tags)+len(s.NotificationARNs) != 0 {
			w.Fatalf("left over: %v %v %v", s.Parameters, s.Tags, s.NotificationARNs)
		}
	})
}

func TestOutsideChanges(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, `parameters = { Size = "large" }`, "hold = []")
		change := func(in awsfake.StackInput) {
			in.Name = "app"
			w.Must(w.AWS.UpdateStack(in))
			w.AWS.Wait()
		}
		change(awsfake.StackInput{Tags: map[string]string{"owner": "ops"}})
		w.Apply().Want(app, converged, "none", "noted")
		w.Writes()
		change(awsfake.StackInput{Parameters: map[string]string{"Size": "huge"}})
		w.Apply().Want(app, converged, "update", "parameters.Size (changed outside restack): huge -> large")
		change(awsfake.StackInput{Template: queue(9, "")})
		w.Apply().Want(app, converged, "update", "template (changed outside restack)")
		wantProperty(w, "Delay", "1")
		w.Must(w.AWS.DeleteStack("app"))
		w.AWS.Wait()
		w.Apply().Want(app, converged, "create", "deleted outside restack")
		wantIdle(w)
	})
}

func TestPolicyNeedsNoUpdate(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, `stack_policy = { Statement = [{ Effect = "Allow" }] }`)
		wantIdle(w)
		configure(w, `stack_policy = { Statement = [{ Effect = "Deny" }] }`)
		w.Apply().Want(app, converged, "update", "stack_policy")
		w.Writes("SetStackPolicy")
		if !strings.Contains(w.Stack("app").Policy, "Deny") {
			w.Fatal("the policy was not set")
		}
		wantIdle(w)
	})
}

func TestRenamingABlockChangesNothing(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w)
		w.Put("moved.yaml", queue(1, ""))
		w.Config("stack \"renamed\" {\n name = \"app\"\n template = \"s3://src/moved.yaml\"\n}")
		w.Apply().Want("stack.renamed", converged, "none")
		w.Writes()
		if rec := w.Records("stack.renamed")[0]; rec.Applied.Contents[0].Location != "s3://src/moved.yaml" {
			w.Fatalf("the record still says %v", rec.Applied.Contents)
		}
	})
}

func TestMisspeltSecretIsNotShown(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w)
		configure(w, `parameters = { Kye = "api-key-123" }`)
		w.Apply().Want(app, failed, "update", "parameters.Kye:  -> (secret)", "Did you mean Key?")
	})
}

func policy(effect string) string {
	return `stack_policy = { Statement = [{ Effect = "` + effect + `" }] }`
}

func refuse(w *passtest.World, action string) {
	w.AWS.SetHooks(func(c awsfake.Call) error {
		if c.Action == action {
			return &awsfake.APIError{Status: 400, Code: "ValidationError", Message: "not now"}
		}
		return nil
	}, nil)
}

func TestPolicySetBeforeARefusedUpdateGoesBack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, policy("Deny"))
		configure(w, policy("Allow"))
		w.Put("app.yaml", queue(2, ""))
		refuse(w, "UpdateStack")
		w.Apply().Want(app, failed, "update", "not now")
		w.AWS.SetHooks(nil, nil)
		configure(w, policy("Deny"))
		w.Put("app.yaml", queue(1, ""))
		w.Apply()
		if got := w.Stack("app").Policy; !strings.Contains(got, "Deny") {
			w.Fatalf("the policy is still %s", got)
		}
		wantIdle(w)
	})
}

func TestResumedUpdateDoesNotSetThePolicyAgain(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, policy("Deny"))
		configure(w, policy("Allow"), `timeouts = { update = "10s" }`)
		w.Put("app.yaml", queue(2, ""))
		w.Apply().Want(app, failed, "update", "timeout of 10s")
		w.AWS.Wait()
		refuse(w, "SetStackPolicy")
		w.Apply().Want(app, converged, "update")
		w.Writes()
		wantIdle(w)
	})
}

func TestValuesOfAnUpdateThatWasNotRolledBackGoBack(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		created(w, "disable_rollback = true")
		configure(w, "disable_rollback = true", `parameters = { Size = "large" }`, `tags = { a = "b" }`)
		w.Put("app.yaml", queue(2, "boom"))
		w.Apply().Want(app, failed, "update", "UPDATE_FAILED")
		configure(w, "disable_rollback = true")
		w.Put("app.yaml", queue(1, ""))
		w.Apply().Want(app, converged, "update")
		if s := w.Stack("app"); s.Parameters["Size"] != "small" || len(s.Tags) != 0 {
			w.Fatalf("left over: %v %v", s.Parameters, s.Tags)
		}
	})
}

// AWS returns the deployed template with question marks for what is not ASCII.
func TestNonASCIIDefaultIsNoOnesChoice(t *testing.T) {
	for live, want := range map[string]string{"café": "thé", "caf": "caf", "crème": "crème"} {
		passtest.Run(t, func(w *passtest.World) {
			withDefault := func(value string) string { return strings.Replace(queue(1, ""), "small", value, 1) }
			w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "app", Template: withDefault("café"), Parameters: map[string]string{"Size": live}}))
			configure(w)
			w.Put("app.yaml", withDefault("thé"))
			w.Apply().Want(app, converged, "update")
			wantProperty(w, "Size", want)
		})
	}
}
