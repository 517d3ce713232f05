package template

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// editDocument generates YAML in mixed styles.
type editDocument struct {
	t       *rapid.T
	anchors []string
	maps    []string
}

func (d *editDocument) pick(options ...string) string {
	return rapid.SampledFrom(options).Draw(d.t, "pick")
}

// value writes what follows a colon or dash. An empty indent means flow style.
func (d *editDocument) value(depth int, indent string) string {
	kind := d.pick("map", "map", "list", "text", "alias")
	if kind == "alias" && len(d.anchors) > 0 {
		return " *" + d.pick(d.anchors...)
	}
	if d.pick("same", "same", "flow") == "flow" {
		indent = ""
	}
	var text string
	switch {
	case depth > 0 && kind != "text":
		text = d.collection(depth, indent, kind != "list")
	case indent == "":
		text = d.pick(" a", " 1", " 'it''s'", ` "é\n"`, " !Ref A", " ~", " {}")
	default:
		text = d.pick("", " a # note", " a\n"+indent+"b", " !Sub |\n"+indent+"a\n", " >+ # note\n"+indent+"a\n", " !GetAZs")
	}
	if d.pick("bare", "anchor") == "bare" {
		return text
	}
	name := fmt.Sprint("x", len(d.anchors))
	d.anchors = append(d.anchors, name)
	if depth > 0 && kind == "map" {
		d.maps = append(d.maps, name)
	}
	return " &" + name + text
}

func (d *editDocument) collection(depth int, indent string, isMap bool) string {
	inner, tag, brackets := "", "", "{}"
	if indent != "" {
		inner = indent + "  "
	}
	if !isMap {
		tag, brackets = d.pick("", " !If"), "[]"
	}
	var parts []string
	for range rapid.IntRange(1, 4).Draw(d.t, "size") {
		switch key := d.pick("a", "b", "c", "Null", "<<"); {
		case !isMap && indent == "":
			parts = append(parts, d.value(depth-1, inner))
		case !isMap:
			parts = append(parts, "-"+d.value(depth-1, inner))
		case key == "<<" && len(d.maps) > 0:
			parts = append(parts, "<<: "+d.pick("*"+d.pick(d.maps...), "[*"+d.pick(d.maps...)+", {a: 1}]"))
		default:
			parts = append(parts, strings.ReplaceAll(key, "<<", "d")+":"+d.value(depth-1, inner))
		}
	}
	if indent == "" {
		return tag + " " + brackets[:1] + strings.Join(parts, d.pick(", ", ", # note\n"+strings.Repeat(" ", 12))) + brackets[1:]
	}
	return tag + "\n" + indent + strings.Join(parts, d.pick("\n", "\n\n", "\n# note\n")+indent)
}

// editLeaves flattens a tree, as an oracle that shares no code with Edit.
func editLeaves(n *Node, path string, into map[string]string) map[string]string {
	into[path] = fmt.Sprint(n.Kind, ":", n.Text)
	for i, item := range n.Items {
		editLeaves(item, path+strconv.Itoa(i)+"\x00", into)
	}
	for _, f := range n.Fields {
		editLeaves(f.Value, path+f.Key+"\x00", into)
	}
	return into
}

// drawEdit also returns the node that the edit replaces, if there is one.
func drawEdit(t *rapid.T, n *Node) (e Edit, old *Node) {
	inMap := false
	for len(n.Items)+len(n.Fields) > 0 && (e.Path == nil || rapid.IntRange(0, 5).Draw(t, "deeper") != 3) {
		i := rapid.IntRange(0, len(n.Items)+len(n.Fields)-1).Draw(t, "child")
		if inMap = n.Kind == Map; inMap {
			e.Path, n = append(e.Path, n.Fields[i].Key), n.Fields[i].Value
		} else {
			e.Path, n = append(e.Path, strconv.Itoa(i)), n.Items[i]
		}
	}
	e.Value = editText(rapid.OneOf(rapid.Just("${a}: #'\""), rapid.String()).Draw(t, "text"))
	switch action := rapid.IntRange(0, 3).Draw(t, "action"); {
	case action == 1:
		e.Value = &Node{Kind: Map, Fields: []Field{{Key: "a", Value: e.Value}}}
	case action == 2 && inMap:
		e.Value, n = nil, nil
	case action == 3 && inMap:
		e.Path[len(e.Path)-1], n = "Added", nil
	}
	return e, n
}

