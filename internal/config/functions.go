package config

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/internal/text"
)

// pure holds the functions that need no file. None may read a clock or draw a
// random number, or every pass would be a change.
var pure = map[string]function.Function{
	"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "log": stdlib.LogFunc,
	"max": stdlib.MaxFunc, "min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "pow": stdlib.PowFunc,
	"signum": stdlib.SignumFunc,

	"chomp": stdlib.ChompFunc, "indent": stdlib.IndentFunc, "join": stdlib.JoinFunc, "lower": stdlib.LowerFunc,
	"regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc, "split": stdlib.SplitFunc, "strrev": stdlib.ReverseFunc,
	"substr": stdlib.SubstrFunc, "title": stdlib.TitleFunc, "trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc,
	"trimspace": stdlib.TrimSpaceFunc, "trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc,
	"format": variadic(1, many, format(stdlib.FormatFunc)), "formatlist": variadic(1, many, format(stdlib.FormatListFunc)),
	"replace": stringsFunc(3, replace), "startswith": predicate(strings.HasPrefix), "endswith": predicate(strings.HasSuffix),
	"strcontains": predicate(strings.Contains), "basename": stringFunc(path.Base), "dirname": stringFunc(path.Dir),
	"formatdate": stdlib.FormatDateFunc, "timeadd": stdlib.TimeAddFunc,

	"chunklist": stdlib.ChunklistFunc, "coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc,
	"concat": stdlib.ConcatFunc, "contains": variadic(2, 2, onList(contains)), "distinct": stdlib.DistinctFunc,
	"element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc, "keys": stdlib.KeysFunc, "lookup": stdlib.LookupFunc,
	"merge": stdlib.MergeFunc, "reverse": stdlib.ReverseListFunc, "slice": stdlib.SliceFunc, "sort": stdlib.SortFunc,
	"values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc, "setintersection": stdlib.SetIntersectionFunc,
	"setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc,
	"length":   stdlib.StrlenFunc, // collections are counted by lengthTerm
	"coalesce": variadic(1, many, coalesce), "setproduct": variadic(2, many, setProduct), "range": variadic(1, 3, numberRange),
	"index": variadic(2, 2, onList(indexOf)), "one": variadic(1, 1, onList(one)), "sum": variadic(1, 1, onList(sum)),
	"alltrue": variadic(1, 1, onList(allTrue)), "anytrue": variadic(1, 1, onList(anyTrue)),

	"csvdecode": stdlib.CSVDecodeFunc, "jsondecode": stdlib.JSONDecodeFunc, "jsonencode": stdlib.JSONEncodeFunc,
	"base64decode": stringsFunc(1, base64Decode), "base64encode": stringFunc(base64Encode),
	"sha256": stringFunc(hexDigest), "base64sha256": stringFunc(base64Digest), "urlencode": stringFunc(url.QueryEscape),

	"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
	"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)), "tomap": stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
	"toset": stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
}

func (m *module) allFunctions() map[string]function.Function {
	onFile := func(f func(string) (string, error)) function.Function {
		return stringsFunc(1, func(args []string) (cty.Value, error) {
			data, err := m.files.read(absolute(m.dir, args[0]))
			if err != nil {
				return cty.NilVal, err
			}
			s, err := f(string(data))
			return cty.StringVal(s), err
		})
	}
	infallible := func(f func(string) string) function.Function {
		return onFile(func(s string) (string, error) { return f(s), nil })
	}
	all := maps.Clone(pure)
	all["file"] = onFile(func(s string) (string, error) {
		data, err := text.Decode([]byte(s))
		return string(data), err
	})
	all["filebase64"] = infallible(base64Encode)
	all["filesha256"] = infallible(hexDigest)
	all["filebase64sha256"] = infallible(base64Digest)
	inner := maps.Clone(all) // without templatefile, which could then call itself
	all["templatefile"] = variadic(2, 2, func(args []cty.Value) (cty.Value, error) { return templateFile(inner, args[0], args[1]) })
	return all
}

func templateFile(functions map[string]function.Function, name, vars cty.Value) (cty.Value, error) {
	source, err := functions["file"].Call([]cty.Value{name})
	if err != nil {
		return cty.NilVal, err
	}
	if !constant(vars).isMap() {
		return cty.NilVal, errors.New("the second argument must be a map")
	}
	expr, diags := hclsyntax.ParseTemplate([]byte(source.AsString()), name.AsString(), hcl.InitialPos)
	if diags.HasErrors() {
		return cty.NilVal, diags
	}
	v, diags := expr.Value(&hcl.EvalContext{Variables: vars.AsValueMap(), Functions: functions})
	if diags.HasErrors() {
		return cty.NilVal, diags
	}
	return v, nil
}

type implementation = func([]cty.Value) (cty.Value, error)

func variadic(least, most int, f implementation) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Name: "argument", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if len(args) < least || len(args) > most {
				return cty.NilVal, errors.New("wrong number of arguments")
			}
			return f(args)
		},
	})
}

func stringsFunc(n int, f func([]string) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		Params: slices.Repeat([]function.Parameter{{Name: "string", Type: cty.String}}, n),
		Type:   function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			texts := make([]string, len(args))
			for i, arg := range args {
				texts[i] = arg.AsString()
			}
			return f(texts)
		},
	})
}

func stringFunc(f func(string) string) function.Function {
	return stringsFunc(1, func(args []string) (cty.Value, error) { return cty.StringVal(f(args[0])), nil })
}

func predicate(f func(a, b string) bool) function.Function {
	return stringsFunc(2, func(args []string) (cty.Value, error) { return cty.BoolVal(f(args[0], args[1])), nil })
}

// format passes numbers as text, since %v would give an account id an exponent.
func format(f function.Function) implementation {
	return func(args []cty.Value) (cty.Value, error) {
		if spec, _ := constant(args[0]).scalar(); strings.Contains(spec, "%#v") {
			return f.Call(args)
		}
		v, _ := cty.Transform(cty.TupleVal(args), func(_ cty.Path, v cty.Value) (cty.Value, error) { // never fails
			if v.Type() != cty.Number {
				return v, nil
			}
			return pureString(v)
		})
		return f.Call(v.AsValueSlice())
	}
}

func pureString(v cty.Value) (cty.Value, error) {
	if s, ok := constant(v).scalar(); ok {
		return cty.StringVal(s), nil
	}
	return cty.NullVal(cty.String), nil
}

// replace takes /text/ as a regular expression, as Terraform does.
func replace(args []string) (cty.Value, error) {
	if old := args[1]; len(old) > 1 && old[0] == '/' && old[len(old)-1] == '/' {
		return stdlib.RegexReplace(cty.StringVal(args[0]), cty.StringVal(old[1:len(old)-1]), cty.StringVal(args[2]))
	}
	if strings.Count(args[0], args[1])*len(args[2]) > maxValueSize {
		return cty.NilVal, errTooLarge
	}
	return cty.StringVal(strings.ReplaceAll(args[0], args[1], args[2])), nil
}

func base64Encode(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func base64Decode(args []string) (cty.Value, error) {
	data, err := base64.StdEncoding.DecodeString(args[0])
	if err == nil && !utf8.Valid(data) {
		err = errors.New("the result is not UTF-8 text")
	}
	return cty.StringVal(string(data)), err
}

func hexDigest(s string) string { return hashing.Bytes([]byte(s)) }

func base64Digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return base64Encode(string(sum[:]))
}

var errTooLarge = fmt.Errorf("the result would have more than %d elements or %d MB", maxInstances, maxValueSize>>20)
