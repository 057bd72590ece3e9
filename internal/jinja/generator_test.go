package jinja

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// operators lacks **, which gets only small exponents: Jinja2 computes a constant even in a branch that is not taken.
var operators = []string{"+", "-", "*", "/", "//", "%", "~", "==", "!=", "<", "<=", ">", ">=", "in", "not in", "and", "or"}

// grammar gives the forms of each <symbol>. Those before the first that has a symbol in it end the recursion.
// Most forms have the right types, so that they render; <any> mixes them.
var grammar = map[string][]string{
	"int": {"0", "1", "2", "-1", "-3", "7", "10", "n", "true"},
	"number": {"0", "2", "-7", "n", "f", "0.1", "-2.5", "2.675", "1e16", "1e-5", "0.0", "255", "9007199254740993", "false",
		"<number> <arithmetic> <number>", "(<number> <arithmetic> <number>)", "-<number>", "<int>", "(<number> ** <int>)",
		"(<any> | int)", "(<any> | float)", "(<number> | round(<int>, <rounding>))", "(<list> | length)", "(<text> | int(<int>, 16))"},
	"text": {`""`, `"a"`, `" "`, "s", `"a,b,,c"`, `" x  y "`, `"10.1.2.3"`, `"é ß"`, `"Éa-bC d'e"`, `"<a&'b\">"`, `"-1_0"`, `"2.50"`,
		`"a\n\nb\r\n"`, `"0x1f"`, `"."`, `"name"`, `"rack"`, `"roles.0"`, `"zone"`, `"\x1c\u00a0"`,
		"(<any> ~ <any>)", "<text>[<bound>:<bound>:<bound>]", "<text>.<textMethod>(<arguments>)", "(<any> | tojson)",
		"(<text> | <filter>(<arguments>))", "(<list> | join(<text>))", "(<text> + <text>)", "(<text> | e)",
		`("%<flags><verb>" % <any>)`, `("%<flags><verb>" % <number>)`, `"{:<align><flags><verb>}".format(<any>)`,
		`"{:<align><flags>}".format(<number>)`},
	"list": {"[]", "numbers", "words", "nodes", "map", "(1, 2)", `[("a", 1), ("B", 0)]`, "range(4)", "map.items()", "map.keys()",
		"[<any>, <any>]", "(<any>,)", "[<text>, <text>, <text>]", "[<number>, <number>, <number>]", "{<any>: <any>, <text>: 1}",
		"(<list> | <filter>(<arguments>) | list)", "(<list> | <filter>)", "<list>[<bound>:<bound>:<bound>]",
		`(<list> | select("<test>", <arguments>))`, `(<list> | map("<filter>", <arguments>))`, "<text>.rsplit(<text>, <int>)",
		`(nodes | <filter>(attribute=<text>))`, `(nodes | rejectattr(<text>, "<test>", <arguments>))`},
	"any": {"none", "missing", "n", "s", "numbers", "map", "nodes[0]", "(1 if false)", "([] | first)",
		"<text>", "<text>", "<text>", "<number>", "<number>", "<list>", "<list>", "<any> <operator> <any>", "not <any>",
		"(<any> <operator> <any>)", "<number> <operator> <number> <operator> <number>", "<any> | <filter>(<arguments>)",
		"<any> | <filter>", "(<any> is <test>(<arguments>))", "<any> is not <test>", "(<any> if <any> else <any>)",
		"<list>[<int>]", "<any>[<any>]", "<list>.<method>(<arguments>)"},
	"template": {"{{ <any> }}", "{{ <any> }}", "{{ [<any>] }}", "{{ <text> }}", "{{ <number> }}", "{{ <list> | list }}",
		"{{ <text>.<textMethod>(<arguments>) }}", "{{ <text> | <filter>(<arguments>) }}",
		"a \n{%<trim> if <any> <trim>%} b {%<trim> else %}\n{{- <text> }} {% endif <trim>%} c",
		"{% for x in <list> if <any> %}{{ x }}{{ loop.last }}{{ loop.revindex }}{% else %}none{% endfor %}",
		"{% set v = <list> %}{{ v | <filter> | default(0) is <test> }}{{ v | list }}",
		"{% set v = <list>.copy() %}{{ v.<method>(<arguments>) }}{{ v }}"},
	"arguments":  {"", "", "", "<int>", "<text>", "<text>, <text>", "<text>, <int>", "<int>, <int>", "<any>", "<int>, <int>, <text>"},
	"bound":      {"", "", "1", "-1", "2", "-2", "9", "none"},
	"flags":      {"", "5", "05", "-5", "+", " ", ".2", "+08.3", ".0"},
	"verb":       {"s", "d", "f", "x", "e", "r", "o", "X"},
	"align":      {"", "", "<", "^", "*>"},
	"trim":       {"", "-", "+"},
	"rounding":   {`"common"`, `"ceil"`, `"floor"`},
	"arithmetic": operators[:6],
	"operator":   operators,
}

var symbol = regexp.MustCompile(`<[a-zA-Z]+>`)

type templateGenerator struct {
	random *rand.Rand
	forms  map[string][]string
}

func newGenerator(seed uint64) templateGenerator {
	forms := map[string][]string{
		"filter": names(filters), "test": names(tests), "textMethod": names(textMethods),
		"method": slices.Concat(names(listMethods), names(mapMethods)),
	}
	maps.Copy(forms, grammar)
	return templateGenerator{rand.New(rand.NewPCG(seed, 0)), forms}
}

func (g templateGenerator) template() string { return g.expand("<template>", 2+g.random.IntN(4)) }

func (g templateGenerator) expand(text string, depth int) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		forms := g.forms[strings.Trim(name, "<>")]
		if plain := slices.IndexFunc(forms, symbol.MatchString); depth <= 0 && plain > 0 {
			forms = forms[:plain]
		}
		return g.expand(forms[g.random.IntN(len(forms))], depth-1)
	})
}
