package config

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// inputs are what an expression may refer to. var.NAME is always known and
// public. local.NAME has the same value, and arrives in each of several ways.
var inputs = []struct{ name, typ, convert, json, otherJSON string }{
	{"str", "string", "", `"a"`, `"b"`},
	{"digit", "string", "", `"1"`, `"0"`},
	{"num", "number", "", `1`, `0`},
	{"flag", "bool", "", `true`, `false`},
	{"none", "string", "tostring", `null`, `"a"`},
	{"list", "list(string)", "tolist", `["b", "a"]`, `["c"]`},
	{"tuple", "any", "", `["a", 2, true]`, `["b", 1]`},
	{"nums", "list(number)", "tolist", `[3, 0.5]`, `[1, 2, 3]`},
	{"set", "set(string)", "toset", `["b", "a"]`, `["a", "c", "d"]`},
	{"map", "map(string)", "tomap", `{"a": "1", "b": "a"}`, `{"a": "b", "c": "d"}`},
	{
		"rows", "any", "", `[{"name": "a", "size": 1, "tags": ["t", "u"]}, {"name": "b", "size": 2, "tags": ["v"]}]`,
		`[{"name": "c", "size": 0, "tags": ["a"]}]`,
	},
}

// A bench evaluates an expression in every way that its inputs can arrive.
type bench struct {
	known, secret, late *module
	// The upstreams offer the inputs, the inputs as secrets, and other values as secrets.
	up, secretUp, otherUp reconcile.Upstream
	// plain is for HCL as it is, and documented for the oracle.
	plain, documented *hcl.EvalContext
}

func newBench(t *testing.T) *bench {
	t.Helper()
	b := &bench{known: inputsFrom(t, "var.%s"), secret: inputsFrom(t, "var.secret_%s"), late: inputsFrom(t, "stack.up.outputs.%s")}
	public, secret, other := outputs(), outputs(), outputs()
	values := map[string]cty.Value{}
	for _, in := range inputs {
		public.Values.Outputs[in.name] = store.Value{JSON: []byte(in.json)}
		secret.Values.Outputs[in.name] = store.Value{JSON: []byte(in.json), Secret: true}
		other.Values.Outputs[in.name] = store.Value{JSON: []byte(in.otherJSON), Secret: true}
		values[in.name], _ = parsed(t, in.convert+"("+in.json+")").Value(&hcl.EvalContext{Functions: pure})
	}
	b.up, b.secretUp, b.otherUp = reconcile.Upstream{"stack.up": public}, reconcile.Upstream{"stack.up": secret}, reconcile.Upstream{"stack.up": other}
	variables := map[string]cty.Value{"var": cty.ObjectVal(values), "local": cty.ObjectVal(values)}
	b.plain = &hcl.EvalContext{Variables: variables, Functions: hclFunctions()}
	b.documented = &hcl.EvalContext{Variables: variables, Functions: documentedFunctions()}
	return b
}

// inputsFrom loads a config whose locals read the inputs from a place, in which %s is the name.
func inputsFrom(t *testing.T, place string) *module {
	t.Helper()
	var source strings.Builder
	for _, in := range inputs {
		fmt.Fprintf(&source, "variable %q {\ntype = %s\ndefault = %s\n}\n", in.name, in.typ, in.json)
		fmt.Fprintf(&source, "variable \"secret_%s\" {\nsensitive = true\ndefault = %s\n}\n", in.name, in.json)
		fmt.Fprintf(&source, "locals { %s = %s(%s) }\n", in.name, in.convert, fmt.Sprintf(place, in.name))
	}
	return last(load(t, source.String()+stackBlock("up"))).module
}

func parsed(t rapid.TB, source string) hclsyntax.Expression {
	t.Helper()
	expr, diags := hclsyntax.ParseExpression([]byte(source), "expression", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatalf("%s\n%v", source, diags)
	}
	return expr
}

// evaluated takes the two steps of a config: loading, and resolving.
func evaluated(m *module, expr hclsyntax.Expression, up reconcile.Upstream) *term {
	return m.evaluator(up).finish(m.evaluator(nil).eval(expr, nil))
}

func shown(t *term) string {
	if t.failed() {
		return "error: " + t.problems[0].summary + ": " + t.problems[0].detail
	}
	return t.value.GoString()
}

