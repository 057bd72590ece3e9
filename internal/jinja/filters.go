package jinja

import (
	"maps"
	"net/url"
	"strings"
	"unicode"
)

type filter = func(c *call, in any) any

// filters is the list of what templates may use. The comparison with Jinja2 fails for one that it has not seen work.
var filters = map[string]filter{}

// The table is filled here because map looks filters up in it.
func init() {
	count := bare(func(_ *call, in any) any { return length(in) })
	maps.Copy(filters, kubemarineFilters)
	maps.Copy(filters, map[string]filter{
		"default": filterDefault, "d": filterDefault, "tojson": filterToJSON,
		"abs": filterAbs, "float": filterFloat, "int": filterInt, "round": filterRound,

		"upper": asMethod("upper"), "lower": asMethod("lower"), "capitalize": asMethod("capitalize"),
		"string": onText(bare(func(_ *call, text string) any { return text })),
		"title":  onText(bare(filterTitle)), "wordcount": onText(bare(filterWordCount)),
		"trim": onText(filterTrim), "center": onText(filterCenter), "truncate": filterTruncate,
		"format": filterFormat, "indent": filterIndent, "replace": filterReplace, "urlencode": filterURLEncode,
		"escape": filterEscape, "e": filterEscape, "forceescape": filterEscape,
		"safe": bare(func(c *call, in any) any { return markup(c.text(in)) }),

		"length": count, "count": count, "first": filterFirst, "last": filterLast,
		"list": bare(func(c *call, in any) any { return c.newList(plainKind, c.items(in)) }),
		"join": filterJoin, "reverse": filterReverse, "sort": filterSort, "unique": filterUnique, "sum": filterSum,
		"min": extreme(-1), "max": extreme(1), "map": filterMap, "groupby": filterGroupBy,
		"select": selecting(true, false), "reject": selecting(false, false),
		"selectattr": selecting(true, true), "rejectattr": selecting(false, true),
		"items":    bare(func(c *call, in any) any { return c.iterate(c.pairs(mapping(in))) }),
		"dictsort": filterDictSort, "batch": filterBatch, "slice": filterSlice,
	})
}

// onText returns a filter that reads any value as text.
func onText(apply textMethod) filter {
	return func(c *call, in any) any {
		checkNotEscaped(in, c.args...)
		checkNotEscaped(in, c.named...)
		return like(in, apply(c, c.text(in)))
	}
}

func asMethod(name string) filter { return onText(textMethods[name]) }

func filterDefault(c *call, in any) any {
	args := c.bind("default_value boolean", "", false)
	if is[*undefined](in) || truth(args[1]) && !truth(in) {
		return args[0]
	}
	return in
}

func filterTitle(_ *call, text string) any {
	return capitals(text, func(c rune) bool { return isSpace(c) || strings.ContainsRune("-({[<", c) })
}

func filterWordCount(_ *call, text string) any {
	count, between := 0, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	for range strings.FieldsFuncSeq(simple(text), between) {
		count++
	}
	return count
}

func filterTrim(c *call, text string) any {
	return c.strip(text, c.bind("chars", nil)[0], strings.TrimFunc)
}

func filterCenter(c *call, text string) any {
	return c.center(text, integer(c.bind("width", 80)[0]), " ")
}

func filterReplace(c *call, in any) any {
	args, count := c.bind("old new count", nil), -1
	if args[2] != nil {
		count = integer(args[2])
	}
	return c.replace(c.text(in), c.text(args[0]), c.text(args[1]), count)
}

func filterIndent(c *call, in any) any {
	args := c.bind("width first blank", 4, false, false)
	margin, ok := args[0].(string)
	if !ok {
		margin = c.repeat(" ", integer(args[0]))
	}
	first, blank, out := truth(args[1]), truth(args[2]), buffer{run: c.run}
	for i, line := range c.lines(str(in)+"\n", false) {
		if i > 0 {
			out.add("\n")
		}
		if i == 0 && first || i > 0 && (blank || line != "") {
			out.add(margin)
		}
		out.add(line)
	}
	return like(in, out.String())
}

func filterTruncate(c *call, in any) any {
	args := c.bind("length killwords end leeway", 255, false, "...", 5)
	text, limit, end, leeway := []rune(str(in)), integer(args[0]), str(args[2]), integer(args[3])
	if checkNotEscaped(in, end); limit < length(end) || leeway < 0 || is[markup](args[2]) {
		fail("truncate needs a length that its end fits in, and no negative leeway")
	}
	if len(text)-leeway <= limit {
		return in
	}
	kept := string(text[:limit-length(end)])
	if space := strings.LastIndex(kept, " "); !truth(args[1]) && space >= 0 {
		kept = kept[:space]
	}
	return like(in, kept+end)
}

func filterURLEncode(c *call, in any) any {
	c.bind("")
	quote := func(value any) string {
		text := c.text(defined(value))
		c.reserve(3, len(text))
		return url.QueryEscape(text)
	}
	if m, ok := in.(*Map); ok {
		in = c.pairs(m)
	} else if !is[*List](in) && !is[*generator](in) {
		return strings.ReplaceAll(strings.ReplaceAll(quote(in), "+", "%20"), "%2F", "/")
	}
	return c.joinTexts(c.items(in), "&", func(pair any) string {
		key, value := c.unpair(pair)
		return quote(key) + "=" + quote(value)
	})
}

var htmlEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "'", "&#39;")

func filterEscape(c *call, in any) any {
	if c.bind(""); is[markup](in) && c.name != "forceescape" {
		failMarkup()
	}
	text := c.text(in)
	c.reserve(5, len(text))
	return markup(htmlEscapes.Replace(text))
}
