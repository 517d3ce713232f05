package config

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

func TestNullWithoutATypeHasAnAnswer(t *testing.T) {
	b := newBench(t)
	for source, want := range map[string]string{
		`contains(local.list, null)`:        `false`,
		`contains(local.set, null)`:         `false`,
		`contains([], null)`:                `false`,
		`contains([local.str, null], null)`: `true`,
		`contains([local.none], null)`:      `true`,
		`contains(null, null)`:              refusal,
	} {
		t.Run(source, func(t *testing.T) {
			wantJSON(t, "a variable", evaluated(b.known, parsed(t, source), nil), want)
			wantJSON(t, "an output", evaluated(b.late, parsed(t, source), b.up), want)
		})
	}
}

func TestRegionChosenByASearchForNull(t *testing.T) {
	c := load(t, `variable "tier" { default = null }`+"\n"+stackBlock("app", `region = contains(["prod"], var.tier) ? "us-east-1" : "eu-west-1"`))
	if got := last(c).identity.Region; got != "eu-west-1" {
		t.Errorf("the region is %q", got)
	}
}

func TestEveryFunctionAnswersOrRefusesNulls(t *testing.T) {
	m := load(t, stackBlock("app")).instances[0].module
	values := []string{`null`, `[null]`, `{ a = null }`, `toset([null])`, `["a"]`, `[]`, `"%v"`, `1`}
	terms := map[string]*term{}
	for _, v := range values {
		terms[v] = evaluated(m, parsed(t, v), nil)
	}
	var call func(name string, written []string, args []*term)
	call = func(name string, written []string, args []*term) {
		if hasNoValue(m.evaluator(nil).invoke(hcl.Range{}, name, args)) {
			t.Errorf("%s(%s) has no value", name, strings.Join(written, ", "))
		}
		for i := 0; i < len(values) && len(args) < 3; i++ {
			call(name, append(written, values[i]), append(args, terms[values[i]]))
		}
	}
	for _, name := range sortedKeys(pure) {
		call(name, nil, nil)
	}
}

func TestUnknownFromKnownOperandsIsRefused(t *testing.T) {
	for _, v := range []cty.Value{cty.DynamicVal, cty.TupleVal([]cty.Value{cty.UnknownVal(cty.String)})} {
		if got := computed(hcl.Range{}, v, nil, false); !got.failed() {
			t.Errorf("got %s", shown(got))
		}
	}
}