func agree(a, b *term) bool {
	return a.failed() == b.failed() && (a.failed() || a.value.RawEquals(b.value))
}

func refusesSecretKey(t *term) bool {
	return t.failed() && t.problems[0].summary == secretKey(hcl.Range{}).summary
}

func hasNoValue(t *term) bool {
	if t.failed() {
		return t.problems[0].summary == noValue(hcl.Range{}).summary
	}
	return !t.value.IsWhollyKnown()
}

var (
	catches   = regexp.MustCompile(`\b(try|can)\(`)
	makesKeys = regexp.MustCompile(`=>|zipmap|[)"] = `)
)

// compare returns the value of source, and how any other way to it differs.
func (b *bench) compare(t rapid.TB, source string) (known *term, difference string) {
	var o oracle
	want := fromHCL(o.value(parsed(t, source), b.documented))
	expr := parsed(t, source)
	known = evaluated(b.known, expr, nil)
	if hasNoValue(known) {
		return known, "it never becomes known"
	}
	late, early := evaluated(b.late, expr, b.up), evaluated(b.late, expr, nil)
	secret, lateSecret := evaluated(b.secret, expr, nil), evaluated(b.late, expr, b.secretUp)

	caught, keyed := catches.MatchString(source), makesKeys.MatchString(source)
	zeroKey := o.negativeZero && keyed
	lateDiffers := o.elementFailed || zeroKey
	// try and can turn the refusal of a secret key into a value.
	refused := func(t *term) bool { return refusesSecretKey(t) || caught && keyed }
	undecided := known.failed() || !early.failed() && !early.value.IsWhollyKnown()
	for _, way := range []struct {
		name    string
		got     *term
		excused bool
	}{
		{"HCL", want, zeroKey},
		{"late", late, lateDiffers},
		{"before the outputs are known", early, lateDiffers || undecided},
		{"secret", secret, refused(secret)},
		{"late and secret", lateSecret, lateDiffers || refused(lateSecret)},
	} {
		if !way.excused && !agree(known, way.got) {
			return known, fmt.Sprintf("known: %s\n%s: %s", shown(known), way.name, shown(way.got))
		}
	}
	// What is public in a try's first attempt stays so, though it shows that the attempt succeeded.
	if other := evaluated(b.late, expr, b.otherUp); !strings.Contains(source, "try(") && tellsApart(lateSecret, other) {
		return known, fmt.Sprintf("secret: %s\nin the clear, with other secrets: %s", shown(lateSecret), shown(other))
	}
	return known, ""
}

func fromHCL(v cty.Value, diags hcl.Diagnostics) *term {
	if diags.HasErrors() {
		return failure(fromDiagnostics(diags, hcl.Range{})...)
	}
	return constant(v)
}

// tellsApart says whether a part that is not secret differs between two results.
func tellsApart(a, b *term) bool {
	switch {
	case a.failed() || b.failed() || a.secret() && b.secret():
		return false
	case len(a.items) == 0 || len(a.items) != len(b.items) || !slices.Equal(a.keys, b.keys):
		return !agree(a, b)
	}
	for i := range a.items {
		if tellsApart(a.item(i), b.item(i)) {
			return true
		}
	}
	return false
}

// defaultFlag sets a flag for one test, unless the command line has changed it.
func defaultFlag(t *testing.T, name, value string) {
	t.Helper()
	f := flag.Lookup(name)
	if f.Value.String() != f.DefValue {
		return
	}
	if err := f.Value.Set(value); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Value.Set(f.DefValue) })
}

// For a longer run, pass -rapid.checks and -rapid.seed.
func TestExpressionsAgreeWithHCL(t *testing.T) {
	defaultFlag(t, "rapid.seed", "1")
	defaultFlag(t, "rapid.checks", "6000")
	b := newBench(t)
	var ran, valid int
	rapid.Check(t, func(t *rapid.T) {
		source := anyExpression.Draw(t, "expression")
		known, difference := b.compare(t, source)
		if difference != "" {
			t.Fatalf("%s\n%s", source, difference)
		}
		if ran++; !known.failed() && known.value.IsWhollyKnown() {
			valid++
		}
	})
	t.Logf("%d of %d expressions have a value", valid, ran)
	if !t.Failed() && (valid < ran*75/100 || valid > ran*95/100) {
		t.Error("want 75% to 95%, so that both values and refusals are compared")
	}
}
