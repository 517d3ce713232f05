package config

import "testing"

// refusal stands for any error.
const refusal = "an error"

func wantJSON(t *testing.T, who string, got *term, want string) {
	t.Helper()
	text := refusal
	if !got.failed() {
		text = got.json()
	}
	if text != want {
		t.Errorf("%s gave %s, want %s", who, shown(got), want)
	}
}

// Each of these can reach a digest, a refusal by way of try, so none may be brought into line with HCL.
func TestDifferencesFromHCLStay(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct{ source, ours, hcl string }{
		{`true ? 1 : "a"`, `1`, `"1"`},
		{`true ? [1] : ["a", "b"]`, `[1]`, `["1"]`},
		{`true ? ["b", "a", "b"] : var.set`, `["b","a","b"]`, `["a","b"]`},
		{`true ? 1 : []`, `1`, refusal},
		{`concat(tolist([1]), tolist(["a"]))[0]`, `1`, `"1"`},
		{`lookup(tomap({ a = "x" }), "b", 1)`, `1`, `"1"`},
		{`keys(tomap({ a = 1 })) == ["a"]`, `true`, `false`},
		{`values(var.map) == tolist(["1", "a"])`, `false`, `true`},
		{`merge(var.map, var.map) == var.map`, `false`, `true`},
		{`tolist(["a"])[*] == tolist(["a"])`, `false`, `true`},
		{`element(toset(["a"]), 0)`, `"a"`, refusal},
		{`concat(var.set, ["c"])`, `["a","b","c"]`, refusal},
		{`zipmap(["x", "y"], var.set)`, `{"x":"a","y":"b"}`, refusal},
		{`tolist(null)[*]`, `[]`, refusal},
		{`false && 5`, `false`, refusal},
		{`[for x in [] : x if 5]`, `[]`, refusal},
		{`tobool("x") || true`, refusal, `true`},
		{`"1" ? 1 : 2`, refusal, `1`},
		{`null || true`, refusal, `true`},
		{`{ a = 1, a = 2 }`, refusal, `{"a":2}`},
		{`1 / 0 > 1`, refusal, `true`},
		{`merge(null, [])`, refusal, `{}`},
		{`{ (-0) = 1 }`, `{"0":1}`, `{"-0":1}`},
		{`{ (pow(2, 62)) = 1 }`, `{"4611686018427387904":1}`, `{"4611686018427388000":1}`},
	} {
		t.Run(c.source, func(t *testing.T) {
			expr := parsed(t, c.source)
			wantJSON(t, "restack", evaluated(b.known, expr, nil), c.ours)
			wantJSON(t, "HCL", fromHCL(expr.Value(b.plain)), c.hcl)
		})
	}
}

func TestDifferencesOfLateValuesStay(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct{ source, known, late string }{
		{`[tonumber(local.str), 1][1]`, refusal, `1`},
		{`lookup({ a = 1 }, "a", tonumber(local.str))`, refusal, `1`},
		{`can(length([tonumber(local.str)]))`, `false`, `true`},
	} {
		t.Run(c.source, func(t *testing.T) {
			expr := parsed(t, c.source)
			wantJSON(t, "a variable", evaluated(b.known, expr, nil), c.known)
			wantJSON(t, "an output", evaluated(b.late, expr, b.up), c.late)
		})
	}
}

func TestZipmapIsTheSameWithALateKey(t *testing.T) {
	b := newBench(t)
	for source, want := range map[string]string{
		`zipmap([local.str, "y"], var.set)`:                          `{"a":"a","y":"b"}`,
		`zipmap([local.str, "y"], var.list) == { a = "b", y = "a" }`: `true`,
	} {
		wantJSON(t, source, evaluated(b.late, parsed(t, source), b.up), want)
	}
}
