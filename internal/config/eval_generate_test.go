package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// forms lists the ways to write each sort of value. A sort in guillemets is a
// hole for another expression, and «Str k:Str v:Num» binds k and v within it.
// Strs and Nums are tuples or lists, Map holds strings, and Rows holds Row.
var forms = map[string]struct{ leaves, branches []string }{
	"Str": {
		[]string{`local.str`, `"a"`, `"b"`, `var.str`, `local.digit`, `""`, `"a,b"`, `"1"`, `"true"`, `" x\n\"$${y}%%{z}"`, `"e\u0301"`, `"\u00e9"`},
		[]string{
			`"x${«Str»}-${«Scalar»}"`, `"${«Str»}"`, `" a ${~ «Scalar» ~} b"`, `"${«Scalar» ~} "`,
			`"%{if «Bool»}${«Scalar»}%{else}n%{endif}"`, `"a %{~ if «Bool» ~} y %{~ endif}"`,
			`"%{for v in «Strs»}${«Scalar v:Str»}%{endfor}"`, `"%{for k, v in «Map»}${k}=${«Str k:Str v:Str»},%{endfor}"`,
			"(<<EOT\na ${«Scalar»}\n  b\nEOT\n)", "(<<-EOT\n    ${«Scalar»}\n      b\n    EOT\n)", "(<<EOT\n${«Scalar» ~}\nEOT\n)",
			"(<<-EOT\n  %{for v in «Set» ~}\n  - ${«Str v:Str»}\n  %{endfor ~}\n  EOT\n)",
			`«Strs»[«Index»]`, `«Map»[«Key»]`, `«Map».a`, `«Row».name`, `«Rows»[0].tags.0`, `element(«Strs», «Num»)`, `element(«Set», «Index»)`,
			`lookup(«Map», «Key», «Scalar»)`, `lookup(«Map», «Key»)`, `lookup([«Map», «Key», «Str»]...)`, `coalesce(«Null», «Str», "z")`,
			`upper(«Str»)`, `join(«Str», «Strs»)`, `join("-", «Set»)`, `format("%s/%v", «Str», «Any»)`, `format("%s%s", [«Str», «Scalar»]...)`,
			`jsonencode(«Any»)`, `tostring(«Scalar»)`, `replace(«Str», «Key», «Str»)`, `substr(«Str», «Index», «Num»)`, `sha256(«Str»)`,
		},
	},
	"Num": {
		[]string{`local.num`, `1`, `0`, `2`, `var.num`, `-1`, `1.5`, `0.1`, `123456789012`, `123456789012345678901234`},
		[]string{
			`(«Num» + «Num»)`, `(«Num» - «Num» * «Num»)`, `(«Num» / «Num»)`, `(«Num» % «Num»)`, `(-«Num»)`, `(«Index» + «Num»)`,
			`length(«Collection»)`, `length(«Str»)`, `max(«Nums»...)`, `min(«Num», «Nums»...)`, `sum(«Nums»)`, `floor(«Num»)`,
			`tonumber(«Str»)`, `«Nums»[«Index»]`, `«Row».size`, `index(«Strs», «Key»)`,
		},
	},
	"Bool": {
		[]string{`local.flag`, `true`, `false`, `var.flag`, `"true"`},
		[]string{
			`(«Bool» && «Bool»)`, `(«Bool» || «Bool»)`, `(«Bool» || «Bool» && !«Bool»)`, `(!«Bool»)`, `(«Num» < «Num»)`, `(«Num» >= «Num»)`,
			`(«Num» > «Index»)`, `(«Num» <= «Num»)`, `(«Str» == «Str»)`, `(«Any» != «Any»)`, `(«Strs» == «Strs»)`, `(«Map» == «Map»)`, `(«Any» == null)`,
			`can(«Any»)`, `contains(«Strs», «Scalar»)`, `contains(«Set», «Str»)`, `contains(«Strs», «Null»)`, `contains([«Any», «Null»], «Any»)`,
			`startswith(«Str», «Key»)`, `alltrue([for v in «Strs» : «Bool v:Str»])`,
		},
	},
	"Strs": {
		[]string{`local.list`, `["a", "b"]`, `var.list`, `local.tuple`, `[local.str, "a"]`, `[]`},
		[]string{
			`[«Str», «Str»]`, `[«Scalar», «Null»]`, `[for v in «Strs» : «Str v:Str»]`, `[for i, v in «Strs» : «Str i:Num v:Str» if «Bool i:Num v:Str»]`,
			`[for k, v in «Map» : «Str k:Str v:Str»]`, `[for k, w in «Set» : "${k}${«Str w:Str»}"]`, `[for r in «Rows» : «Str r:Row» if «Bool r:Row»]`,
			`(«Rows»[*].name)`, `(«Rows».*.name)`, `(«Rows»[*].tags[«Index»])`, `(«Str»[*])`, `(«Set»[*])`, `(«Null»[*])`, `(«Row»[*].name)`, `«Row».tags`,
			`concat(«Strs», «Strs»)`, `concat(«Nums», «Set», «Strs»)`, `concat(«Rows»[*].tags...)`, `flatten([«Strs», [«Set», «Str»], «Null»])`,
			`flatten(«Rows»[*].tags)`, `flatten(values(«Groups»))`, `keys(«Map»)`, `values(«Map»)`, `split(",", «Str»)`, `sort(«Set»)`, `tolist(«Strs»)`,
			`flatten([for w in «Strs» : [for v in «Strs» : «Str v:Str w:Str» if «Bool v:Str w:Str»]])`,
			`flatten([for w in «Strs» : [for settled in tolist(«Strs») : w if !can([tonumber(settled), 1][1])]])`,
			`compact(«Strs»)`, `distinct(«Strs»)`, `reverse(«Strs»)`, `slice(«Strs», 0, «Index»)`, `formatlist("%s!", «Strs»)`, `coalescelist(«Strs», ["z"])`,
		},
	},
	"Nums": {
		[]string{`local.nums`, `[1, 2]`, `var.nums`, `range(3)`},
		[]string{`[«Num», «Num»]`, `[for n in «Nums» : «Num n:Num»]`, `[for i, v in «Strs» : i]`, `(«Rows»[*].size)`, `range(«Index»)`, `concat(«Nums», «Nums»)`},
	},
	"Set": {
		[]string{`local.set`, `var.set`, `toset([])`},
		[]string{`toset(«Strs»)`, `toset(«Nums»)`, `setunion(«Set», «Strs»)`, `setsubtract(«Set», [«Str»])`, `setintersection(«Set», «Set»)`},
	},
	"Map": {
		[]string{`local.map`, `var.map`, `{ a = "x", "b" = local.str }`, `{}`},
		[]string{
			`{ a = «Str», b : «Scalar» }`, `{ («Scalar») = «Str», "k${«Key»}" = «Str» }`, `{ a = «Str», («Key») = «Null», 1 = "n", true = "t", null = "z" }`,
			`{ for k, v in «Map» : k => «Str k:Str v:Str» if «Bool k:Str v:Str» }`, `{ for v in «Set» : v => «Str v:Str» }`,
			`{ for i, v in «Strs» : «Scalar i:Num v:Str» => v }`, `merge(«Map», «Map»)`, `merge(«Null», «Map»)`, `merge([for v in «Strs» : { (v) = «Str v:Str» }]...)`,
			`zipmap([«Key», «Scalar»], [«Str», «Str»])`, `zipmap(«Strs», «Strs»)`, `zipmap([«Key», «Key»], «Set»)`, `tomap(«Map»)`,
		},
	},
	"Groups": {
		[]string{`{ a = local.list }`},
		[]string{`{ for v in «Strs» : «Key v:Str» => «Str v:Str»... }`, `{ for r in «Rows» : r.name => r.size... if «Bool r:Row» }`},
	},
	"Row": {
		[]string{`local.rows[0]`, `var.rows[1]`},
		[]string{`{ name = «Str», size = «Num», tags = «Strs» }`, `«Rows»[«Index»]`, `merge(«Row», { name = «Str» })`},
	},
	"Rows": {
		[]string{`local.rows`, `var.rows`},
		[]string{`[«Row», «Row»]`, `[for v in «Strs» : «Row v:Str»]`, `tolist(«Rows»)`, `toset(«Rows»)`, `concat(«Rows», «Rows»)`, `(«Row»[*])`},
	},
	"Null":       {[]string{`null`, `local.none`, `var.none`, `tolist(null)`, `tomap(null)`, `one([])`}, []string{`(«Bool» ? null : «Any»)`}},
	"Index":      {[]string{`0`, `1`, `local.digit`, `"0"`, `local.num`}, []string{`(«Bool» ? 0 : 1)`, `(length(«Strs») - 1)`}},
	"Key":        {[]string{`"a"`, `local.str`, `"b"`}, []string{`«Str»`}},
	"Scalar":     {[]string{`«Str»`, `«Num»`, `«Bool»`}, nil},
	"Collection": {[]string{`«Strs»`, `«Map»`, `«Set»`, `«Rows»`, `«Groups»`, `«Nums»`}, nil},
	"Any":        {[]string{`«Str»`, `«Collection»`, `«Scalar»`, `«Strs»`, `«Map»`, `«Bool»`, `«Num»`, `«Row»`, `«Null»`}, nil},
}

