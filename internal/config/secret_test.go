package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const (
	canary         = "c4nary-7x"
	secretVariable = "variable \"s\" {\nsensitive = true\ndefault = \"" + canary + "\"\n}\n"
)

func leaks(err error) bool {
	return err != nil && strings.Contains(strings.ToLower(err.Error()), canary)
}

func TestSecretsSurviveExpressions(t *testing.T) {
	up := reconcile.Upstream{"stack.b": {Values: store.Values{Outputs: map[string]store.Value{"S": store.StringValue(canary, true)}}}}
	for _, expr := range []string{
		`S`, `"x${S}"`, `[S, 1]`, `S == "" ? 1 : 2`, `!(S == "")`, `S == "" || true`, `length(S)`, `sha256(S)`, `jsonencode({ a = [S] })`,
		`lookup({ a = 1 }, S, 2)`, `lookup({}, "a", S)`, `merge({ a = S }, {}).a`, `try(tonumber(S), 0)`, `can(tonumber(S))`, `can(S)`,
		`[for x in split("-", S) : 1]`, `[for x in [1] : x if S != ""]`, `flatten([split("-", S)])[0]`, `[1, 2][S == "" ? 0 : 1]`,
		`keys(jsondecode("{\"${S}\": 1}"))`, `[for k, v in jsondecode("{\"${S}\": 1}") : k]`, `split("-", S)[*]`, `max([length(S)]...)`,
		`"%{for x in [S]}${x}%{endfor}"`, `toset([S])`, `element([S], 0)`, `values(zipmap(["a"], [S]))`, `concat([1], split("-", S))[0]`,
	} {
		for _, from := range []string{"var.s", "stack.b.outputs.S"} {
			expr := strings.ReplaceAll(expr, "S", from)
			t.Run(expr, func(t *testing.T) {
				c := load(t, secretVariable+stackBlock("b")+stackBlock("a", `parameters = merge({ Plain = 1 }, { P = `+expr+" })"))
				spec := mustResolve(t, last(c), up)
				p := spec.Parameters["P"]
				if !p.Secret || spec.Parameters["Plain"].Secret || !slices.Contains(spec.Secrets, canary) || !slices.Contains(spec.Secrets, p.Value) {
					t.Errorf("parameters %v, secrets %q", spec.Parameters, spec.Secrets)
				}
			})
		}
	}
}

func TestEveryFunctionKeepsASecret(t *testing.T) {
	e := newModule(t.TempDir()).evaluator(nil)
	hidden := stringTerm(canary).with(nil, []string{canary})
	secrets := []*term{hidden, numberTerm(1).with(nil, someSecret), listTerm([]*term{hidden}), mapTerm(map[string]*term{"a": hidden})}
	others := []*term{stringTerm("a"), numberTerm(0), listTerm([]*term{stringTerm("a")})}
	for name := range e.module.functions {
		for _, s := range secrets {
			calls := [][]*term{{s}, {s, s}, {s, s, s}}
			for _, o := range others {
				calls = append(calls, []*term{s, o}, []*term{o, s}, []*term{s, o, o}, []*term{o, o, s})
			}
			for _, args := range calls {
				result := e.invoke(value{}.at, name, args)
				_, moves := movers[name]
				if leaks(e.module.report(result.problems)) || !result.failed() && !result.hidden && (!moves || strings.Contains(result.json(), canary)) {
					t.Errorf("%s: %#v %v", name, result.value, result.problems)
				}
			}
		}
	}
}

func TestErrorsKeepSecrets(t *testing.T) {
	var sources []string
	for _, line := range []string{
		`name = var.s`, `count = length(var.s)`, `for_each = [var.s]`, `region = upper(var.s)`, `role_arn = upper(var.s)`,
		`tags = { (upper(var.s)) = 1 }`, `tags = zipmap([upper(var.s)], [1])`, `triggers = tonumber(upper(var.s))`,
		`triggers = file(upper(var.s))`, `triggers = { a = 1 }[upper(var.s)]`, `capabilities = [var.s]`, `stack_policy = var.s`,
		`parameters_file = var.s`, `parameters = jsondecode(var.s)`, `timeouts = { create = var.s }`,
	} {
		sources = append(sources, secretVariable+stackBlock("a", line))
	}
	for _, rest := range []string{`default = C`, `default = "C`, `default = "C" x`, "type = number\ndefault = \"C\"", `defualt = "C"`} { //nolint:misspell // the typo is the input
		sources = append(sources, fmt.Sprintf("variable \"s\" {\n%s\nsensitive = true\n}", strings.ReplaceAll(rest, "C", canary)))
	}
	sources = append(sources, secretVariable+`source "s" { url = "https://h.example/${upper(var.s)}" }`, `s = "`+canary+`"`)
	for _, source := range sources {
		workIn(t, defaultPath, source)
		if _, err := Load(Options{}); err == nil || leaks(err) {
			t.Errorf("%s\ngave %v", source, err)
		}
	}
	for _, content := range []string{`s = C`, `s = "C`, `s = C()`, `{"s": C}`, `{"s": "C`, `x = "C"`, `C {}`} {
		workIn(t, defaultPath, secretVariable, "vars", strings.ReplaceAll(content, "C", "other-"+canary[:6]))
		if _, err := Load(Options{VarFiles: []string{"vars"}}); err == nil || strings.Contains(err.Error(), canary[:6]) {
			t.Errorf("%s\ngave %v", content, err)
		}
	}
}
