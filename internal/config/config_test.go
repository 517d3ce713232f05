package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestProblems(t *testing.T) {
	a := func(lines ...string) string { return stackBlock("a", lines...) }
	b := stackBlock("b")
	bomb := "locals {\nl0 = \"xxxxxxxx\"\n"
	for i := range 60 {
		bomb += fmt.Sprintf("l%d = [local.l%d, local.l%[2]d]\n", i+1, i)
	}
	for name, tc := range map[string]struct{ source, want string }{
		"argument":        {a(`paramters = {}`), "restack.hcl:3: stack has no argument \"paramters\"\n  3 | paramters = {}\nDid you mean \"parameters\"?"}, //nolint:misspell // the typo is the input
		"block":           {`stak "a" {}`, `Did you mean "stack"?`},
		"nested block":    {a("timeouts {\n}"), "timeouts = { ... }"},
		"syntax":          {a(`name = "x`), "restack.hcl:3"},
		"pasted":          {a("name\u00a0= 1"), "no-break space"},
		"lone CR":         {"# comment\rstack \"a\" {}\r", "restack.hcl:2: stack.a has no template"},
		"twice":           {a() + a(), "The first is at restack.hcl:1"},
		"no template":     {`stack "a" {}`, "stack.a has no template"},
		"no value":        {`variable "env" {}`, "--var env=VALUE"},
		"branch untaken":  {b + a(`name = true ? "x" : stack.c.name`), "stack.c is not declared"},
		"inside try":      {a(`name = try(var.x, "x")`), "var.x is not declared"},
		"no count":        {a(`name = "x${count.index}"`), "count is not available"},
		"impure":          {a(`triggers = timestamp()`), "differ on each pass"},
		"field":           {b + a(`triggers = stack.b.output.X`), `Did you mean "outputs"?`},
		"index":           {stackBlock("b", "count = 2") + a(`triggers = stack.b[2].id`), "list of 2"},
		"leading zero":    {a(`account = 012345678901`), `Write "012345678901"`},
		"trailing zero":   {`locals { v = 1.10 }`, `Write "1.10"`},
		"in a default":    {`variable "v" { default = [1.0] }`, "quote it"},
		"exponent":        {`locals { v = "x${1e999999999}" }`, "quote it"},
		"infinite":        {`locals { v = 1 / 0 }`, "restack.hcl:1"},
		"map parameter":   {a(`parameters = { P = { a = 1 } }`), "jsonencode"},
		"long parameter":  {a(`parameters = { P = format("%4097s", "x") }`), "4096"},
		"repeated key":    {a(`parameters = { P = 1, P = 2 }`), "set twice"},
		"name":            {a(`name = "a_b"`), "cannot be named"},
		"region":          {a(`region = "US East"`), "such as us-east-1"},
		"role":            {a(`assume_role = { external_id = "x" }`), "has no role_arn"},
		"capability":      {a(`capabilities = ["NAMED_IAN"]`), `Did you mean "CAPABILITY_NAMED_IAM"?`},
		"duration":        {a(`timeouts = { create = 30 }`), "not a duration"},
		"reserved tag":    {a(`tags = { "aws:x" = 1 }`), "keeps for itself"},
		"tags":            {a(`tags = { for i in range(51) : i => i }`), "AWS allows 50"},
		"topics":          {a(`notification_arns = formatlist("arn:aws:sns:us-east-1:123456789012:t%d", range(6))`), "AWS allows 5"},
		"policy":          {a(`stack_policy = "{"`), "JSON object"},
		"quoted edge":     {b + a(`depends_on = ["stack.b"]`), "without quotes"},
		"late count":      {b + a(`count = length(stack.b.outputs)`), "count must be known"},
		"late for_each":   {b + a(`for_each = [stack.b.id]`), "depends on stack.b.id"},
		"late name":       {b + a(`name = stack.b.outputs.N`), "depends on stack.b.outputs.N"},
		"late region":     {`source "s" { url = "x" }` + "\n" + a(`region = source.s.sha256`), "region must be known"},
		"one stack":       {b + a(`name = "b"`), "stack.b and stack.a are the same stack"},
		"cycle":           {a(`triggers = stack.b.id`) + stackBlock("b", `depends_on = [stack.a]`), "stack.a -> stack.b -> stack.a"},
		"cycle of locals": {"locals {\nx = local.y\ny = try(local.x, 1)\n}", "local.x -> local.y -> local.x"},
		"huge count":      {a(`count = 1000000000000`), "more than 50000 instances"},
		"huge value":      {bomb + "}", "larger than 16 MB"},
		"huge product":    {`locals { v = setproduct(range(999), range(999)) }`, "more than 50000"},
		"state":           {`settings { state = "https://x" }`, "s3://bucket/prefix"},
	} {
		t.Run(name, func(t *testing.T) {
			workIn(t, defaultPath, tc.source)
			_, err := Load(Options{})
			wantError(t, err, tc.want)
		})
	}
}

func TestEveryProblemIsReportedOnce(t *testing.T) {
	workIn(t, defaultPath, stackBlock("a", "count = 9", "nme = 1", "triggers = var.x", `region = "x"`, "tags = 3"))
	_, err := Load(Options{Vars: []string{"y=1"}})
	wantError(t, err, "hcl:4", "hcl:5", "hcl:6", "hcl:7", "--var y")
	if n := strings.Count(err.Error(), "\n\n") + 1; n != 5 {
		t.Errorf("%d problems:\n%v", n, err)
	}
}

