package jinja

import (
	"cmp"
	"slices"
	"strings"
)

func (r *run) operate(operator string, left, right any) any {
	if operator == "~" {
		return r.concat(r.text(left), r.text(right))
	}
	if isNumber(left) && isNumber(right) {
		if operator == "**" {
			r.spend(100)
		}
		return arithmetic(operator, number(left), number(right))
	}
	if operator == "*" && isNumber(left) {
		left, right = right, left
	}
	return r.operateOnSequence(operator, left, right)
}

func (r *run) operateOnSequence(operator string, left, right any) any {
	text, isText := asText(left)
	list, isList := left.(*List)
	isList = isList && list.kind <= tupleKind
	other, _ := right.(*List)
	switch {
	case operator == "+" && isText && is[string](plain(right)):
		checkNotEscaped(left, right)
		checkNotEscaped(right, left)
		return like(left, like(right, r.concat(text, str(right))))
	case operator == "+" && isList && other != nil && other.kind == list.kind:
		r.spend(len(list.items) + len(other.items))
		return &List{kind: list.kind, items: slices.Concat(list.items, other.items)}
	case operator == "*" && isText:
		return like(left, r.repeat(text, integer(right)))
	case operator == "*" && isList:
		count := max(0, min(integer(right), MaxSteps+1))
		r.spend(count * len(list.items))
		return &List{kind: list.kind, items: slices.Repeat(list.items, count)}
	case operator == "%" && isText:
		return r.percent(left, right)
	}
	fail("%s does not work on %s and %s; ~ joins texts, and | int reads a number",
		operator, kindName(left), kindName(right))
	return nil
}

// holds applies a comparison's operator.
func (r *run) holds(operator string, left, right any) bool {
	switch operator {
	case "==":
		return r.equal(left, right)
	case "!=":
		return !r.equal(left, right)
	case "in":
		return r.contains(right, left)
	case "not in":
		return !r.contains(right, left)
	case "<":
		return r.compare(left, right) < 0
	case "<=":
		return r.compare(left, right) <= 0
	case ">":
		return r.compare(left, right) > 0
	}
	return r.compare(left, right) >= 0
}

func (r *run) equal(a, b any) bool {
	r.descend()
	defer func() { r.depth-- }()
	for _, value := range [2]any{a, b} {
		switch value := value.(type) {
		case nil, bool, int, float64, string, markup, *Map:
		default:
			if list, ok := value.(*List); !ok || list.kind > tupleKind {
				failKind("a value to compare", value)
			}
		}
	}
	switch a := a.(type) {
	case *List:
		b, ok := b.(*List)
		return ok && a.kind == b.kind && slices.EqualFunc(a.items, b.items, r.equal)
	case *Map:
		b, ok := b.(*Map)
		return ok && len(a.keys) == len(b.keys) && !slices.ContainsFunc(a.keys, func(key any) bool {
			value, found := r.get(b, key)
			return !found || !r.equal(r.at(a, key), value)
		})
	}
	if isNumber(a) && isNumber(b) {
		return r.compare(a, b) == 0
	}
	r.weigh(a)
	return plain(a) == plain(b)
}

func (r *run) compare(a, b any) int {
	r.spend(1)
	first, _ := a.(*List)
	second, _ := b.(*List)
	switch {
	case is[int](a) && is[int](b):
		return cmp.Compare(integer(a), integer(b))
	case isNumber(a) && isNumber(b):
		return cmp.Compare(fraction(a), fraction(b))
	case is[string](plain(a)) && is[string](plain(b)):
		r.weigh(a)
		return strings.Compare(str(a), str(b))
	case first != nil && second != nil && first.kind == second.kind && first.kind <= tupleKind:
		return slices.CompareFunc(first.items, second.items, func(a, b any) int {
			if r.equal(a, b) {
				return 0
			}
			return r.compare(a, b)
		})
	}
	fail("%s cannot be compared with %s", kindName(a), kindName(b))
	return 0
}

func (r *run) contains(all, one any) bool {
	if m, ok := all.(*Map); ok {
		_, found := m.values[r.hash(one)]
		return found
	}
	if text, ok := asText(all); ok {
		r.weigh(all)
		return strings.Contains(text, str(one))
	}
	if view, ok := all.(*List); ok && view.kind == viewKind {
		r.hash(one) // Python looks among a map's keys by hash
	}
	for items := r.iterate(all); ; {
		if item, ok := items.next(); !ok || r.equal(item, one) {
			return ok
		}
	}
}
