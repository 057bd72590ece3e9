package jinja

import "unicode"

type test = func(c *call, in any) bool

// tests is the list of what may follow `is`. The comparison with Jinja2 fails for one that it has not seen work.
var tests = map[string]test{
	"defined":   property(func(in any) bool { return !is[*undefined](in) }),
	"undefined": property(is[*undefined]),
	"none":      property(func(in any) bool { return in == nil }),
	"true":      property(func(in any) bool { return is[bool](in) && truth(in) }),
	"false":     property(func(in any) bool { return is[bool](in) && !truth(in) }),
	"boolean":   property(is[bool]),
	"integer":   property(is[int]),
	"float":     property(is[float64]),
	"number":    property(isNumber),
	"string":    property(func(in any) bool { return is[string](plain(in)) }),
	"mapping":   property(is[*Map]),
	"sequence": property(func(in any) bool {
		list, ok := defined(in).(*List)
		return ok && list.kind != viewKind || is[*Map](in) || is[string](plain(in))
	}),
	"iterable": property(func(in any) bool {
		return is[*List](defined(in)) || is[*Map](in) || is[*generator](in) || is[*loopState](in) || is[string](plain(in))
	}),
	"lower": property(func(in any) bool { return hasCase(str(in), unicode.IsLower, unicode.IsUpper) }),
	"upper": property(func(in any) bool { return hasCase(str(in), unicode.IsUpper, unicode.IsLower) }),
	"even":  property(func(in any) bool { return !truth(arithmetic("%", number(in), 2)) }),
	"odd":   property(func(in any) bool { return fraction(arithmetic("%", number(in), 2)) == 1 }),
	"divisibleby": func(c *call, in any) bool {
		return !truth(arithmetic("%", number(in), number(c.bind("num")[0])))
	},
	"sameas": func(c *call, in any) bool {
		other := c.bind("other")[0]
		if other != nil && !is[bool](other) {
			fail("sameas takes true, false or none; use == for other values")
		}
		return (in == nil || is[bool](in)) && in == other
	},

	"in": relation("in"),
	"==": relation("=="), "eq": relation("=="), "equalto": relation("=="),
	"!=": relation("!="), "ne": relation("!="),
	"<": relation("<"), "lt": relation("<"), "lessthan": relation("<"),
	">": relation(">"), "gt": relation(">"), "greaterthan": relation(">"),
	"<=": relation("<="), "le": relation("<="),
	">=": relation(">="), "ge": relation(">="),

	"has_role": hasRole, "has_roles": hasRole,
}

func property(has func(any) bool) test { return bare(func(_ *call, in any) bool { return has(in) }) }

func relation(operator string) test {
	return func(c *call, in any) bool { return c.holds(operator, in, c.positional("other")[0]) }
}
