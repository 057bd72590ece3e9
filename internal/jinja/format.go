package jinja

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// layout is what % and str.format have in common: how one value is written.
type layout struct {
	fill, align, sign, verb string
	// precision is -1 if none is given.
	width, precision int
}

func size(text string, absent int) int {
	if text == "" {
		return absent
	}
	value, err := strconv.Atoi(text)
	if err != nil || value > MaxOutput {
		failTooLong()
	}
	return value
}

func (r *run) pad(l layout, sign, text string) string {
	missing := max(0, l.width-len(sign)-utf8.RuneCountInString(text))
	fill := func(count int) string { return r.repeat(cmp.Or(l.fill, " "), count) }
	switch l.align {
	case "<":
		return r.concat(sign, text, fill(missing))
	case "^":
		return r.concat(fill(missing/2), sign, text, fill(missing-missing/2))
	case "=":
		return r.concat(sign, fill(missing), text)
	}
	return r.concat(fill(missing), sign, text)
}

func (r *run) layText(l layout, text string) string {
	if r.weigh(text); l.precision >= 0 {
		text = string(pick([]rune(text), []any{nil, l.precision, nil}))
	}
	return r.pad(l, "", text)
}

func (r *run) layNumber(l layout, value any) string {
	var text string
	r.spend(10 + l.precision)
	switch base := map[string]int{"d": 10, "x": 16, "X": 16, "o": 8, "b": 2}[l.verb]; {
	case base != 0 && l.precision < 0:
		if text = strconv.FormatInt(int64(integer(value)), base); l.verb == "X" {
			text = strings.ToUpper(text)
		}
	case l.verb == "f" || l.verb == "e":
		if l.precision < 0 {
			l.precision = 6
		}
		text = strconv.FormatFloat(fraction(value), l.verb[0], l.precision, 64)
	case l.verb == "" && l.precision < 0:
		text = numberText(value)
	default:
		failFormat()
	}
	if digits, negative := strings.CutPrefix(text, "-"); negative {
		return r.pad(l, "-", digits)
	}
	return r.pad(l, strings.Trim(l.sign, "-"), text)
}

func failFormat() {
	fail("a format is malformed or not supported; use s, d, x, X, o, f or e, and a precision only with s, f or e")
}

var percentField = regexp.MustCompile(`^(?:\(([^()]+)\))?([-+ 0]*)(\d*)(?:\.(\d+))?([srdixXofe])`)

// percent is Python's format % values.
func (r *run) percent(format, values any) string {
	if is[markup](format) {
		failMarkup()
	}
	positional := []any{defined(values)}
	list, _ := values.(*List)
	if list != nil && list.kind == tupleKind {
		positional = list.items
	}
	out := buffer{run: r}
	for rest := str(format); ; {
		before, after, found := strings.Cut(rest, "%")
		if out.add(before); !found {
			break
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			out.add("%")
			continue
		}
		field := percentField.FindStringSubmatch(rest)
		if r.spend(10); field == nil {
			failFormat()
		}
		var value any
		if rest = rest[len(field[0]):]; field[1] != "" {
			value, found = r.get(mapping(values), field[1])
			positional = nil
		} else if found = len(positional) > 0; found {
			value, positional = positional[0], positional[1:]
		}
		if !found {
			fail("a format has a field for which there is no value")
		}
		out.add(r.percentValue(field, value))
	}
	if len(positional) > 0 && !is[*Map](values) {
		fail("a format has fewer fields than values")
	}
	return out.String()
}

func (r *run) percentValue(field []string, value any) string {
	flags, l := field[2], layout{width: size(field[3], 0), precision: size(field[4], -1), verb: field[5]}
	if strings.Contains(flags, "-") {
		l.align = "<"
	}
	switch l.verb {
	case "s":
		return r.layText(l, r.text(value))
	case "r":
		return r.layText(l, r.repr(value))
	case "d", "i":
		if l.verb = "d"; is[float64](value) {
			value = truncate(fraction(value))
		}
	}
	if strings.Contains(flags, "0") && l.align == "" {
		l.fill, l.align = "0", "="
	}
	for _, sign := range []string{" ", "+"} {
		if strings.Contains(flags, sign) {
			l.sign = sign
		}
	}
	return r.layNumber(l, value)
}

func filterFormat(c *call, in any) any {
	if !is[markup](in) {
		in = c.text(in)
	}
	if c.names == nil {
		return c.percent(in, c.newList(tupleKind, c.args))
	} else if len(c.args) > 0 {
		fail("format takes values with names or without, not both")
	}
	return c.percent(in, c.update(c.newMap()))
}

var braceField = regexp.MustCompile(
	`^\{(\d*|[A-Za-z_]\w*)(?::(?:([^{}])?([<>^]))?([-+ ])?(0)?(\d*)(?:\.(\d+))?([sdxXobfe])?)?\}`)

// methodFormat is Python's str.format.
func methodFormat(c *call, rest string) any {
	out := buffer{run: c.run}
	automatic, numbered := 0, false
	for at := strings.IndexAny(rest, "{}"); at >= 0; at = strings.IndexAny(rest, "{}") {
		out.add(rest[:at])
		if rest = rest[at:]; len(rest) > 1 && rest[1] == rest[0] {
			out.add(rest[:1])
			rest = rest[2:]
			continue
		}
		field := braceField.FindStringSubmatch(rest)
		if c.spend(10 + len(c.names)); field == nil {
			failFormat()
		}
		rest = rest[len(field[0]):]
		from, index := c.named, slices.Index(c.names, field[1])
		if field[1] == "" {
			from, index = c.args, automatic
			automatic++
		} else if field[1][0] <= '9' {
			from, index, numbered = c.args, size(field[1], 0), true
		}
		if index < 0 || index >= len(from) || numbered && automatic > 0 {
			fail("a format has a field for which there is no value, or mixes {} with {0}")
		}
		out.add(c.braceValue(field, from[index]))
	}
	out.add(rest)
	return out.String()
}

func (r *run) braceValue(field []string, value any) string {
	if strings.Join(field[2:], "") == "" {
		return r.text(value)
	}
	l := layout{field[2], field[3], field[4], field[8], size(field[6], 0), size(field[7], -1)}
	if l.fill = cmp.Or(l.fill, field[5]); isNumber(value) {
		if field[5] != "" {
			l.align = cmp.Or(l.align, "=")
		}
		return r.layNumber(l, number(value))
	}
	if l.align = cmp.Or(l.align, "<"); l.sign != "" || l.verb != "" && l.verb != "s" {
		failKind("a number", value)
	}
	return r.layText(l, str(value))
}
