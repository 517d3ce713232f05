package template_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/restack/restack/internal/template"
)

// labelledLocation is a string, or a bucket and a key.
type labelledLocation string

func (l *labelledLocation) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(l))
	}
	var object struct{ Bucket, Key string }
	err := json.Unmarshal(data, &object)
	*l = labelledLocation("s3://" + object.Bucket + "/" + object.Key)
	return err
}

type labelledName struct {
	Name    string
	Sampled string `json:"name_with_sample_parameters"`
	Active  *bool
}

type scanLabels struct {
	Samples          map[string]string `json:"sample_parameters"`
	Exports, Imports []labelledName
	References       []struct {
		LogicalID      string `json:"logical_id"`
		Kind, At, Path string
		Active         *bool
		Resolved       labelledLocation
		Sampled        labelledLocation `json:"resolved_with_sample_parameters"`
	}
}

func corpusLabels(t *testing.T) map[string]scanLabels {
	data, err := os.ReadFile(corpus + "expected.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("no corpus at ../shared/corpus")
	}
	var expected struct{ Templates map[string]scanLabels }
	if err := errors.Join(err, json.Unmarshal(data, &expected)); err != nil || len(expected.Templates) == 0 {
		t.Fatalf("no labels: %v", err)
	}
	return expected.Templates
}

func corpusBody(t *testing.T, path string) string {
	body, err := os.ReadFile(corpus + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func activeNames(labelled []labelledName, sampled bool) []string {
	var names []string
	for _, l := range labelled {
		if sampled && l.Sampled != "" {
			l.Name = l.Sampled
		}
		if l.Name != "" && (l.Active == nil || *l.Active) {
			names = append(names, l.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l scanLabels) want(sampled bool) (template.Context, template.Scan) {
	c := testContext
	if sampled {
		c.Parameters = map[string]template.Value{}
		for name, value := range l.Samples {
			c.Parameters[name] = template.Value{Text: value}
		}
	}
	s := template.Scan{Exports: activeNames(l.Exports, sampled), Imports: activeNames(l.Imports, sampled)}
	for _, r := range l.References {
		if sampled && r.Sampled != "" {
			r.Resolved = r.Sampled
		}
		s.References = append(s.References, template.Reference{
			ID: r.At, LogicalID: r.LogicalID, Kind: r.Kind, Active: r.Active, Location: string(r.Resolved) + r.Path,
		})
	}
	return c, s
}

func TestScanCorpus(t *testing.T) {
	unlabelled := cmp.Options{
		cmpopts.IgnoreFields(template.Reference{}, "Reason", "Parameters", "Zip", "Versioned", "Dynamic", "Fixed"),
		cmpopts.IgnoreFields(template.Scan{}, "NeedsSSM"),
	}
	for path, labels := range corpusLabels(t) {
		parsed := parse(t, corpusBody(t, path))
		for _, sampled := range []bool{false, true} {
			c, want := labels.want(sampled)
			if diff := cmp.Diff(want, scan(t, parsed, c), unlabelled); diff != "" {
				t.Errorf("%s, sampled %v: %s", path, sampled, diff)
			}
			if parsed.Summary().Plain && !cmp.Equal(want, template.Scan{}) {
				t.Errorf("%s is not plain", path)
			}
		}
	}
}
