package jinja

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind int

const (
	tokenEnd tokenKind = iota
	tokenData
	tokenName
	tokenSign // an operator, a bracket, or one of {{ }} {% %}
	tokenString
	tokenNumber
)

type token struct {
	kind tokenKind
	// text is as typed, but for data, where it is what gets printed. value is a literal's.
	text  string
	value any
	at    int
}

const digits = `\d+(?:_\d+)*`

var (
	tagStart      = regexp.MustCompile(`\{[{%#][-+]?`)
	rawStart      = regexp.MustCompile(`^\s*raw\s*(-?)%\}`)
	rawEnd        = regexp.MustCompile(`\{%([-+]?)\s*endraw\s*([-+]?)%\}`)
	floatSyntax   = regexp.MustCompile(`^` + digits + `(?:(?:\.` + digits + `)?[eE][-+]?` + digits + `|\.` + digits + `)`)
	integerSyntax = regexp.MustCompile(`^(?i:0b(?:_?[01])+|0o(?:_?[0-7])+|0x(?:_?[\da-f])+|[1-9](?:_?\d)*|0(?:_?0)*)`)
	nameSyntax    = regexp.MustCompile(`^[\pL_][\pL\d_]*`)
	signSyntax    = regexp.MustCompile(`^(?://|\*\*|[=!<>]=|[-+*/%~\[\](){}<>=.:|,])`)
	octalEscape   = regexp.MustCompile(`^[0-7]{1,3}`)
)

type lexer struct {
	source string
	at     int
	tokens []token
}

func lex(source string) []token {
	l := &lexer{source: source}
	for {
		place := tagStart.FindStringIndex(l.rest())
		if place == nil {
			l.data(l.rest(), false)
			return append(l.tokens, token{at: len(source)})
		}
		start := l.rest()[place[0]:place[1]]
		l.data(l.rest()[:place[0]], strings.HasSuffix(start, "-"))
		l.at += place[1]
		switch start[1] {
		case '#':
			l.comment()
		case '{':
			l.tag("{{", "}}")
		default:
			if !l.raw() {
				l.tag("{%", "%}")
			}
		}
	}
}

func (l *lexer) rest() string { return l.source[l.at:] }

// skip moves on, and with blanks also over the white space that follows.
func (l *lexer) skip(count int, blanks bool) {
	if l.at += count; blanks {
		l.at = len(l.source) - len(strings.TrimLeftFunc(l.rest(), isSpace))
	}
}

func (l *lexer) emit(kind tokenKind, text string, value any) {
	if len(l.tokens) >= MaxSyntax {
		fail("it is longer than the limit of %d names and signs", MaxSyntax)
	}
	l.tokens = append(l.tokens, token{kind, text, value, l.at})
}

func (l *lexer) data(text string, trim bool) {
	if trim {
		text = strings.TrimRightFunc(text, isSpace)
	}
	if text != "" {
		l.emit(tokenData, text, nil)
	}
}

func (l *lexer) comment() {
	inside, _, closed := strings.Cut(l.rest(), "#}")
	if !closed {
		fail("{# starts a comment that has no end; put a literal {# between {%% raw %%} and {%% endraw %%}")
	}
	l.skip(len(inside)+2, strings.HasSuffix(inside, "-"))
}

func (l *lexer) raw() bool {
	start := rawStart.FindStringSubmatch(l.rest())
	if start == nil {
		return false
	}
	l.skip(len(start[0]), start[1] == "-")
	end := rawEnd.FindStringSubmatchIndex(l.rest())
	if end == nil {
		fail("raw has no endraw")
	}
	l.data(l.rest()[:end[0]], l.rest()[end[2]:end[3]] == "-")
	l.skip(end[1], l.rest()[end[4]:end[5]] == "-")
	return true
}

func (l *lexer) tag(start, end string) {
	l.emit(tokenSign, start, nil)
	for depth := 0; ; {
		l.skip(0, true)
		for _, mark := range []string{"", "-", "+"} {
			if depth == 0 && strings.HasPrefix(l.rest(), mark+end) && mark+end != "+}}" {
				l.emit(tokenSign, end, nil)
				l.skip(len(mark+end), mark == "-")
				return
			}
		}
		if l.rest() == "" {
			fail("%s has no %s", start, end)
		}
		kind, text, value := l.word()
		if kind == tokenSign && strings.ContainsAny(text, "([{") {
			depth++
		} else if kind == tokenSign && strings.ContainsAny(text, ")]}") {
			depth--
		}
		l.emit(kind, text, value)
		l.at += len(text)
	}
}

func (l *lexer) word() (kind tokenKind, text string, value any) {
	rest := l.rest()
	if text = floatSyntax.FindString(rest); text != "" && l.source[l.at-1] != '.' { // a.0.1 is two indexes
		number, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
		return tokenNumber, text, finite(number)
	}
	if text = integerSyntax.FindString(rest); text != "" {
		number, err := strconv.ParseInt(text, 0, 0)
		if err != nil {
			failTooLarge()
		}
		return tokenNumber, text, int(number)
	}
	if text = nameSyntax.FindString(rest); text != "" {
		return tokenName, text, nil
	}
	if text = signSyntax.FindString(rest); text != "" {
		return tokenSign, text, nil
	}
	if rest[0] != '"' && rest[0] != '\'' {
		character, _ := utf8.DecodeRuneInString(rest)
		fail("unexpected %q%s", character, goTemplateAdvice(rest[:1]))
	}
	text, value = stringLiteral(rest)
	return tokenString, text, value
}

func goTemplateAdvice(found string) string {
	if found != "." && found != "$" {
		return ""
	}
	return "; put a Go template between {% raw %} and {% endraw %}, or in a chart's values_file"
}

// stringLiteral reads a quoted text with Python's escapes from the start of source.
func stringLiteral(source string) (typed, value string) {
	var out strings.Builder
	for rest := source[1:]; rest != ""; {
		switch {
		case rest[0] == source[0]:
			return source[:len(source)-len(rest)+1], out.String()
		case rest[0] != '\\' || len(rest) == 1:
			out.WriteByte(rest[0])
			rest = rest[1:]
		default:
			var text string
			text, rest = unescape(rest)
			out.WriteString(text)
		}
	}
	fail("a quote is not closed")
	return "", ""
}

func unescape(from string) (text, rest string) {
	if octal := octalEscape.FindString(from[1:]); octal != "" {
		code, _ := strconv.ParseInt(octal, 8, 32)
		return string(rune(code)), from[1+len(octal):]
	}
	switch letter := from[1]; {
	case letter == '\n':
		return "", from[2:]
	case letter == '"' || letter == '\'':
		return from[1:2], from[2:]
	case letter < utf8.RuneSelf && !strings.ContainsAny(from[1:2], `\abfnrtvxuUN`):
		return from[:2], from[2:]
	}
	character, _, rest, err := strconv.UnquoteChar(from, 0)
	if err != nil {
		fail(`a backslash starts no known escape; write \\ for the backslash itself`)
	}
	return string(character), rest
}
