package manual

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// settle applies, and checks that the next pass needs no write.
func settle(w *passtest.World) {
	w.Helper()
	first := w.Apply()
	if len(first.All) == 0 {
		w.Fatal("nothing was applied")
	}
	for _, r := range first.All {
		if !strings.HasPrefix(r.Address, "source.") {
			first.Want(r.Address, reconcile.Converged, store.Create)
		}
	}
	second := w.Apply()
	for _, r := range first.All {
		second.Want(r.Address, reconcile.Converged, store.None)
	}
	for _, call := range w.AWS.Calls() {
		if call.IsWrite() || call.Service == "lambda" {
			w.Errorf("the second pass called %s", call.Action)
		}
	}
}

// arrange copies an example, and makes what the examples expect in an account.
func arrange(w *passtest.World, dir string) {
	w.Must(os.CopyFS(w.Dir, os.DirFS(dir)))
	// A pass in passtest takes no variables, so they become defaults.
	text := string(readFile(w.T, filepath.Join(dir, "restack.hcl")))
	w.Config(withDefaults(w.T, text))
	w.AWS.CreateBucket(artifacts, awsfake.Bucket{})
	w.AWS.PutObject("builds", "migrations.zip", []byte("one"))
	w.AWS.SetFunction(function, func(context.Context, []byte) ([]byte, error) {
		return []byte(`{"Status": "SUCCESS"}`), nil
	})
}

func TestExampleConfigsSettle(t *testing.T) {
	for _, path := range glob(t, "examples/*/restack.hcl") {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				arrange(w, dir)
				settle(w)
			})
		})
	}
}

func TestOneLayerChangesAlone(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		arrange(w, root+"/examples/layers")
		settle(w)
		w.Write("layers/1/python/greeting.py", "TEXT = 'new'\n")
		results := w.Apply()
		results.Want("stack.layer[1]", reconcile.Converged, store.Update)
		results.Want("stack.layer[0]", reconcile.Converged, store.None)
		results.Want("stack.fn[0]", reconcile.Converged, store.None)
	})
}

// The templates in the folders are deployed by their configs.
func TestExampleTemplatesDeploy(t *testing.T) {
	parameters := map[string]string{"event-queue.yaml": `Bucket = "my-builds"`}
	for _, path := range glob(t, "examples/*.yaml") {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				w.Write(name, string(readFile(w.T, path)))
				w.Config(fmt.Sprintf("stack \"example\" {\n template = %q\n parameters = { %s }\n}", name, parameters[name]))
				settle(w)
				if len(w.Stack("example").Outputs) == 0 {
					w.Error("the stack has no outputs")
				}
			})
		})
	}
}

func withDefaults(t *testing.T, text string) string {
	t.Helper()
	file, problems := hclwrite.ParseConfig([]byte(text), "restack.hcl", hcl.InitialPos)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	for name, value := range variables {
		declared := file.Body().FirstMatchingBlock("variable", []string{name})
		if declared == nil {
			continue
		}
		if !strings.HasPrefix(value, "[") {
			value = fmt.Sprintf("%q", value)
		}
		file.Body().RemoveBlock(declared)
		file.Body().AppendNewBlock("variable", []string{name}).Body().SetAttributeRaw("default", hclwrite.TokensForIdentifier(value))
	}
	return string(file.Bytes())
}
