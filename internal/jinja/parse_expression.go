package jinja

import (
	"fmt"
	"slices"
)

var constants = map[string]any{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}

// tuple reads one item, or several with commas between them.
func (p *parser) tuple(item func() expression) expression {
	items := []expression{item()}
	if !p.sees(",") {
		return items[0]
	}
	for p.accept(",") && !p.sees("}}", "%}", ")") {
		items = append(items, item())
	}
	return listLiteral{tupleKind, items}
}

func (p *parser) expression() expression {
	defer p.nest()()
	value := p.or()
	for p.accept("if") {
		choice := conditional{then: value, condition: p.or(), otherwise: literal{omitted}}
		if p.accept("else") {
			choice.otherwise = p.expression()
		}
		value = choice
	}
	return value
}

// chain reads operands with operators of one precedence between them. All of Jinja's group to the left, even **.
func (p *parser) chain(operand func() expression, operators ...string) expression {
	left := operand()
	for p.sees(operators...) {
		operator := p.next().text
		left = binary{operator, left, operand()}
	}
	return left
}

func (p *parser) or() expression      { return p.chain(p.and, "or") }
func (p *parser) and() expression     { return p.chain(p.not, "and") }
func (p *parser) sum() expression     { return p.chain(p.concat, "+", "-") }
func (p *parser) concat() expression  { return p.chain(p.product, "~") }
func (p *parser) product() expression { return p.chain(p.power, "*", "/", "//", "%") }
func (p *parser) power() expression   { return p.chain(p.filtered, "**") }

func (p *parser) not() expression {
	if p.accept("not") {
		defer p.nest()()
		return unary{"not", p.not()}
	}
	c := comparison{operands: []expression{p.sum()}}
	for p.sees("==", "!=", "<", "<=", ">", ">=", "in") || p.sees("not") && p.peek(1).is("in") {
		operator := p.next().text
		if operator == "not" {
			operator += " " + p.next().text
		}
		c.operators, c.operands = append(c.operators, operator), append(c.operands, p.sum())
	}
	if c.operators == nil {
		return c.operands[0]
	}
	return c
}

func (p *parser) filtered() expression {
	for value := p.signed(); ; {
		switch {
		case p.accept("|"):
			value = p.filter(value)
		case p.accept("is"):
			value = p.test(value)
		default:
			return value
		}
	}
}

func (p *parser) signed() expression {
	if !p.sees("-", "+") {
		return p.postfix()
	}
	defer p.nest()()
	sign, operand := p.next().text, p.signed()
	if constant, ok := operand.(literal); ok && sign == "-" {
		if number, whole := constant.value.(int); whole { // so that nodes[-1] is a reference
			return literal{-number}
		}
	}
	return unary{sign, operand}
}

func (p *parser) filter(input expression) expression {
	first := p.at
	f := filterCall{name: p.name(), input: input}
	if filters[f.name] == nil && p.unsupported == nil {
		p.unsupported = unsupported("filter", f.name, filters)
	}
	if p.sees("(") {
		f.arguments = p.arguments()
	}
	f.source = p.since(first)
	return f
}

func (p *parser) test(input expression) expression {
	negated := p.accept("not")
	t := testCall{name: p.name(), input: input}
	if tests[t.name] == nil && p.unsupported == nil {
		p.unsupported = unsupported("test", t.name, tests)
	}
	switch kind := p.peek(0).kind; {
	case p.sees("("):
		t.arguments = p.arguments()
	case p.sees("else", "or", "and"):
	case p.sees("[", "{") || kind == tokenName || kind == tokenString || kind == tokenNumber:
		t.arguments.values = []expression{p.postfix()}
	}
	if negated {
		return unary{"not", t}
	}
	return t
}

// list reads items with commas between them, up to and including a closing bracket.
func (p *parser) list(end string, item func()) {
	for !p.accept(end) {
		if item(); !p.accept(",") {
			p.expect(end)
			return
		}
	}
}

func (p *parser) arguments() (a arguments) {
	p.expect("(")
	p.list(")", func() {
		if p.peek(1).is("=") && !slices.Contains(a.names, p.peek(0).text) {
			a.names = append(a.names, p.name())
			p.next()
		} else if a.names != nil {
			p.unexpected("another argument's name")
		}
		a.values = append(a.values, p.expression())
	})
	return a
}

// postfix reads a value with its keys, slices and calls, and notes the reference that it starts with.
func (p *parser) postfix() expression {
	first := p.at
	value := p.primary()
	var chain *[]any
	if v, ok := value.(variable); ok {
		chain = &[]any{v.name}
		p.references = append(p.references, chain)
	}
	for p.sees(".", "[", "(") {
		value = p.suffix(value)
		step, isLookup := value.(lookup)
		if key := step.constantKey(); key != nil && chain != nil {
			*chain = append(*chain, key)
			step.reference = slices.Clip(*chain)
		} else {
			chain = nil
		}
		if isLookup {
			step.source = p.since(first)
			value = step
		}
	}
	return value
}

func (p *parser) suffix(of expression) expression {
	if p.sees("(") {
		return functionCall{of, p.arguments()}
	}
	if p.accept(".") {
		if index, ok := p.peek(0).value.(int); ok {
			p.next()
			return lookup{in: of, key: literal{index}}
		}
		name := p.name()
		if p.sees("(") {
			return methodCall{of, name, p.arguments()}
		}
		return lookup{in: of, key: literal{name}, dotted: true}
	}
	p.expect("[")
	bounds, count := [3]expression{literal{}, literal{}, literal{}}, 0
	for ; count == 0 || count < len(bounds) && p.accept(":"); count++ {
		if !p.sees(":") && (count == 0 || !p.sees("]")) {
			bounds[count] = p.expression()
		}
	}
	if p.expect("]"); count == 1 {
		return lookup{in: of, key: bounds[0]}
	}
	return slicing{of, bounds}
}

func (p *parser) primary() expression {
	switch next := p.peek(0); {
	case next.kind == tokenName:
		if constant, ok := constants[p.next().text]; ok {
			return literal{constant}
		}
		return variable{next.text}
	case next.kind == tokenNumber:
		return literal{p.next().value}
	case next.kind == tokenString:
		var parts []any
		for p.peek(0).kind == tokenString {
			parts = append(parts, p.next().value)
		}
		return literal{fmt.Sprint(parts...)}
	case p.accept("("):
		if p.accept(")") {
			return listLiteral{kind: tupleKind}
		}
		inner := p.tuple(p.expression)
		p.expect(")")
		return inner
	case p.accept("["):
		var l listLiteral
		p.list("]", func() { l.items = append(l.items, p.expression()) })
		return l
	case p.accept("{"):
		var m mapLiteral
		p.list("}", func() {
			key := p.expression()
			p.expect(":")
			m = append(m, [2]expression{key, p.expression()})
		})
		return m
	}
	p.unexpected("a value")
	return nil
}
