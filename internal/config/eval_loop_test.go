package config

import (
	"fmt"
	"slices"
	"testing"

	"github.com/restack/restack/reconcile"
)

// notNumber holds for a real element that is no number, but fails for no stand-in.
const notNumber = `!can(length([tonumber(v)]))`

func TestEachTurnOfANestedLoopHasItsOwnValue(t *testing.T) {
	b := newBench(t)
	for _, inner := range []string{
		`[for v in local.list : w if ` + notNumber + `]`,
		`[for v in local.list : ` + notNumber + ` ? w : "z"]`,
		`[for v in local.list : try(["z", tonumber(v)][0], false) == false ? w : "z"]`,
		`flatten([for u in local.list : [for v in [u] : w if ` + notNumber + `]])`,
		`values({ for v, u in local.map : v => w if ` + notNumber + ` })`,
	} {
		t.Run(inner, func(t *testing.T) {
			expr := parsed(t, `[for w in ["x", "y"] : `+inner+`]`)
			const want = `[["x","x"],["y","y"]]`
			wantJSON(t, "a variable", evaluated(b.known, expr, nil), want)
			wantJSON(t, "an output", evaluated(b.late, expr, b.up), want)
		})
	}
}

func TestLoopOverALateListKeepsItsEdges(t *testing.T) {
	for _, body := range []string{`stack.b.outputs.X if ` + notNumber, `try(["z", tonumber(v)][0], stack.b.outputs.X)`} {
		t.Run(body, func(t *testing.T) {
			in := last(load(t, stackBlock("a")+stackBlock("b")+
				stackBlock("c", fmt.Sprintf(`parameters = { P = [for v in split(",", stack.a.outputs.L) : %s] }`, body))))
			if !slices.Contains(in.references["parameters.P"], "stack.b.outputs.X") {
				t.Errorf("it refers to %v", in.references)
			}
			up := reconcile.Upstream{"stack.a": outputs("L", "p,1"), "stack.b": outputs("X", "x")}
			if got := in.decoder(up).argument("parameters"); got.failed() || got.items[0].items[0].json() != `"x"` {
				t.Errorf("got %s", shown(got.term))
			}
		})
	}
}

func TestLoopThatReadsNoBindingIsBuiltOnce(t *testing.T) {
	b := newBench(t)
	expr := parsed(t, `[for w in ["x", "y"] : [w, [for v in local.list : v if `+notNumber+`]]]`)
	turns := b.late.evaluator(nil).eval(expr, nil).items
	if first, second := turns[0].items[1], turns[1].items[1]; first.late == nil || first.late != second.late {
		t.Error("each turn built its own")
	}
}
