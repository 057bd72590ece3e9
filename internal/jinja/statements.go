package jinja

type statement interface{ execute(*run) flow }

// flow says how a loop goes on after a statement. As a statement, it is break or continue.
type flow int

const (
	carryOn flow = iota
	leaveLoop
	nextRound
)

func (f flow) execute(*run) flow { return f }

func (r *run) execute(body []statement) flow {
	for _, s := range body {
		if r.spend(1); r.tracing {
			s = forgiving{s}
		}
		if next := s.execute(r); next != carryOn {
			return next
		}
	}
	return carryOn
}

// block runs statements with variables of their own.
func (r *run) block(f *frame, body []statement) (next flow) {
	r.within(f, func() { next = r.execute(body) })
	return next
}

// forgiving is a statement whose failure does not end the run.
type forgiving struct{ statement }

func (f forgiving) execute(r *run) flow {
	var err error
	defer func() {
		if err != nil {
			r.depth = 0
			r.steps += 100 // failing is slow
		}
	}()
	defer catch(&err)
	return f.statement.execute(r)
}

type data string

func (d data) execute(r *run) flow {
	r.out.add(string(d))
	return carryOn
}

type output struct{ value expression }

func (o output) execute(r *run) flow {
	var text string
	if r.trace(func() { text = r.text(r.eval(o.value)) }) && r.tracing {
		r.derived = append(r.derived, text)
	}
	r.out.add(text)
	return carryOn
}

type discard struct{ value expression }

func (d discard) execute(r *run) flow {
	r.trace(func() { r.eval(d.value) })
	return carryOn
}

type branch struct {
	condition       expression
	then, otherwise []statement
}

func (b branch) execute(r *run) flow {
	if truth(r.glance(b.condition)) {
		return r.execute(b.then)
	}
	return r.execute(b.otherwise)
}

// target is what a value is assigned to: a name, a namespace's attribute, or parts that it is unpacked into.
type target struct {
	name, attribute string
	parts           []target
}

func (t target) assign(r *run, f *frame, value any, secret bool) {
	switch {
	case t.parts != nil:
		items := r.items(value)
		if len(items) != len(t.parts) {
			fail("%d names cannot take another number of values", len(t.parts))
		}
		for i, part := range t.parts {
			part.assign(r, f, items[i], secret)
		}
	case t.attribute != "":
		space, ok := r.eval(variable{t.name}).(namespace)
		if !ok {
			fail("set can change an attribute only of a namespace(), which %s is not", t.name)
		}
		space.attributes.Set(t.attribute, value)
		r.stored = r.stored || secret
	case r.find(f, t.name) != nil:
		*r.find(f, t.name) = binding{t.name, value, secret}
	default:
		r.spend(1)
		f.variables = append(f.variables, binding{t.name, value, secret})
	}
}

type assignment struct {
	target target
	value  expression
}

func (a assignment) execute(r *run) flow {
	a.into(r, r.frame)
	return carryOn
}

func (a assignment) into(r *run, f *frame) {
	var value any
	secret := r.trace(func() { value = r.eval(a.value) })
	a.target.assign(r, f, value, secret)
}

type with struct {
	assignments []assignment
	body        []statement
}

func (w with) execute(r *run) flow {
	inner := &frame{parent: r.frame}
	for _, a := range w.assignments {
		a.into(r, inner)
	}
	return r.block(inner, w.body)
}

// captured is a block's text as a value.
type captured struct{ body []statement }

func (c *captured) eval(r *run) any {
	outer := r.out
	defer func() { r.out = outer }()
	r.out = &buffer{run: r}
	r.block(&frame{parent: r.frame}, c.body)
	return r.out.String()
}
