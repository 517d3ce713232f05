package daemon

import (
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

func TestEmergencyFixSurvives(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		// The table makes a preview necessary.
		const tabled = "Resources:\n  Table: {Type: AWS::DynamoDB::Table}\n"
		w.Put("app.yaml", tabled+"  T: {Type: AWS::SNS::Topic, Properties: {Version: 0}}\n")
		w.Config(oneStack)
		w.Apply()
		s := launch(w, Options{Interval: time.Minute, Settle: 5 * time.Second, Glance: time.Minute, Log: slog.New(slog.DiscardHandler)})
		const fix = tabled + "  T: {Type: AWS::SNS::Topic, Properties: {Version: fix}}\n"
		w.AWS.ResetCalls()
		w.Must(w.AWS.UpdateStack(awsfake.StackInput{Name: "app", Template: fix}))
		elapse(24 * time.Hour)

		if s.updates("app", 1); s.Stack("app").Template != fix {
			t.Errorf("the fix was replaced by:\n%s", s.Stack("app").Template)
		}
		previews := 0
		for _, call := range w.AWS.Calls() {
			if call.Action == "CreateChangeSet" {
				previews++
			}
		}
		if left := w.AWS.ChangeSets("app"); previews > 1 || len(left) > 0 {
			t.Errorf("there were %d previews, and %v is left", previews, left)
		}
		s.stop()
		w.Plan().Want("stack.app", reconcile.Held, store.Update)
	})
}

func TestStopDuringAPreviewLeavesNoChangeSet(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("app.yaml", "Resources:\n  Table: {Type: AWS::DynamoDB::Table}\n")
		w.Config(oneStack)
		w.Apply()
		w.Put("app.yaml", version(1))
		previewing := make(chan struct{})
		began := sync.OnceFunc(func() { close(previewing) })
		w.AWS.SetHooks(func(call awsfake.Call) error {
			if call.Action == "DeleteChangeSet" {
				began()
				time.Sleep(cfn.DiscardGrace - time.Millisecond) // simulated
			}
			return nil
		}, nil)
		s := launch(w, Options{Interval: time.Hour})
		<-previewing
		asked := time.Now()
		s.stop()
		if left, took := w.AWS.ChangeSets("app"), time.Since(asked); len(left) > 0 || took >= 5*time.Second {
			t.Errorf("stopping took %v, and left %v", took, left)
		}
		elapse(time.Minute)
	})
}

func TestDaemonWakesWhenAWindowOpens(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("app.yaml", version(0))
		w.Config(oneStack)
		w.Apply()
		w.Config("window \"w\" { open = [\"03:00-03:10\"] }\ndefaults { window = window.w }\n" + oneStack)
		w.Put("app.yaml", version(1))
		s := launch(w, Options{Interval: 24 * time.Hour, Glance: time.Hour, Log: slog.New(slog.DiscardHandler)})
		elapse(4 * time.Hour)
		if at := s.updates("app", 1).Started.UTC(); at.Hour() != 3 || at.Minute() != 0 {
			t.Errorf("the update began at %s", at)
		}
		s.stop()
	})
}
