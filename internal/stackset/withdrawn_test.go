package stackset_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/restack/restack/internal/passtest"
)

// leaveUnsent throttles the action throughout an apply, and returns the token of the request that this leaves stored.
func leaveUnsent(w *passtest.World, action string) string {
	w.Helper()
	unavailable(w, action)
	w.Apply()
	w.AWS.SetHooks(nil, nil)
	return tokenOf(w, action)
}

func tokenOf(w *passtest.World, action string) string {
	w.Helper()
	for _, call := range w.AWS.Calls() {
		if call.Action == action {
			return call.Token
		}
	}
	w.Fatalf("%s was not called", action)
	return ""
}

func TestWithdrawnUpdateIsNotSent(t *testing.T) {
	for edition, writes := range map[int][]string{1: nil, 3: {"UpdateStackSet"}} {
		scenario(t, twoAccounts, func(w *passtest.World) {
			w.Put("app.yaml", topic(2))
			leaveUnsent(w, "UpdateStackSet")
			w.Put("app.yaml", topic(edition))
			w.Apply()
			w.Writes(writes...)
			wantDeployed(w, edition, inEast(a, b)...)
		})
	}
}

func TestWithdrawnCreateIsNotSent(t *testing.T) {
	for action, writes := range map[string][]string{
		"CreateStackSet":       {"CreateStackSet", "CreateStackInstances"},
		"CreateStackInstances": {"UpdateStackSet", "CreateStackInstances"},
	} {
		t.Run(action, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				configure(w, twoAccounts)
				w.Put("app.yaml", topic(1))
				leaveUnsent(w, action)
				w.Put("app.yaml", topic(2))
				w.Apply()
				w.Writes(writes...)
				wantDeployed(w, 2, inEast(a, b)...)
			})
		})
	}
}

func TestWithdrawnAccountGetsNoInstance(t *testing.T) {
	for name, edition := range map[string]int{"alone": 1, "after an update that got through": 2} {
		t.Run(name, func(t *testing.T) {
			scenario(t, twoAccounts, func(w *passtest.World) {
				configure(w, list("accounts", a, b, c), list("regions", east))
				w.Put("app.yaml", topic(edition))
				leaveUnsent(w, "CreateStackInstances")
				configure(w, twoAccounts)
				w.Apply()
				wantDeployed(w, edition, inEast(a, b)...)
			})
		})
	}
}

func TestWithdrawnUpdateThatGotThroughIsPutRight(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		configure(w, list("accounts", a, b, c), list("regions", east))
		w.Put("app.yaml", topic(2))
		leaveUnsent(w, "CreateStackInstances")
		w.Put("app.yaml", topic(1))
		w.Apply().Want(app, converged, "update")
		w.Writes("UpdateStackSet", "CreateStackInstances")
		wantDeployed(w, 1, inEast(a, b, c)...)
	})
}

func TestWantedUpdateIsResentUnderItsToken(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		w.Put("app.yaml", topic(2))
		token := leaveUnsent(w, "UpdateStackSet")
		w.Apply().Want(app, converged, "update")
		if w.Writes("UpdateStackSet"); token == "" || tokenOf(w, "UpdateStackSet") != token {
			w.Fatalf("it was resent as %q, want %q", tokenOf(w, "UpdateStackSet"), token)
		}
		wantDeployed(w, 2, inEast(a, b)...)
	})
}

func TestLateUpdateIsPutRight(t *testing.T) {
	scenario(t, twoAccounts, func(w *passtest.World) {
		w.Put("app.yaml", topic(2))
		token := leaveUnsent(w, "UpdateStackSet")
		w.Put("app.yaml", topic(1))
		w.Apply()
		w.Writes()
		_, err := outsider(w).UpdateStackSet(w.Context(), &cloudformation.UpdateStackSetInput{
			StackSetName: new("app"), TemplateBody: new(topic(2)), OperationId: &token})
		w.Must(err)
		w.AWS.Wait()
		w.Apply().Want(app, converged, "update")
		wantDeployed(w, 1, inEast(a, b)...)
	})
}
