package config

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/restack/restack/reconcile"
)

var layers = stackBlock("l", "count = 3") + stackBlock("m", `for_each = toset(["eu", "us"])`) + `
locals {
  arns = [for s in stack.l : s.outputs.A]
  both = { x = stack.l[0].outputs.A, y = stack.m["eu"].outputs.A, z = "plain" }
}
`

func TestEdges(t *testing.T) {
	for expr, want := range map[string]string{
		`stack.l[1].outputs.A`:           "l[1].outputs.A",
		`stack.l[2 - 1].outputs["A"]`:    "l[1].outputs.A",
		`stack.m.eu.id`:                  `m["eu"].id`,
		`stack.l[0].name`:                "l[0].name",
		`stack.a.name`:                   "",
		`length(stack.l)`:                "",
		`local.arns[2]`:                  "l[2].outputs.A",
		`local.both.z`:                   "",
		`lookup(local.both, "x", "")`:    "l[0].outputs.A",
		`merge(local.both, { x = 1 }).x`: "",

		`1 == 1 ? local.arns[0] : local.arns[1]`:              "l[0].outputs.A",
		`false && stack.l[0].id == ""`:                        "",
		`element(stack.l[*].outputs.A, 4)`:                    "l[1].outputs.A",
		`[for i, s in stack.l : s.id if i != 1]`:              "l[0].id l[2].id",
		`flatten([[stack.l[0]], stack.l])[2].id`:              "l[1].id",
		`try(stack.l[7].id, stack.l[1].id)`:                   "l[1].id",
		`stack.l[0].id == "" ? local.arns[1] : "x"`:           "l[0].id l[1].outputs.A",
		`local.arns[stack.m.eu.outputs.N]`:                    `l[0].outputs.A l[1].outputs.A l[2].outputs.A m["eu"].outputs.N`,
		`[for x in split(",", local.arns[0]) : local.both.y]`: `l[0].outputs.A m["eu"].outputs.A`,
		`lookup(stack.l[0].outputs, "B", stack.l[1].id)`:      "l[0].outputs l[1].id",
	} {
		t.Run(expr, func(t *testing.T) {
			nodes := load(t, layers+stackBlock("a", "parameters = { P = "+expr+" }")).Nodes(Env{})
			got := strings.Join(nodes[len(nodes)-1].References["parameters.P"], " ")
			if got = strings.ReplaceAll(got, "stack.", ""); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestInstances(t *testing.T) {
	c := load(t, layers+stackBlock("my_fn", "for_each = stack.m", "triggers = each.value.id", "depends_on = [stack.l[1]]")+
		stackBlock("c", "count = 2", `triggers = count.index == 0 ? "" : stack.c[count.index - 1].id`)+stackBlock("d", "depends_on = [stack.c]"))
	var got []string
	for i, n := range c.Nodes(Env{})[5:] {
		got = append(got, fmt.Sprint(n.Address, " ", c.Stacks()[i+5].Name, " ", n.DependsOn))
	}
	want := []string{
		`stack.my_fn["eu"] my-fn-eu [stack.l[1] stack.m["eu"]]`, `stack.my_fn["us"] my-fn-us [stack.l[1] stack.m["us"]]`,
		"stack.c[0] c-0 []", "stack.c[1] c-1 [stack.c[0]]", "stack.d d [stack.c[0] stack.c[1]]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// expression draws one whose value is the text of 0, 1 or 2, and says what that is for given outputs.
func expression(t *rapid.T, depth int) (string, func([3]int) int) {
	if depth == 0 {
		i := rapid.IntRange(0, 2).Draw(t, "i")
		if rapid.Bool().Draw(t, "constant") {
			return fmt.Sprintf(`"%d"`, i), func([3]int) int { return i }
		}
		return fmt.Sprintf("stack.l[%d].outputs.A", i), func(out [3]int) int { return out[i] }
	}
	a, x := expression(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	b, y := expression(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	c, z := expression(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	// Each form gives one of: b if a is 0 and else c; the output of layer a; a.
	form := rapid.SampledFrom([]string{
		`?(A == "0" ? B : C)`, `?(!(A != "0") && true ? B : C)`, `?lookup({ "0" = B }, A, C)`, `?try({ "0" = B }[A], C)`,
		`?merge({ "0" = C }, { (A) = B })["0"]`, `?concat([for v in [B] : v if A == "0"], [C])[0]`, `?element([B, C, C], A)`,
		`?(can(regex("0", A)) ? B : C)`, `?"%{if A == "0"}${B}%{else}${C}%{endif}"`, `?flatten([A == "0" ? [B] : [], [C]])[0]`,
		`?zipmap(["0", A], [C, B])["0"]`, `?values({ for v in [A] : v => v == "0" ? B : C })[0]`,
		`@stack.l[A].outputs.A`, `@local.arns[A]`, `@(stack.l[*].outputs.A)[A]`, `@[for k in split(",", A) : local.arns[k]][0]`,
		`@(split(",", A)[*] != [] ? local.arns : [])[A]`, `=coalesce([A, B]...)`, `=upper(A)`, `={ a = A, b = B }.a`,
	}).Draw(t, "form")
	text := strings.NewReplacer(".A", ".A", "A", a, "B", b, "C", c).Replace(form[1:])
	return text, func(out [3]int) int {
		switch {
		case form[0] == '@':
			return out[x(out)]
		case form[0] == '=':
			return x(out)
		case x(out) == 0:
			return y(out)
		}
		return z(out)
	}
}

func TestOnlyDependenciesChangeAValue(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	workIn(t)
	rapid.Check(t, func(t *rapid.T) {
		expr, model := expression(t, 3)
		if err := os.WriteFile(defaultPath, []byte(layers+stackBlock("a", "parameters = { P = "+expr+" }")), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Load(Options{})
		if err != nil {
			t.Fatal(err)
		}
		dependsOn := last(c).node(Env{}).DependsOn
		for n := range 27 {
			out, up := [3]int{n % 3, n / 3 % 3, n / 9}, reconcile.Upstream{}
			for i, v := range out {
				if address := fmt.Sprintf("stack.l[%d]", i); slices.Contains(dependsOn, address) {
					up[address] = outputs("A", fmt.Sprint(v))
				}
			}
			spec, err := resolve(last(c), up)
			if want := (reconcile.Text{Value: fmt.Sprint(model(out))}); err != nil || spec.Parameters["P"] != want {
				t.Fatalf("%s with %v, from %v alone: got %v, %v; want %v", expr, out, dependsOn, spec.Parameters, err, want)
			}
		}
	})
}

func TestLargeConfigsAreLinear(t *testing.T) {
	const n = 10_000
	var chain strings.Builder
	chain.WriteString(stackBlock("s0"))
	for i := 1; i < n; i++ {
		chain.WriteString(stackBlock(fmt.Sprint("s", i), fmt.Sprintf("parameters = { P = stack.s%d.outputs.A }", i-1)))
	}
	indexed := stackBlock("l", fmt.Sprint("count = ", n)) + "locals { arns = stack.l[*].outputs.A }\n" +
		stackBlock("f", "count = length(stack.l)", `parameters = { P = stack.l[count.index].outputs.A,
			Q = local.arns[count.index], R = element([for l in stack.l : l.outputs.A], count.index) }`)
	for name, source := range map[string]string{"blocks": chain.String(), "instances": indexed} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			c := load(t, source)
			var group sync.WaitGroup
			for part := range slices.Chunk(c.instances[len(c.instances)-n+1:], n/4) {
				group.Go(func() {
					for _, in := range part {
						spec, err := resolve(in, reconcile.Upstream{in.dependsOn[0].address: outputs("A", "x")})
						if err != nil || spec.Partial || len(in.dependsOn) != 1 {
							t.Errorf("%s: %v, %v", in.address, spec, err)
							return
						}
					}
				})
			}
			group.Wait()
			runtime.ReadMemStats(&after)
			// Bytes show a quadratic step as well as time does, and do not depend on the machine.
			if each := (after.TotalAlloc - before.TotalAlloc) / n; each > 80_000 {
				t.Errorf("allocated %d bytes for each instance", each)
			}
		})
	}
}
