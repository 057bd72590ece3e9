package jinja

type forLoop struct {
	target          target
	over, condition expression
	body, otherwise []statement
}

func (l forLoop) execute(r *run) flow {
	outer, state := r.frame, &loopState{index: -1}
	secret := r.trace(func() { state.rest = r.iterate(r.eval(l.over)) })
	enter := func(item any) *frame {
		r.spend(2)
		inner := &frame{parent: outer, variables: make([]binding, 0, 2)}
		l.target.assign(r, inner, item, secret)
		return inner
	}
	all := state.rest
	state.rest = r.generate(func() (item any, ok bool) {
		for {
			secret = r.trace(func() { item, ok = all.next() }) || secret
			wanted := !ok || l.condition == nil
			if !wanted {
				r.within(enter(item), func() { wanted = truth(r.glance(l.condition)) })
			}
			if wanted {
				return item, ok
			}
		}
	})
	// As in Jinja2, else runs unless some round has reached the end of the body.
	completed := false
	for state.has(state.index + 1) {
		state.index++
		inner := enter(state.items[state.index])
		inner.variables = append(inner.variables, binding{"loop", state, secret})
		next := r.block(inner, l.body)
		if completed = completed || next == carryOn; next == leaveLoop {
			break
		}
	}
	if completed {
		return carryOn
	}
	return r.block(&frame{parent: outer}, l.otherwise)
}

// loopState is the variable loop. It looks ahead only when asked, as a loop's condition may depend on its body.
type loopState struct {
	items []any
	rest  *generator
	index int
}

func (s *loopState) has(index int) bool {
	for index >= len(s.items) {
		item, ok := s.rest.next()
		if !ok {
			return false
		}
		s.items = append(s.items, item)
	}
	return index >= 0
}

func (s *loopState) length() int {
	s.has(MaxSteps)
	return len(s.items)
}

func (s *loopState) attribute(name any) (value any, found bool) {
	switch name {
	case "index":
		return s.index + 1, true
	case "index0":
		return s.index, true
	case "revindex":
		return s.length() - s.index, true
	case "revindex0":
		return s.length() - s.index - 1, true
	case "length":
		return s.length(), true
	case "first":
		return s.index == 0, true
	case "last":
		return !s.has(s.index + 1), true
	case "previtem":
		return s.neighbour(-1)
	case "nextitem":
		return s.neighbour(1)
	}
	fail("loop has index, index0, revindex, revindex0, length, first, last, previtem, nextitem and cycle()")
	return nil, false
}

func (s *loopState) neighbour(offset int) (value any, found bool) {
	if !s.has(s.index + offset) {
		return nil, false
	}
	return s.items[s.index+offset], true
}
