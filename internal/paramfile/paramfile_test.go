package paramfile_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/restack/restack/internal/paramfile"
)

type values = map[string]string

var shapes = map[string]struct {
	data string
	want paramfile.File
}{
	"empty":    {},
	"comments": {data: "# none\n\t\n"},
	"cli objects": {"[\n\t{\"ParameterKey\": \"A\", \"ParameterValue\": 1.10},\n\t{\"ParameterKey\": \"B\", \"UsePreviousValue\": true}]",
		paramfile.File{Parameters: values{"A": "1.10"}, UsePrevious: []string{"B"}}},
	"cli strings":     {`["A=b=c", "B="]`, paramfile.File{Parameters: values{"A": "b=c", "B": ""}}},
	"cli YAML":        {"- ParameterKey: A\n  ParameterValue: 007\n- B=c", paramfile.File{Parameters: values{"A": "007", "B": "c"}}},
	"cli lone object": {`{"ParameterKey": "A", "ParameterValue": "b"}`, paramfile.File{Parameters: values{"A": "b"}}},
	"cli shorthand":   {"ParameterKey=A,ParameterValue=b", paramfile.File{Parameters: values{"A": "b"}}},
	"cli input": {`{"Parameters": [{"ParameterKey": "A", "ParameterValue": ""}], "Tags": [{"Key": "a b", "Value": "c"}]}`,
		paramfile.File{Parameters: values{"A": ""}, Tags: values{"a b": "c"}}},
	"CodePipeline": {`{"Parameters": {"A": "b"}, "Tags": {"T": "u"}, "StackPolicy": {"Statement": [{"Effect": "Allow"}]}}`,
		paramfile.File{Parameters: values{"A": "b"}, Tags: values{"T": "u"}, StackPolicy: `{"Statement":[{"Effect":"Allow"}]}`}},
	"Git sync": {"template-file-path: t.yaml\nparameters:\n  A: b\ntags:\n", paramfile.File{Parameters: values{"A": "b"}}},
	"map": {"A: 012345678901\nB: yes\nC: 2024-01-02\nTags: [a, 1.10]\nE: x=y\nB: yes",
		paramfile.File{Parameters: values{"A": "012345678901", "B": "yes", "C": "2024-01-02", "Tags": "a,1.10", "E": "x=y"}}},
	"lines": {"# note\n\n\tA\t= b=c: d #e \nB=\nexport C=\" é \"\nD='\"x\"'\nE=it's",
		paramfile.File{Parameters: values{"A": "b=c: d #e", "B": "", "C": " é ", "D": `"x"`, "E": "it's"}}},
}

func check(t *testing.T, data string, want paramfile.File) {
	t.Helper()
	got, err := paramfile.Parse("p", []byte(data))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, *got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(want, "Lines")); diff != "" {
		t.Errorf("%q: %s", data, diff)
	}
}

func TestShapes(t *testing.T) {
	for name, tc := range shapes {
		t.Run(name, func(t *testing.T) {
			windows := strings.ReplaceAll(tc.data, "\n", "\r\n")
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
			if err != nil {
				t.Fatal(err)
			}
			for _, data := range []string{tc.data, "\ufeff" + windows, wide} {
				check(t, data, tc.want)
			}
		})
	}
}

func TestLines(t *testing.T) {
	for _, data := range []string{"#\r\nA=1\r\n\r\nB=2", "#\nA: 1\n\nB: 2", "[\n\"A=1\",\n{\n\"ParameterKey\": \"B\",\n\"ParameterValue\": 2}]"} {
		got, err := paramfile.Parse("p", []byte(data))
		if err != nil || !cmp.Equal(got.Lines, map[string]int{"A": 2, "B": 4}) {
			t.Errorf("%q: got %+v, %v", data, got, err)
		}
	}
}

var refusals = map[string]string{
	"A: {b: hunter2}":                           "line 1: the value of A holds a map",
	"A: 1\nB:":                                  "line 2: B has a missing or null value",
	"A: [[hunter2]]":                            "list of lists",
	"A: !hunter2":                               "starts with !",
	"A: *hunter2":                               "no earlier anchor",
	"A: !!int hunter2\nB: [":                    "invalid YAML",
	"A: hunter2\nA: b":                          "line 2: A is given twice with different values, first on line 1",
	"A=hunter2\nA=b":                            "line 2: A is given twice",
	"tags: {A: hunter2, A: b}":                  "A is given twice",
	"A=b\nhunter2":                              "line 2: not a Key=Value line",
	"A=\"hunter2\" # note":                      "does not enclose it",
	"A=hunter2\xe9":                             "not valid UTF-8",
	"hunter2":                                   "expected a map or list",
	"{A=hunter2}":                               "not a parameter name",
	`["hunter2"]`:                               "not a parameter",
	`{"A": "hunter2" "B": 1}`:                   "invalid JSON",
	"parameters:\n\tA: hunter2":                 "line 2: invalid YAML: a tab",
	"Parameters: {}\nTag: {}":                   "Did you mean Tags?",
	"Resources: {}":                             "this is a template",
	"Parameters: {}\nStackPolicy: hunter2":      "not a policy",
	"- ParameterKey: A":                         "A has no ParameterValue",
	"- ParameterValue: hunter2":                 "no ParameterKey",
	"- {ParameterKey: A, ParameterValu: b}":     "Did you mean ParameterValue?",
	"- {ParameterKey: A, ParameterKey: B}":      "given twice",
	"- {ParameterKey: A, UsePreviousValue: ok}": "not a boolean",

	"- {ParameterKey: A, ParameterValue: hunter2, UsePreviousValue: true}": "both a value and",
	"- A=\n- {ParameterKey: A, UsePreviousValue: true}":                    "given twice",
}

func TestErrors(t *testing.T) {
	for data, want := range refusals {
		_, err := paramfile.Parse("p.yaml", []byte(data))
		if err == nil {
			t.Errorf("%q: no error, want %q", data, want)
			continue
		}
		got := err.Error()
		if !strings.HasPrefix(got, "p.yaml: line ") || !strings.Contains(got, want) || !strings.Contains(got, "\n") || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %q, want %q with a place, a fix and no value", data, got, want)
		}
	}
	if _, err := paramfile.Parse("p", []byte("A="+strings.Repeat("x", 1_000_000))); err == nil {
		t.Error("a file over 1 MB was accepted")
	}
}

func TestCorpus(t *testing.T) {
	const corpus = "../../../shared/corpus/"
	data, err := os.ReadFile(corpus + "expected.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("no corpus at ../shared/corpus")
	}
	var expected struct {
		Files map[string]paramfile.File `json:"parameter_files"`
	}
	if err := errors.Join(err, json.Unmarshal(data, &expected)); err != nil || len(expected.Files) == 0 {
		t.Fatalf("no labels: %v", err)
	}
	for path, want := range expected.Files {
		data, err := os.ReadFile(corpus + path)
		if err != nil {
			t.Fatal(err)
		}
		check(t, string(data), want)
	}
}

func FuzzParse(f *testing.F) {
	for _, tc := range shapes {
		f.Add([]byte(tc.data))
	}
	for data := range refusals {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := paramfile.Parse("p", data)
		if err != nil {
			return
		}
		if len(got.Lines) != len(got.Parameters)+len(got.UsePrevious) {
			t.Errorf("each parameter needs one line: %+v", got)
		}
		if got.StackPolicy != "" && !json.Valid([]byte(got.StackPolicy)) {
			t.Errorf("the policy is not JSON: %s", got.StackPolicy)
		}
	})
}
