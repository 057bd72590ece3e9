package jinja

type expression interface{ eval(*run) any }

// eval returns an expression's value. Whoever gets a text may read all of it, so its length is counted here.
func (r *run) eval(e expression) any {
	r.spend(1)
	value := e.eval(r)
	r.weigh(value)
	return value
}

func (r *run) weigh(value any) {
	if text, ok := asText(value); ok {
		r.spend(len(text) / bytesPerStep)
	}
}

// glance is eval for a test of whether something is set. That does not make the result a secret.
func (r *run) glance(e expression) any {
	if step, ok := e.(lookup); ok && step.reference != nil {
		r.glancing = true
		defer func() { r.glancing = false }()
	}
	return r.eval(e)
}

type literal struct{ value any }

func (l literal) eval(*run) any { return l.value }

type listLiteral struct {
	kind  listKind
	items []expression
}

func (l listLiteral) eval(r *run) any { return r.newList(l.kind, r.evalAll(l.items)) }

func (r *run) evalAll(expressions []expression) []any {
	values := make([]any, len(expressions))
	for i, e := range expressions {
		values[i] = r.eval(e)
	}
	return values
}

type mapLiteral [][2]expression

func (l mapLiteral) eval(r *run) any {
	m := r.newMap()
	for _, pair := range l {
		r.put(m, r.eval(pair[0]), r.eval(pair[1]))
	}
	return m
}

type variable struct{ name string }

func (v variable) eval(r *run) any {
	for f := r.frame; f != nil; f = f.parent {
		if b := r.find(f, v.name); b != nil {
			r.secret = r.secret || b.secret
			return b.value
		}
		r.spend(1)
	}
	if value, found := r.fromScope(r.scope, v.name); found {
		return value
	}
	if global := functions[v.name]; global != nil {
		return global
	}
	return &undefined{what: v.name, reference: []any{v.name}}
}

// fromScope adopts a Go slice or map once for each rendering.
func (r *run) fromScope(scope Scope, key any) (value any, found bool) {
	if value, found = scope[key]; found {
		value = adopt(value)
		scope[key] = value
	}
	return r.open(value), found
}

type conditional struct{ condition, then, otherwise expression }

func (c conditional) eval(r *run) any {
	if truth(r.glance(c.condition)) {
		return r.eval(c.then)
	}
	return r.eval(c.otherwise)
}

type unary struct {
	operator string
	operand  expression
}

func (u unary) eval(r *run) any {
	switch u.operator {
	case "not":
		return !truth(r.glance(u.operand))
	case "-":
		return arithmetic("*", -1, number(r.eval(u.operand)))
	}
	return number(r.eval(u.operand))
}

type binary struct {
	operator    string
	left, right expression
}

func (b binary) eval(r *run) any {
	left := r.eval(b.left)
	if b.operator != "and" && b.operator != "or" {
		return r.operate(b.operator, left, r.eval(b.right))
	}
	if truth(left) == (b.operator == "or") {
		return left
	}
	return r.eval(b.right)
}

// comparison is a chain such as 1 < x < 5, which holds if each link does.
type comparison struct {
	operands  []expression
	operators []string
}

func (c comparison) eval(r *run) any {
	left := r.eval(c.operands[0])
	for i, operator := range c.operators {
		right := r.eval(c.operands[i+1])
		if !r.holds(operator, left, right) {
			return false
		}
		left = right
	}
	return true
}

// arguments holds the positional values, and after them one for each name.
type arguments struct {
	values []expression
	names  []string
}

func (a arguments) call(r *run, name string) *call {
	r.spend(2)
	values := r.evalAll(a.values)
	positional := len(values) - len(a.names)
	return &call{run: r, name: name, args: values[:positional], names: a.names, named: values[positional:]}
}

type filterCall struct {
	name, source string
	input        expression
	arguments    arguments
}

func (f filterCall) eval(r *run) any {
	input, c := r.eval(f.input), f.arguments.call(r, f.name)
	c.source = f.source
	return c.filter(input)
}

type testCall struct {
	name      string
	input     expression
	arguments arguments
}

func (t testCall) eval(r *run) any {
	eval := r.eval
	if t.name == "defined" || t.name == "undefined" {
		eval = r.glance
	}
	input := eval(t.input)
	return t.arguments.call(r, t.name).test(input)
}

type methodCall struct {
	of        expression
	name      string
	arguments arguments
}

func (m methodCall) eval(r *run) any {
	of := defined(r.eval(m.of))
	return m.arguments.call(r, m.name).method(of)
}

type functionCall struct {
	callee    expression
	arguments arguments
}

func (f functionCall) eval(r *run) any {
	name, _ := f.callee.(variable)
	callee, ok := r.eval(f.callee).(function)
	if !ok {
		fail("%v", unsupported("function", name.name, functions))
	}
	return callee(f.arguments.call(r, name.name))
}
