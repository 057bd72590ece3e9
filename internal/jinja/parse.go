package jinja

import (
	"slices"
	"strings"
)

type parser struct {
	source string
	tokens []token
	at     int
	// depth counts what is nested, and loops the loops that break could leave.
	depth, loops int
	references   []*[]any
	unsupported  error
}

func newParser(source string) *parser {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	return &parser{source: source, tokens: lex(source)}
}

func (p *parser) peek(ahead int) token { return p.tokens[min(p.at+ahead, len(p.tokens)-1)] }

func (t token) is(words ...string) bool {
	return (t.kind == tokenName || t.kind == tokenSign) && slices.Contains(words, t.text)
}

func (p *parser) sees(words ...string) bool { return p.peek(0).is(words...) }

func (p *parser) next() token {
	p.at++
	return p.peek(-1)
}

func (p *parser) accept(word string) bool {
	found := p.sees(word)
	if found {
		p.at++
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.unexpected(word)
	}
}

func (p *parser) name() string {
	if p.peek(0).kind != tokenName {
		p.unexpected("a name")
	}
	return p.next().text
}

func (p *parser) unexpected(wanted string) {
	switch found := p.peek(0); found.kind {
	case tokenEnd:
		fail("expected %s, found the end", wanted)
	case tokenString, tokenNumber: // it may be a password
		fail("expected %s, found a text or a number%s", wanted, p.line())
	default:
		fail("expected %s, found %.40q%s%s", wanted, found.text, p.line(), goTemplateAdvice(found.text))
	}
}

// line names the present line, if the template has several.
func (p *parser) line() string {
	if !strings.Contains(strings.TrimSpace(p.source), "\n") {
		return ""
	}
	return " in its line " + numberText(1+strings.Count(p.source[:p.peek(0).at], "\n"))
}

// since returns the source from a token up to the present one, for messages.
func (p *parser) since(first int) string {
	text := strings.TrimSpace(p.source[p.tokens[first].at:p.peek(0).at])
	if len(text) > 80 {
		return "..." + strings.ToValidUTF8(text[len(text)-77:], "")
	}
	return text
}

func (p *parser) nest() (leave func()) {
	if p.depth++; p.depth > maxDepth {
		fail("it is nested deeper than the limit of %d", maxDepth)
	}
	return func() { p.depth-- }
}

// body reads statements up to one of the given words, which it leaves unread. With none, it reads to the end.
func (p *parser) body(ends ...string) []statement {
	defer p.nest()()
	var body []statement
	for {
		switch next := p.next(); {
		case next.kind == tokenEnd && len(ends) == 0:
			return body
		case next.kind == tokenEnd:
			p.unexpected(ends[len(ends)-1])
		case next.kind == tokenData:
			body = append(body, data(next.text))
		case next.is("{{"):
			body = append(body, output{p.tuple(p.expression)})
			p.expect("}}")
		case p.sees(ends...):
			return body
		default:
			body = append(body, p.statement())
			p.expect("%}")
		}
	}
}

// block reads the end of a statement's tag, and its body.
func (p *parser) block(ends ...string) (body []statement, end string) {
	p.accept(":")
	p.expect("%}")
	body = p.body(ends...)
	return body, p.next().text
}

func (p *parser) statement() statement {
	switch word := p.name(); {
	case word == "if":
		return p.branch()
	case word == "for":
		return p.loop()
	case word == "set":
		return p.assignment()
	case word == "with":
		return p.with()
	case word == "filter":
		return output{p.capture(true, "endfilter")}
	case word == "do":
		return discard{p.tuple(p.expression)}
	case word == "break" && p.loops > 0:
		return leaveLoop
	case word == "continue" && p.loops > 0:
		return nextRound
	default:
		fail("%.40q is out of place or not supported%s; the statements are if, for, set, with, filter, raw and do",
			word, p.line())
		return nil
	}
}

func (p *parser) branch() statement {
	defer p.nest()()
	b := branch{condition: p.tuple(p.or)}
	var end string
	switch b.then, end = p.block("elif", "else", "endif"); end {
	case "elif":
		b.otherwise = []statement{p.branch()}
	case "else":
		b.otherwise, _ = p.block("endif")
	}
	return b
}

func (p *parser) loop() statement {
	l := forLoop{target: p.target()}
	p.expect("in")
	l.over = p.tuple(p.or)
	if p.accept("if") {
		l.condition = p.expression()
	}
	if p.sees("recursive") {
		fail("recursive loops are not supported")
	}
	var end string
	p.loops++
	l.body, end = p.block("else", "endfor")
	if p.loops--; end == "else" {
		l.otherwise, _ = p.block("endfor")
	}
	return l
}

func (p *parser) target() target {
	defer p.nest()()
	one := func() target {
		if p.accept("(") {
			inner := p.target()
			p.expect(")")
			return inner
		}
		if _, constant := constants[p.peek(0).text]; constant || p.sees("loop") && p.loops > 0 {
			p.unexpected("a name of your own")
		}
		return target{name: p.name()}
	}
	parts := []target{one()}
	for p.accept(",") {
		parts = append(parts, one())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return target{parts: parts}
}

func (p *parser) assignment() statement {
	a := assignment{target: p.target()}
	if a.target.parts == nil && p.accept(".") {
		a.target.attribute = p.name()
	}
	if p.accept("=") {
		a.value = p.tuple(p.expression)
	} else {
		a.value = p.capture(p.accept("|"), "endset")
	}
	return a
}

func (p *parser) with() statement {
	var w with
	for !p.sees("%}") {
		if len(w.assignments) > 0 {
			p.expect(",")
		}
		to := p.target()
		p.expect("=")
		w.assignments = append(w.assignments, assignment{to, p.expression()})
	}
	w.body, _ = p.block("endwith")
	return w
}

// capture reads a block whose text is a value, and the filters that it goes through.
func (p *parser) capture(filtered bool, end string) expression {
	text := &captured{}
	var value expression = text
	for ; filtered; filtered = p.accept("|") {
		value = p.filter(value)
	}
	loops := p.loops
	p.loops = 0
	text.body, _ = p.block(end)
	p.loops = loops
	return value
}
