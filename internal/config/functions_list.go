package config

import (
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// coalesce skips "" as well as null, as Terraform does and cty does not.
func coalesce(args []cty.Value) (cty.Value, error) {
	for _, v := range args {
		if !v.IsNull() && !v.RawEquals(cty.StringVal("")) {
			return v, nil
		}
	}
	return cty.NilVal, errors.New("every argument is null or empty")
}

func setProduct(args []cty.Value) (cty.Value, error) {
	size := 1
	for _, v := range args {
		if size *= len(constant(v).items); size > maxInstances {
			return cty.NilVal, errTooLarge
		}
	}
	return stdlib.SetProduct(args...)
}

// numberRange exists because cty's stops at 1,024 elements.
func numberRange(args []cty.Value) (cty.Value, error) {
	numbers, err := convertAll(args, cty.Number)
	if err != nil {
		return cty.NilVal, err
	}
	if len(numbers) == 1 {
		numbers = []cty.Value{cty.Zero, numbers[0]}
	}
	next, end, step := numbers[0], numbers[1], cty.NumberIntVal(1)
	if len(numbers) == 3 {
		step = numbers[2]
	} else if end.LessThan(next).True() {
		step = step.Negate()
	}
	direction := step.AsBigFloat().Sign()
	if direction == 0 {
		return cty.NilVal, errors.New("the step is zero")
	}
	var list []cty.Value
	for ; end.AsBigFloat().Cmp(next.AsBigFloat()) == direction; next = next.Add(step) {
		if list = append(list, next); len(list) > maxInstances {
			return cty.NilVal, errTooLarge
		}
	}
	return cty.TupleVal(list), nil
}

func convertAll(values []cty.Value, to cty.Type) ([]cty.Value, error) {
	converted := make([]cty.Value, len(values))
	for i, v := range values {
		var err error
		if v.IsNull() {
			return nil, errors.New("a value is null")
		}
		if converted[i], err = convert.Convert(v, to); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func onList(f func(list, rest []cty.Value) (cty.Value, error)) implementation {
	return func(args []cty.Value) (cty.Value, error) {
		if !constant(args[0]).isList() {
			return cty.NilVal, errors.New("the first argument must be a list")
		}
		return f(args[0].AsValueSlice(), args[1:])
	}
}

func position(list []cty.Value, sought cty.Value) int {
	return slices.IndexFunc(list, func(v cty.Value) bool { return v.Equals(sought).True() })
}

// contains exists because cty's has no answer for a null without a type.
func contains(list, rest []cty.Value) (cty.Value, error) {
	return cty.BoolVal(position(list, rest[0]) >= 0), nil
}

func indexOf(list, rest []cty.Value) (cty.Value, error) {
	i := position(list, rest[0])
	if i < 0 {
		return cty.NilVal, errors.New("the list has no such element")
	}
	return cty.NumberIntVal(int64(i)), nil
}

func one(list, _ []cty.Value) (cty.Value, error) {
	switch len(list) {
	case 0:
		return cty.NullVal(cty.DynamicPseudoType), nil
	case 1:
		return list[0], nil
	}
	return cty.NilVal, errors.New("the list has more than one element")
}

func sum(list, _ []cty.Value) (cty.Value, error) {
	numbers, err := convertAll(list, cty.Number)
	total := cty.Zero
	for _, n := range numbers {
		total = total.Add(n)
	}
	return total, err
}

func allTrue(list, _ []cty.Value) (cty.Value, error) {
	bools, err := convertAll(list, cty.Bool)
	return cty.BoolVal(!slices.ContainsFunc(bools, cty.Value.False)), err
}

func anyTrue(list, _ []cty.Value) (cty.Value, error) {
	bools, err := convertAll(list, cty.Bool)
	return cty.BoolVal(slices.ContainsFunc(bools, cty.Value.True)), err
}