// everySort has the forms that suit any sort, for which T stands.
var everySort = []string{`(«Bool» ? «T» : «T»)`, `(«Bool» ? «T» : «Any»)`, `try(«T», «T»)`, `[«T», «Any»][0]`, `{ p = «T» }.p`}

var hole = regexp.MustCompile(`«[^»]+»`)

var anyExpression = rapid.Custom(func(t *rapid.T) string { return generate(t, "Any", 1+evenly(t, 4), nil) })

// generate writes an expression of a sort, or now and then of a wrong one. bound maps names to sorts.
func generate(t *rapid.T, sort string, depth int, bound map[string]string) string {
	if depth > 0 && evenly(t, 40) == 39 {
		sort = "Any"
	}
	options := forms[sort].leaves
	switch {
	case forms[sort].branches == nil:
		depth++ // it only picks another sort
	case depth > 0 && evenly(t, 5) > 0:
		if options = forms[sort].branches; evenly(t, 6) == 5 {
			options = everySort
		}
	default:
		names := slices.DeleteFunc(sortedKeys(bound), func(name string) bool { return bound[name] != sort })
		if len(names) > 0 && evenly(t, 3) > 0 {
			options = names
		}
	}
	return hole.ReplaceAllStringFunc(options[evenly(t, len(options))], func(h string) string {
		words := strings.Fields(strings.Trim(h, "«»"))
		inner := maps.Collect(maps.All(bound))
		for _, binding := range words[1:] {
			name, of, _ := strings.Cut(binding, ":")
			inner[name] = of
		}
		if words[0] == "T" {
			words[0] = sort
		}
		return generate(t, words[0], depth-1, inner)
	})
}

var bits = rapid.SliceOfN(rapid.Bool(), 10, 10)

// evenly draws a number below n. rapid's own ranges favour their ends, and would seldom reach most forms.
func evenly(t *rapid.T, n int) int {
	drawn := 0
	for _, bit := range bits.Draw(t, "bits") {
		if drawn *= 2; bit {
			drawn++
		}
	}
	return drawn * n >> 10
}
