package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// isSpace is Python's.
func isSpace(c rune) bool { return unicode.IsSpace(c) || c >= 0x1c && c <= 0x1f }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c >= utf8.RuneSelf })
}

// simple returns a text if Go and Python agree on the class and the case of each of its characters.
func simple(text string) string {
	for _, c := range text {
		latin, cyrillic := c >= 'À' && c < 'İ' && c != 'ß', c >= 'Ѐ' && c <= 'џ'
		if c >= utf8.RuneSelf && !latin && !cyrillic && !unicode.IsPunct(c) {
			fail("this works only on text in the common Latin and Cyrillic letters")
		}
	}
	return text
}

func (r *run) upper(text string) string { return r.recase(text, strings.ToUpper, cases.Upper) }

func (r *run) lower(text string) string { return r.recase(text, strings.ToLower, cases.Lower) }

type newCaser = func(language.Tag, ...cases.Option) cases.Caser

func (r *run) recase(text string, ascii func(string) string, full newCaser) string {
	if r.weigh(text); isASCII(text) {
		return ascii(text)
	}
	r.spend(10 + len(text))
	return full(language.Und).String(text)
}

// capitals puts in upper case each character that follows one for which starts holds, and the others in lower case.
func capitals(text string, starts func(previous rune) bool) string {
	first := true
	return strings.Map(func(c rune) rune {
		change := unicode.ToLower
		if first {
			change = unicode.ToUpper
		}
		first = starts(c)
		return change(c)
	}, simple(text))
}

func (r *run) replace(text, old, by string, count int) string {
	found := strings.Count(text, old)
	if count >= 0 {
		found = min(found, count)
	}
	r.spend(found)
	r.reserve(found, len(by))
	return strings.Replace(text, old, by, count)
}

func (r *run) joinTexts(items []any, separator string, text func(any) string) string {
	out := buffer{run: r}
	out.each("", separator, "", items, func(item any) { out.add(text(item)) })
	return out.String()
}

func (r *run) textList(kind listKind, texts ...string) *List {
	list := r.newList(kind, make([]any, len(texts)))
	for i, text := range texts {
		list.items[i] = text
	}
	return list
}

func (r *run) lines(text string, keepEnds bool) (lines []string) {
	for text != "" {
		r.spend(2)
		end := strings.IndexAny(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			r.spend(len(text) / 2)
			return append(lines, text)
		}
		_, width := utf8.DecodeRuneInString(text[end:])
		if r.spend(end / 2); strings.HasPrefix(text[end:], "\r\n") {
			width = 2
		}
		line := text[:end]
		if keepEnds {
			line = text[:end+width]
		}
		lines, text = append(lines, line), text[end+width:]
	}
	return lines
}

// split is Python's split, and with fromEnd its rsplit.
func split(fromEnd bool) func(*call, string) any {
	return func(c *call, text string) any {
		args := c.bind("sep maxsplit", nil, -1)
		separator, limit := args[0], integer(args[1])
		turn := func(text string) string { return text }
		if fromEnd {
			turn = reversed
		}
		var parts []string
		switch {
		case separator == nil:
			parts = c.words(turn(text), limit)
		case str(separator) == "":
			fail("%s takes no empty separator", c.name)
		default:
			c.spend(2 * strings.Count(text, str(separator)))
			if limit = min(limit, len(text)); limit >= 0 {
				limit++
			}
			parts = strings.SplitN(turn(text), turn(str(separator)), limit)
		}
		for i, part := range parts {
			parts[i] = turn(part)
		}
		if fromEnd {
			slices.Reverse(parts)
		}
		return c.textList(plainKind, parts...)
	}
}

func (r *run) words(text string, limit int) (words []string) {
	for text = strings.TrimLeftFunc(text, isSpace); text != ""; text = strings.TrimLeftFunc(text, isSpace) {
		end := strings.IndexFunc(text, isSpace)
		if r.spend(2); end < 0 || len(words) == limit {
			return append(words, text)
		}
		words, text = append(words, text[:end]), text[end:]
	}
	return words
}

func reversed(text string) string {
	characters := []rune(text)
	slices.Reverse(characters)
	return string(characters)
}

func (r *run) strip(text string, characters any, trim func(string, func(rune) bool) string) string {
	if characters == nil {
		return trim(text, isSpace)
	}
	set := str(characters)
	return trim(text, func(c rune) bool {
		r.weigh(set)
		return strings.ContainsRune(set, c)
	})
}

func (r *run) center(text string, width int, fill string) string {
	missing := max(0, max(width, 0)-length(text))
	left := missing/2 + missing&width&1
	return r.concat(r.repeat(fill, left), text, r.repeat(fill, missing-left))
}