func checkRandomEdits(t *rapid.T, body string) {
	root, err := ParseTree([]byte(body))
	if err != nil {
		t.Fatalf("%v\n%s", err, body)
	}
	want := editLeaves(root, "", map[string]string{})
	var edits []Edit
	var paths []string
	var spans []Span
	for range rapid.IntRange(1, 4).Draw(t, "edits") {
		e, old := drawEdit(t, root)
		path := strings.Join(e.Path, "\x00") + "\x00"
		if slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(p, path) || strings.HasPrefix(path, p) }) {
			continue
		}
		edits, paths = append(edits, e), append(paths, path)
		maps.DeleteFunc(want, func(p, _ string) bool { return strings.HasPrefix(p, path) })
		if e.Value != nil {
			editLeaves(e.Value, path, want)
		}
		if old != nil && (old.Kind != Map || e.Value.Kind != Map) {
			spans = append(spans, old.Span)
		}
	}
	out, err := (&Template{Root: root, body: []byte(body)}).Edit(edits)
	if err != nil {
		t.Fatalf("%q: %v\n%.2000q", paths, err, body)
	}
	got, err := ParseTree(out)
	if err != nil || !maps.Equal(want, editLeaves(got, "", map[string]string{})) || json.Valid([]byte(body)) && !json.Valid(out) {
		t.Fatalf("%q: wrong result (%v)\n%.2000s\n%.2000s", paths, err, body, out)
	}
	if len(spans) == len(edits) && !strings.Contains(body, "*x") && !strings.Contains(body, ": *") {
		checkBytesKept(t, body, string(out), spans)
	}
}

func checkBytesKept(t *rapid.T, body, out string, spans []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	rest, kept := strings.CutPrefix(out, body[:spans[0].Start])
	for i := 1; kept && i < len(spans); i++ {
		_, rest, kept = strings.Cut(rest, body[spans[i-1].End:spans[i].Start])
	}
	if !kept || !strings.HasSuffix(rest, body[spans[len(spans)-1].End:]) {
		t.Fatalf("bytes outside %v changed\n%.2000s\n%.2000s", spans, body, out)
	}
}

func seedEdits(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // a number always parses
		t.Cleanup(func() { _ = seed.Set("0") })
	}
}

func editGenerated(t *rapid.T) {
	d := editDocument{t: t}
	body := d.collection(3, " ", true) + d.pick("", "\n")
	if root, err := ParseTree([]byte(body)); err == nil && d.pick("yaml", "yaml", "yaml", "json") == "json" {
		indented, _ := json.MarshalIndent(json.RawMessage(root.JSON()), "", "\t")
		body = d.pick(root.JSON(), string(indented))
	}
	if root, err := ParseTree([]byte(body)); err == nil && len(root.Fields) == 0 {
		t.Skip("nothing to edit")
	}
	checkRandomEdits(t, d.pick("", bom)+strings.ReplaceAll(body, "\n", d.pick("\n", "\r\n")))
}

func TestEditGenerated(t *testing.T) {
	seedEdits(t)
	rapid.Check(t, editGenerated)
}

func TestEditCorpus(t *testing.T) {
	const dir = "../../../shared/corpus/"
	data, err := os.ReadFile(dir + "expected.json")
	if os.IsNotExist(err) {
		t.Skip("no corpus at ../shared/corpus")
	}
	var expected struct{ Templates map[string]json.RawMessage }
	if err := json.Unmarshal(data, &expected); err != nil {
		t.Fatal(err)
	}
	seedEdits(t)
	rapid.Check(t, func(t *rapid.T) {
		body, err := os.ReadFile(dir + rapid.SampledFrom(slices.Sorted(maps.Keys(expected.Templates))).Draw(t, "file"))
		if err != nil {
			t.Fatal(err)
		}
		checkRandomEdits(t, string(body))
	})
}

// FuzzEdit allows a refusal, but no panic and no other value than was asked for.
func FuzzEdit(f *testing.F) {
	for _, tc := range editCases {
		f.Add(tc.body, tc.edits)
	}
	f.Fuzz(func(t *testing.T, body, spec string) {
		edits := editsOf(spec)
		out, err := editBody(body, edits)
		if err != nil {
			return
		}
		if again, err := editBody(out, edits); err != nil || again != out {
			t.Fatalf("editing %q again gave %q, %v", out, again, err)
		}
	})
}
