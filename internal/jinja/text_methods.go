package jinja

import (
	"slices"
	"strings"
	"unicode"
)

type textMethod = func(*call, string) any

var textMethods = map[string]textMethod{
	"upper":      bare(func(c *call, text string) any { return c.upper(text) }),
	"lower":      bare(func(c *call, text string) any { return c.lower(text) }),
	"casefold":   bare(func(_ *call, text string) any { return strings.ToLower(simple(text)) }),
	"capitalize": bare(func(_ *call, text string) any { return capitals(text, func(rune) bool { return false }) }),
	"title": bare(func(_ *call, text string) any {
		return capitals(text, func(c rune) bool { return !unicode.IsLetter(c) })
	}),
	"isascii":   bare(func(_ *call, text string) any { return isASCII(text) }),
	"islower":   bare(func(_ *call, text string) any { return hasCase(text, unicode.IsLower, unicode.IsUpper) }),
	"isupper":   bare(func(_ *call, text string) any { return hasCase(text, unicode.IsUpper, unicode.IsLower) }),
	"isalpha":   all(unicode.IsLetter),
	"isalnum":   all(func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }),
	"isdigit":   all(unicode.IsDigit),
	"isdecimal": all(unicode.IsDigit),
	"isnumeric": all(unicode.IsDigit),
	"isspace":   all(isSpace),

	"strip":        stripping(strings.TrimFunc),
	"lstrip":       stripping(strings.TrimLeftFunc),
	"rstrip":       stripping(strings.TrimRightFunc),
	"removeprefix": withText(strings.TrimPrefix),
	"removesuffix": withText(strings.TrimSuffix),
	"startswith":   hasAffix(strings.HasPrefix),
	"endswith":     hasAffix(strings.HasSuffix),
	"count":        withText(strings.Count),
	"find":         finding(strings.Index),
	"rfind":        finding(strings.LastIndex),
	"index":        finding(strings.Index),
	"rindex":       finding(strings.LastIndex),

	"split":      split(false),
	"rsplit":     split(true),
	"partition":  partition,
	"rpartition": partition,
	"splitlines": func(c *call, text string) any {
		return c.textList(plainKind, c.lines(text, integer(c.bind("keepends", false)[0]) != 0)...)
	},
	"join": func(c *call, text string) any { return c.joinTexts(c.items(c.positional("items")[0]), text, str) },
	"replace": func(c *call, text string) any {
		args := c.positional("old new count", -1)
		return c.replace(text, str(args[0]), str(args[1]), integer(args[2]))
	},

	"format": methodFormat,
	"center": justify,
	"ljust":  justify,
	"rjust":  justify,
	"zfill": func(c *call, text string) any {
		l, sign := layout{fill: "0", align: "=", width: max(0, integer(c.positional("width")[0]))}, ""
		if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
			sign, text = text[:1], text[1:]
		}
		return c.pad(l, sign, text)
	},
}

func withText[T any](apply func(text, argument string) T) textMethod {
	return func(c *call, text string) any { return apply(text, str(c.positional("text")[0])) }
}

func all(class func(rune) bool) textMethod {
	return bare(func(_ *call, text string) any { return text != "" && strings.TrimLeftFunc(simple(text), class) == "" })
}

func hasCase(text string, wanted, other func(rune) bool) bool {
	return strings.ContainsFunc(simple(text), wanted) && !strings.ContainsFunc(text, other)
}

func stripping(trim func(string, func(rune) bool) string) textMethod {
	return func(c *call, text string) any { return c.strip(text, c.positional("chars", nil)[0], trim) }
}

func hasAffix(has func(text, affix string) bool) textMethod {
	return func(c *call, text string) any {
		affixes := c.positional("text")
		if several, ok := affixes[0].(*List); ok && several.kind == tupleKind {
			affixes = c.items(several)
		}
		return slices.ContainsFunc(affixes, func(affix any) bool { return has(text, str(affix)) })
	}
}

func finding(index func(text, part string) int) textMethod {
	return func(c *call, text string) any {
		at := index(text, str(c.positional("text")[0]))
		if at >= 0 {
			return length(text[:at])
		} else if strings.HasSuffix(c.name, "index") {
			fail("%s finds no such text", c.name)
		}
		return -1
	}
}

func partition(c *call, text string) any {
	separator := str(c.positional("sep")[0])
	if separator == "" {
		fail("%s takes no empty separator", c.name)
	}
	at, parts := strings.Index(text, separator), []string{text, "", ""}
	if c.name == "rpartition" {
		at, parts = strings.LastIndex(text, separator), []string{"", "", text}
	}
	if at >= 0 {
		parts = []string{text[:at], separator, text[at+len(separator):]}
	}
	return c.textList(tupleKind, parts...)
}

func justify(c *call, text string) any {
	args := c.positional("width fill", " ")
	l := layout{width: max(0, integer(args[0])), fill: str(args[1])}
	switch {
	case length(l.fill) != 1:
		fail("%s fills with one character", c.name)
	case c.name == "center":
		return c.center(text, l.width, l.fill)
	case c.name == "ljust":
		l.align = "<"
	}
	return c.pad(l, "", text)
}
