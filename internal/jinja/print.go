package jinja

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// text is Python's str.
func (r *run) text(value any) string {
	if text, ok := asText(value); ok {
		return text
	} else if unset, ok := value.(*undefined); ok && unset == omitted {
		return ""
	}
	return r.repr(value)
}

// repr is Python's, for the values whose form does not depend on Python's insides.
func (r *run) repr(value any) string {
	out := &buffer{run: r}
	out.repr(value)
	return out.String()
}

func (b *buffer) repr(value any) {
	b.run.descend()
	switch value := value.(type) {
	case nil:
		b.add("None")
	case bool:
		b.add([]string{"False", "True"}[integer(value)])
	case int, float64:
		b.add(numberText(value))
	case string:
		b.quote(value)
	case markup:
		failMarkup()
	case *Map:
		b.each("{", ", ", "}", value.keys, func(key any) {
			b.repr(key)
			b.add(": ")
			b.repr(b.run.at(value, key))
		})
	case *List:
		switch {
		case value.kind == plainKind:
			b.each("[", ", ", "]", value.items, b.repr)
		case value.kind != tupleKind:
			failKind("a value to print", value)
		case len(value.items) == 1:
			b.each("(", ", ", ",)", value.items, b.repr)
		default:
			b.each("(", ", ", ")", value.items, b.repr)
		}
	default:
		failKind("a value to print", value)
	}
	b.run.depth--
}

// each writes items between two brackets, with a separator between them.
func (b *buffer) each(start, between, end string, items []any, write func(any)) {
	b.add(start)
	for i, item := range items {
		if i > 0 {
			b.add(between)
		}
		write(item)
	}
	b.add(end)
}

// escaped adds a valid text, with the characters that need it escaped.
func (b *buffer) escaped(text string, needs func(rune) bool, escape func(rune) string) {
	done := 0
	for at, character := range text {
		if needs(character) {
			b.add(text[done:at], escape(character))
			done = at + len(string(character))
		}
	}
	b.add(text[done:])
}

func (b *buffer) quote(text string) {
	text, quote := strings.ToValidUTF8(text, "\uFFFD"), '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	b.add(string(quote))
	b.escaped(text, func(c rune) bool { return c == quote || c == '\\' || !strconv.IsPrint(c) }, func(c rune) string {
		switch at := strings.IndexRune("\n\r\t\\'\"", c); {
		case at >= 0:
			return `\` + `nrt\'"`[at:at+1]
		case c < 0x100:
			return fmt.Sprintf(`\x%02x`, c)
		case c < 0x10000:
			return fmt.Sprintf(`\u%04x`, c)
		}
		return fmt.Sprintf(`\U%08x`, c)
	})
	b.add(string(quote))
}

// jsonWriter writes as Python's json.dumps does for tojson: sorted, in ASCII, and with HTML's signs escaped.
type jsonWriter struct {
	buffer
	indent string
	// lines says that each item has a line of its own.
	lines bool
}

func filterToJSON(c *call, in any) any {
	w := &jsonWriter{buffer: buffer{run: c.run}}
	if indent := c.bind("indent", nil)[0]; indent != nil {
		w.indent, w.lines = c.repeat(" ", integer(indent)), true
	}
	w.value(in, "\n")
	return markup(w.String())
}

func (w *jsonWriter) value(value any, margin string) {
	w.run.descend()
	switch value := value.(type) {
	case nil:
		w.add("null")
	case bool:
		w.add(strconv.FormatBool(value))
	case int, float64:
		w.add(numberText(value))
	case string, markup:
		w.text(str(value))
	case *Map:
		w.items("{}", slices.SortedFunc(slices.Values(value.keys), w.run.compare), margin, func(key any, margin string) {
			if is[int](key) {
				w.text(numberText(key))
			} else {
				w.text(str(key))
			}
			w.add(": ")
			w.value(w.run.at(value, key), margin)
		})
	default:
		w.items("[]", sequence(value), margin, w.value)
	}
	w.run.depth--
}

// sequence returns the items of a list or a tuple.
func sequence(value any) []any {
	list, ok := value.(*List)
	if !ok || list.kind > tupleKind {
		failKind("a list", value)
	}
	return list.items
}

func (w *jsonWriter) items(brackets string, items []any, margin string, write func(item any, margin string)) {
	start, between, end, inner := "", ", ", "", margin
	if w.lines && len(items) > 0 {
		inner = w.run.concat(margin, w.indent)
		start, between, end = inner, ","+inner, margin
	}
	w.each(brackets[:1]+start, between, end+brackets[1:], items, func(item any) { write(item, inner) })
}

func (w *jsonWriter) text(text string) {
	needs := func(c rune) bool { return c < ' ' || c > '~' || strings.ContainsRune(`"\<>&'`, c) }
	w.add(`"`)
	w.escaped(strings.ToValidUTF8(text, "\uFFFD"), needs, func(c rune) (escape string) {
		if at := strings.IndexRune("\n\r\t\b\f\\\"", c); at >= 0 {
			return `\` + `nrtbf\"`[at:at+1]
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			escape += fmt.Sprintf(`\u%04x`, unit)
		}
		return escape
	})
	w.add(`"`)
}
