package importer_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/importer"
	"github.com/restack/restack/internal/passtest"
)

const (
	topic = "Resources:\n  T: {Type: AWS::SNS::Topic}\n"
	saved = "templates/123456789012-us-east-1/"
)

func client(w *passtest.World) *cloudformation.Client {
	return cloudformation.NewFromConfig(w.AWS.Config())
}

func seed(w *passtest.World, name, template string) {
	w.Helper()
	w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: name, Template: template}))
}

// try imports from a region, and checks that this wrote nothing to AWS.
func try(w *passtest.World, region string, globs ...string) (importer.Result, error) {
	w.Helper()
	w.AWS.Wait()
	w.AWS.ResetCalls()
	base := w.AWS.Config()
	session, err := awsclient.NewPool(awsclient.Options{Base: &base}).Session(w.Context(), awsclient.Identity{Region: region})
	w.Must(err)
	result, err := importer.Import(w.Context(), session, importer.Options{Globs: globs, Dir: w.Dir, Config: filepath.Join(w.Dir, "restack.hcl")})
	if i := slices.IndexFunc(w.AWS.Calls(), awsfake.Call.IsWrite); i >= 0 {
		w.Fatalf("import called %s", w.AWS.Calls()[i].Action)
	}
	return result, err
}

// imported also saves the config, which must be valid.
func imported(w *passtest.World, globs ...string) importer.Result {
	w.Helper()
	result, err := try(w, "", globs...)
	w.Must(err)
	w.Config(result.Config)
	load(w)
	return result
}

func load(w *passtest.World) *config.Config {
	w.Helper()
	cfg, err := config.Load(config.Options{Path: filepath.Join(w.Dir, "restack.hcl")})
	w.Must(err)
	w.Must(cfg.Validate())
	return cfg
}

func read(w *passtest.World, name string) string {
	w.Helper()
	data, err := os.ReadFile(filepath.Join(w.Dir, name))
	w.Must(err)
	return string(data)
}

// wantText ignores the width of spaces. A part that starts with ! must be absent.
func wantText(w *passtest.World, text string, parts ...string) {
	w.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if bare, absent := strings.CutPrefix(part, "!"); strings.Contains(flat, bare) == absent {
			w.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func warnings(r importer.Result) string { return strings.Join(r.Warnings, "\n") }

func deny(w *passtest.World, actions ...string) {
	w.AWS.SetHooks(func(c awsfake.Call) error {
		if slices.Contains(actions, c.Action) || slices.Contains(actions, c.Action+" "+c.Stack) {
			return &awsfake.APIError{Status: 403, Code: "AccessDenied", Message: "not for you"}
		}
		return nil
	}, nil)
}
