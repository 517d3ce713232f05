package stack_test

import (
	"fmt"
	"strings"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

const (
	app       = "stack.app"
	converged = reconcile.Converged
	failed    = reconcile.Failed
	pending   = reconcile.Pending
)

// queue is a template whose content is told by delay, and which fails if fail is set.
func queue(delay int, fail string) string {
	return fmt.Sprintf(`Parameters:
  Size: {Type: String, Default: small}
  Key: {Type: String, NoEcho: true, Default: ""}
  Unused: {Type: String, Default: a}
Resources:
  Q:
    Type: AWS::SNS::Topic
    Properties: {Delay: %d, Size: !Ref Size, Key: !Ref Key, FakeFail: %q}
Outputs:
  Size: {Value: !Ref Size}
  Key: {Value: !Ref Key}
`, delay, fail)
}

func large(delay int) string { return queue(delay, "") + "# " + strings.Repeat("x", 400_000) + "\n" }

func configure(w *passtest.World, arguments ...string) {
	w.Config("stack \"app\" {\n  template = \"s3://src/app.yaml\"\n" + strings.Join(arguments, "\n") + "\n}\n")
}

func created(w *passtest.World, arguments ...string) {
	w.Helper()
	configure(w, arguments...)
	w.Put("app.yaml", queue(1, ""))
	w.Apply().Want(app, converged, "create")
}

func wantProperty(w *passtest.World, name, want string) {
	w.Helper()
	if got := w.Stack("app").Resources["Q"].Properties[name]; got != want {
		w.Fatalf("%s is %q, want %q", name, got, want)
	}
}

func wantIdle(w *passtest.World) {
	w.Helper()
	w.Apply().Want(app, converged, "none")
	w.Writes()
}

// function has its code at key, and is followed by a resource that fails if fail is set.
func function(key, fail string) string {
	return fmt.Sprintf(`Parameters:
  Version: {Type: String, Default: v1}
Resources:
  Fn: {Type: AWS::Lambda::Function, Properties: {Code: {S3Bucket: src, S3Key: %s}}}
  Last: {Type: AWS::SNS::Topic, DependsOn: Fn, Properties: {FakeFail: %q}}
`, key, fail)
}

func updateOutside(w *passtest.World, in awsfake.StackInput) {
	w.Helper()
	in.Name = "app"
	w.Must(w.AWS.UpdateStack(in))
	w.AWS.Wait()
}

func deleteOutside(w *passtest.World) {
	w.Helper()
	w.Must(w.AWS.DeleteStack("app"))
	w.AWS.Wait()
}
