package template_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/restack/restack/internal/template"
)

const corpus = "../../../shared/corpus/"

type labels struct {
	Transforms, Parameters, NoEcho, Capabilities []string
	Required                                     []string `json:"required_parameters"`
}

func labelsOf(s template.Summary) labels {
	l := labels{Transforms: s.Transforms, Capabilities: s.Capabilities}
	for _, p := range s.Parameters {
		l.Parameters = append(l.Parameters, p.Name)
		if p.NoEcho {
			l.NoEcho = append(l.NoEcho, p.Name)
		}
		if p.Default == nil {
			l.Required = append(l.Required, p.Name)
		}
	}
	return l
}

func TestCorpus(t *testing.T) {
	data, err := os.ReadFile(corpus + "expected.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("no corpus at ../shared/corpus")
	}
	var expected struct{ Templates map[string]labels }
	if err := errors.Join(err, json.Unmarshal(data, &expected)); err != nil || len(expected.Templates) == 0 {
		t.Fatalf("no labels: %v", err)
	}
	nonASCII := regexp.MustCompile(`[^\x00-\x7f]`)
	for path, want := range expected.Templates {
		t.Run(path, func(t *testing.T) {
			body, err := os.ReadFile(corpus + path)
			if err != nil {
				t.Fatal(err)
			}
			summary := summarize(t, string(body))
			if diff := cmp.Diff(want, labelsOf(summary), cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
			checkSpans(t, body, tree(t, string(body)))
			if template.Fingerprint(nonASCII.ReplaceAll(body, []byte("?"))) != summary.Fingerprint {
				t.Error("the body as GetTemplate returns it has another fingerprint")
			}
		})
	}
}
