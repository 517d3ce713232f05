package template

import (
	"fmt"
	"strings"
	"testing"
)

func editText(s string) *Node { return &Node{Kind: Scalar, Text: s} }

// editsOf reads "a.b=text c={ d": set text, set a map, delete.
func editsOf(spec string) (edits []Edit) {
	for _, word := range strings.Fields(spec) {
		path, value, set := strings.Cut(word, "=")
		e := Edit{Path: strings.Split(path, ".")}
		if value == "{" {
			e.Value = &Node{Kind: Map, Fields: []Field{{Key: "K", Value: editText("v")}}}
		} else if set {
			e.Value = editText(value)
		}
		edits = append(edits, e)
	}
	return edits
}

func editBody(body string, edits []Edit) (string, error) {
	root, err := ParseTree([]byte(body))
	if err != nil {
		return "", err
	}
	out, err := (&Template{Root: root, body: []byte(body)}).Edit(edits)
	return string(out), err
}

var editCases = []struct{ body, edits, want string }{
	{"\ufeffa: b # c\r\nd: 'e'\r\n", "a=1 d=${x}é\" S3=z", "\ufeffa: \"1\" # c\r\nd: \"${x}é\\\"\"\r\nS3: \"z\"\r\n"},
	{"a: 1\nb: 2", "a=1 a=1 c", "a: 1\nb: 2"},
	{"a: 1\na: 2\nb: 3", "a=x a=x", "a: 1\na: \"x\"\nb: 3"},
	{"a: 1\nb: 3\na: 2\n", "a", "b: 3\n"},
	{"a: !Sub | # c\n  x\n  y\nb: p\n  q\n", "a=x b=y", "a: \"x\" # c\nb: \"y\"\n"},
	{"a: !Join\n- ''\n- [b]\nc:\n- d\n", "a=x c=y", "a: \"x\"\nc:\n  \"y\"\n"},
	{"a: !If [C, !Sub b, {c: d}]", "a.Fn::If.1={ a.Fn::If.2.e=x", `a: !If [C, {"K": "v"}, {c: d, "e": "x"}]`},
	{"a:\n  b: c\nd:\ne: !GetAZs\n", "a=x d={ e.Fn::GetAZs=y", "a:\n  \"x\"\nd: {\"K\": \"v\"}\ne: !GetAZs \"y\"\n"},
	{"a: {b, c: , d: [e: f]}", "a.b=x a.c=y a.d.0.g=z", `a: {b: "x", c: "y" , d: [{"e": "f", "g": "z"}]}`},
	{"{a: 1, # c\n b: 2}", "a", "{ # c\n b: 2}"},
	{"a:\n  b: 1\n  c: 2\n", "a.c d=x", "a:\n  b: 1\nd: \"x\"\n"},
	{"- a: 1\n  b: 2\n- c: 3\n", "0.a 1.c", "- \n  b: 2\n- {}\n"},
	{"a: |+\n  x\n\nb: 1\n\n  # c\n", "b no=x", "\"no\": \"x\"\na: |+\n  x\n\n"},
	{"{\n\t\"a\": 1,\n\t\"b\": 2,\n\t\"c\": 3\n}", "a c d=x", "{\n\t\"b\": 2,\n\t\"d\": \"x\"\n}"},
	{`{"a":{},"b":[1],"c":3}`, "a.k=x b.0={ c", `{"a":{"k": "x"},"b":[{"K": "v"}]}`},
	{"a: &x {k: 1}\nb: *x", "a.k=2 b.k=2", "a: &x {k: \"2\"}\nb: *x"},
	{"a: &x {k: 1, l: &y [z], m: on}\nb: *x", "b.k=2", "a: &x {k: 1, l: &y [z], m: on}\nb: {\"k\": \"2\", \"l\": *y, \"m\": on}"},
	{"a: &x {k: 1}\nb: *x", "a.k=2", "a: &x {k: \"2\"}\nb: {\"k\": 1}"},
	{"a: {k: &x !!str 1}\nb: *x\nc: *x", "a=y", "a: \"y\"\nb: &x !!str \"1\"\nc: *x"},
	{"a: &x {k: 1}\nb:\n  <<: *x\n", "a.k=2 b.k=2", "a: &x {k: \"2\"}\nb:\n  <<: *x\n"},
	{"a: &x {k: 1}\nb:\n  <<: *x\n", "a.k=2", "a: &x {k: \"2\"}\nb:\n  <<: *x\n  k: 1\n"},
	{"a: &x {k: 1, l: 2}\nb:\n  <<: [*x]\n", "b.k", "a: &x {k: 1, l: 2}\nb:\n  <<: [{\"l\": 2}]\n"},
	{"a: {<<: &x {k: 1}}\nb: *x", "a.k=2 b.k=2", "a: {<<: &x {k: \"2\"}}\nb: *x"},
}

func TestEdit(t *testing.T) {
	for _, tc := range editCases {
		if got, err := editBody(tc.body, editsOf(tc.edits)); err != nil || got != tc.want {
			t.Errorf("%q with %s:\n got %q, %v\nwant %q", tc.body, tc.edits, got, err, tc.want)
		}
	}
}

func TestEditErrors(t *testing.T) {
	for edits, want := range map[string]string{
		"a=x a=y":   "another edit",
		"a.0=x a=y": "another edit",
		"b.c=x":     "has no b",
		"a.1=x":     "has no 1",
		"a.-1=x":    "has no -1",
		"a.0":       "cannot be deleted",
		"a=\xff":    "UTF-8",
		"q=x":       "without changing other values",
	} {
		if _, err := editBody("a: [1]\n? q\n", editsOf(edits)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", edits, err, want)
		}
	}
}

func BenchmarkEdit(b *testing.B) {
	var body, spec strings.Builder
	for i := 0; body.Len() < MaxSize-100; i++ {
		fmt.Fprintf(&body, "R%d:\n  Code:\n    S3Bucket: bucket\n    S3Key: code.zip\n", i)
		if i%30 == 0 {
			fmt.Fprintf(&spec, "R%d.Code.S3Key=pinned ", i)
		}
	}
	for b.Loop() {
		if _, err := editBody(body.String(), editsOf(spec.String())); err != nil {
			b.Fatal(err)
		}
	}
}
