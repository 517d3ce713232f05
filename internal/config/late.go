package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// when calls f as soon as the operands are not late; their parts still may be.
// Until then the result uses the operands, and whatever f might return: others.
func (e *evaluator) when(operands []*term, others *uses, f func(*evaluator, []*term) *term) *term {
	if bad := failures(operands...); bad != nil {
		return bad
	}
	if slices.ContainsFunc(operands, func(t *term) bool { return t.late != nil }) {
		return lateTerm(union(usesOf(operands...), others), func(e *evaluator) *term {
			forced := make([]*term, len(operands))
			for i, t := range operands {
				forced[i] = e.force(t)
			}
			return e.when(forced, nil, f)
		})
	}
	var via []*uses
	var secrets []string
	known := true
	for _, t := range operands {
		if t.via != nil {
			via = append(via, t.via)
		}
		secrets = append(secrets, t.secrets...)
		known = known && t.known()
	}
	result := unknown
	if known {
		result = f(e, operands)
	}
	return result.with(union(via...), sortedSet(secrets))
}

// force finishes a late term, but not its parts.
func (e *evaluator) force(t *term) *term {
	if t.late == nil {
		return t
	}
	result, ok := e.forced[t.late]
	if !ok {
		result = e.force(t.late.finish(e))
		e.forced[t.late] = result
	}
	return result.with(nil, t.secrets)
}

// finish leaves nothing in t late.
func (e *evaluator) finish(t *term) *term {
	if t = e.force(t); !t.pending {
		return t
	}
	items := make([]*term, len(t.items))
	for i, item := range t.items {
		items[i] = e.finish(item)
	}
	if !t.isMap() {
		return listTerm(items).with(nil, t.secrets)
	}
	entries := make(map[string]*term, len(items))
	for i, k := range t.keys {
		entries[k] = items[i]
	}
	return mapTerm(entries).with(nil, t.secrets)
}

// whole returns t as late if any part of it is.
func whole(t *term) *term {
	if !t.pending {
		return t
	}
	return lateTerm(t.uses, func(e *evaluator) *term { return e.finish(t) })
}

// compute hands whole values to f. Its result uses all of them, and is secret
// if any part of one is, so no function can lose an edge or a secret.
func (e *evaluator) compute(at hcl.Range, operands []*term, f func(*evaluator, []cty.Value) (cty.Value, hcl.Diagnostics)) *term {
	wholes := make([]*term, len(operands))
	for i, t := range operands {
		wholes[i] = whole(t)
	}
	return e.when(wholes, nil, func(e *evaluator, operands []*term) *term {
		values := make([]cty.Value, len(operands))
		var secrets []string
		known, size := true, 0
		for i, t := range operands {
			values[i] = t.value
			secrets = append(secrets, t.secretTexts()...)
			known = known && t.value.IsWhollyKnown()
			size += t.size
		}
		result := unknown
		if size > maxValueSize {
			result = failure(tooLarge(at))
		} else if known {
			v, diags := f(e, values)
			result = computed(at, v, diags, len(secrets) > 0)
			e.steps += result.size / (elementSize * elementSize)
		}
		return result.with(usesOf(operands...), sortedSet(secrets))
	})
}

func computed(at hcl.Range, v cty.Value, diags hcl.Diagnostics, secret bool) *term {
	if diags.HasErrors() {
		problems := fromDiagnostics(diags, at)
		for i := range problems {
			if problems[i].at = at; secret {
				problems[i].detail = "The reason is not shown, because it could quote a secret."
			}
		}
		return failure(problems...)
	}
	// The operands were known, so no later pass would know more, and the argument would pass for unset.
	if !v.IsWhollyKnown() {
		return failure(noValue(at))
	}
	if !finite(v) {
		return failure(problemAt(at, "the result is not a usable number", "Look for a division by zero, or a very large exponent."))
	}
	return constant(v)
}

func noValue(at hcl.Range) problem {
	return problemAt(at, "this expression has no value", "If it is given a null, give that a type, as in tostring(null).")
}

// finite refuses numbers that have no text, or whose text would fill the memory.
func finite(v cty.Value) bool {
	switch {
	case !v.IsKnown() || v.IsNull():
	case v.Type() == cty.Number:
		n := v.AsBigFloat()
		exponent := n.MantExp(nil)
		return !n.IsInf() && max(exponent, -exponent) <= 4096
	case v.CanIterateElements():
		return !slices.ContainsFunc(v.AsValueSlice(), func(v cty.Value) bool { return !finite(v) })
	}
	return true
}