func TestVariables(t *testing.T) {
	for _, tc := range []struct {
		declaration string
		opts        Options
		want, err   string
	}{
		{`default = "d"`, Options{}, "d", ""},
		{`default = "d"`, Options{Environ: []string{"RESTACK_VAR_v=e", "RESTACK_VAR_other=1"}}, "e", ""},
		{``, Options{Environ: []string{"RESTACK_VAR_v=e"}, VarFiles: []string{"v.vars.hcl"}}, "h", ""},
		{``, Options{VarFiles: []string{"v.vars.hcl", "v.json"}}, "${j},12345678901234567890123", ""},
		{``, Options{VarFiles: []string{"v.json"}, Vars: []string{"v=007"}}, "007", ""},
		{`default = 1`, Options{Vars: []string{"v=1.10"}}, "1.10", ""},
		{``, Options{Vars: []string{"v=e\u0301=,"}}, "e\u0301=,", ""},
		{`type = list(string)`, Options{Vars: []string{`v=["a", 2]`}}, "a,2", ""},
		{`type = list(string)`, Options{Vars: []string{`v=a,b`}}, "", "not a list"},
		{`type = number`, Options{Vars: []string{"v=1.10"}}, "", "keep its text"},
		{`type = bool`, Options{Vars: []string{"v=yes"}}, "", "type bool"},
		{``, Options{VarFiles: []string{"zero.json"}}, "", "zero.json:2: this number"},
		{``, Options{VarFiles: []string{"zero.vars"}}, "", "zero.vars:1: this number"},
		{``, Options{VarFiles: []string{"missing"}}, "", "cannot read"},
		{``, Options{Vars: []string{"V=1"}}, "", `Did you mean "v"?`},
	} {
		t.Run(fmt.Sprint(tc.declaration, tc.opts), func(t *testing.T) {
			workIn(t, defaultPath, "variable \"v\" {\n"+tc.declaration+"\n}\n"+stackBlock("a", "parameters = { P = var.v }"),
				"v.vars.hcl", "\ufeffv\t= \"h\"\r\n", "v.json", `{"v": ["${j}", 12345678901234567890123]}`,
				"zero.json", "{\n\"v\": 1.10}", "zero.vars", "v = 01")
			if tc.err != "" {
				_, err := Load(tc.opts)
				wantError(t, err, tc.err)
			} else if got := mustLoad(t, tc.opts).Stacks()[0].Parameters["P"].Value; got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestDirectoryFilesAndDigest(t *testing.T) {
	dir := workIn(t, "c/a.hcl", "variable \"v\" {}\nvariable \"s\" { sensitive = true }", "c/p.vars.hcl", `v = 1`,
		"c/b.hcl", stackBlock("a", `triggers = file("note")`), "c/note", "x")
	with := func(vars ...string) *Config {
		return mustLoad(t, Options{Path: "c", VarFiles: []string{"c/p.vars.hcl"}, Vars: vars})
	}
	c := with("s=1")
	var want []string
	for _, name := range []string{"a.hcl", "b.hcl", "note", "p.vars.hcl"} {
		want = append(want, filepath.Join(dir, "c", name))
	}
	if !slices.Equal(c.Files, want) || c.State != filepath.Join(dir, "c", defaultState) {
		t.Errorf("files %q, state %q", c.Files, c.State)
	}
	if c.Digest != with("s=1").Digest || c.Digest == with("s=2").Digest || c.Digest == with("s=1", "v=2").Digest {
		t.Error("the digest must follow plain variables, and no secret")
	}
}

func TestStatePath(t *testing.T) {
	const settings = "variable \"env\" {}\nvariable \"other\" {}\nsettings { state = \"s3://b/${var.env}\" }\n"
	for name, tc := range map[string]struct{ source, want, err string }{
		"other blocks broken": {settings + `stack "a" { oops = var.nope }`, "s3://b/dev", ""},
		"syntax error after":  {settings + `stack "a" { name = `, "s3://b/dev", ""},
		"default":             {`stack "a" { name = `, defaultState, ""},
		"unset":               {"variable \"x\" {}\nsettings { state = var.x }", "", "var.x has no value"},
		"misspelt":            {`settings { stat = "x" }`, "", `Did you mean "state"?`},
		"swallowed":           {"stack \"a\" {\n" + settings, "", "restack.hcl:"},
	} {
		t.Run(name, func(t *testing.T) {
			workIn(t, defaultPath, tc.source)
			got, err := StatePath(Options{Vars: []string{"env=dev"}})
			if tc.err != "" {
				wantError(t, err, tc.err)
			} else if err != nil || !strings.HasSuffix(got, tc.want) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestNotFound(t *testing.T) {
	workIn(t)
	for _, path := range []string{"", ".", "other.hcl"} {
		_, loadErr := Load(Options{Path: path})
		_, stateErr := StatePath(Options{Path: path})
		if !errors.Is(loadErr, ErrNotFound) || !errors.Is(stateErr, ErrNotFound) {
			t.Errorf("%q: %v; %v", path, loadErr, stateErr)
		}
	}
}
