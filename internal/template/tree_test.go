package template_test

import (
	"strings"
	"testing"

	"github.com/restack/restack/internal/template"
)

func tree(t *testing.T, body string) *template.Node {
	t.Helper()
	root, err := template.ParseTree([]byte(body))
	if err != nil {
		t.Fatalf("ParseTree(%q): %v", body, err)
	}
	return root
}

var trees = map[string]struct{ body, want string }{
	"text":         {"[012345678901, 1.10, yes, 2010-09-09, !!str 1, ~, 'null']", `["012345678901","1.10","yes","2010-09-09","1",null,"null"]`},
	"short tags":   {"[!Ref A, !Condition C, !If [C, !Sub x, y]]", `[{"Ref":"A"},{"Condition":"C"},{"Fn::If":["C",{"Fn::Sub":"x"},"y"]}]`},
	"bare tag":     {"a: !GetAZs\nb: c", `{"a":{"Fn::GetAZs":""},"b":"c"}`},
	"Null key":     {"Null: {a: b}", `{"Null":{"a":"b"}}`},
	"duplicates":   {"a: 1\nb: 2\na: 3", `{"a":"3","b":"2"}`},
	"alias":        {"a: &x !Ref A\nb: *x", `{"a":{"Ref":"A"},"b":{"Ref":"A"}}`},
	"merge":        {"- &x {a: 1, b: 1}\n- {a: 2, <<: [*x, {b: 3, c: 3}]}", `[{"a":"1","b":"1"},{"a":"2","b":"1","c":"3"}]`},
	"mark, CRLF":   {"\ufeffa: |\r\n  x\r\n  y\r\n", `{"a":"x\ny\n"}`},
	"JSON":         {"\ufeff{\r\n\t\"a\": 1,\n\t\"a\": [1.10, true, null, \"\\ud83d\\ude00\\/\"]}", `{"a":["1.10","true",null,"😀/"]}`},
	"JSON comment": {"# note\n{\"a\": 1}", `{"a":"1"}`},
	"separators":   {"---\na: b\n---\n", `{"a":"b"}`},
}

func TestParseTree(t *testing.T) {
	for name, tc := range trees {
		if got := tree(t, tc.body).JSON(); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestSpans(t *testing.T) {
	// The value of k lies between « and ».
	for _, marked := range []string{
		"k: «a b»  # note\nz: 1",
		"\ufeffk: «é»\r\n",
		"é: 😀\r\nk: «a\r\n  b»\r\nz: 1",
		"a: \"x\u2028y\"\nk: «b»",
		"{é: 😀, k: «'it''s'», z: 1}",
		`k: «"a\"b"» # "`,
		"k: «!Sub |- # note\n  a\n\n  # b»\n\nz: 1",
		"k: «&x !Join\n  - ''\n  - [a, b]»\nz: 1",
		"k: «[a, {b: c}, d: e, # ]\n ]»\nz: 1",
		"k: «[a#b, c]»",
		"k: «[a # ]\n ]»",
		"k: «{}»",
		"k: «!GetAZs»\nz: 1",
		"k:«»\nz: 1",
		"a: &x [1]\nk: «*x»",
		"k:\n  «a: 1\n  b: 2»\nz: 1",
		"\ufeff{\"é\": 1,\n\t\"k\" : «{\"a\": [1]}» }",
		`{"k":«1.10»}`,
	} {
		before, rest, _ := strings.Cut(marked, "«")
		value, after, _ := strings.Cut(rest, "»")
		want := template.Span{Start: len(before), End: len(before) + len(value)}
		if got := tree(t, before+value+after).Get("k").Span; got != want {
			t.Errorf("%q: got %v, want %v", marked, got, want)
		}
	}
}

// checkSpans verifies that each one-line scalar's span holds exactly its text.
func checkSpans(t *testing.T, body []byte, n *template.Node) {
	t.Helper()
	written := string(body[n.Span.Start:n.Span.End])
	if n.Kind == template.Scalar && n.Style != template.Alias && !strings.ContainsAny(written, "!&\\\r\n\u0085\u2028\u2029") {
		if n.Style == template.Plain && written != n.Text ||
			n.Style == template.Quoted && !strings.Contains(n.Text, "'") && written[1:len(written)-1] != n.Text {
			t.Fatalf("line %d: span holds %q, text is %q", n.Line, written, n.Text)
		}
	}
	for _, item := range n.Items {
		checkSpans(t, body, item)
	}
	for _, f := range n.Fields {
		checkSpans(t, body, f.Value)
	}
}

func FuzzParse(f *testing.F) {
	for _, tc := range trees {
		f.Add([]byte(tc.body))
	}
	f.Add([]byte(fullTemplate))
	f.Fuzz(func(t *testing.T, body []byte) {
		fingerprint := template.Fingerprint(body)
		if root, err := template.ParseTree(body); err == nil {
			checkSpans(t, body, root)
			if again := tree(t, root.JSON()).JSON(); again != root.JSON() {
				t.Fatalf("read %s back as %s", root.JSON(), again)
			}
		}
		if parsed, err := template.Parse(body); err == nil && parsed.Summary().Fingerprint != fingerprint {
			t.Fatal("the summary has another fingerprint than the body")
		}
	})
}

func TestBareDash(t *testing.T) {
	const body = "a: !Join [-, [-,-,-]]\nb: 'x -, y'\n"
	root := tree(t, body)
	if got, want := root.JSON(), `{"a":{"Fn::Join":["-",["-","-","-"]]},"b":"x -, y"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	checkSpans(t, []byte(body), root)
}
