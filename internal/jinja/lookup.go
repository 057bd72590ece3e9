package jinja

import (
	"slices"
	"strings"
)

// lookup is a.key or a[key].
type lookup struct {
	in, key   expression
	dotted    bool
	source    string
	reference []any
}

func (l lookup) constantKey() any {
	key, _ := l.key.(literal)
	switch key.value.(type) {
	case string, int:
		return key.value
	}
	return nil
}

func (l lookup) eval(r *run) any {
	in, key := r.eval(l.in), r.eval(l.key)
	// So that a.b.c | default() allows for a missing b.
	if unset, ok := in.(*undefined); ok && unset != omitted {
		return unset
	}
	if l.dotted {
		checkNotAttribute(in, key)
	}
	if value, found := r.item(in, key); found {
		return value
	}
	r.spend(2)
	return &undefined{what: l.source, reference: l.reference}
}

// Python's own attributes, which Jinja2 finds before a key of that name, or in the place of a missing one.
var (
	mapAttributes   = strings.Fields("clear copy fromkeys get items keys pop popitem setdefault update values")
	otherAttributes = strings.Fields(`append as_integer_ratio bit_count bit_length capitalize casefold center clear
		close conjugate copy count denominator encode endswith escape expandtabs extend find format format_map from_bytes
		fromhex hex imag index insert is_integer isalnum isalpha isascii isdecimal isdigit isdisjoint isidentifier islower
		isnumeric isprintable isspace istitle isupper join ljust lower lstrip maketrans mapping numerator partition pop real
		remove removeprefix removesuffix replace reverse rfind rindex rjust rpartition rsplit rstrip send sort split
		splitlines start startswith step stop strip striptags swapcase throw title to_bytes translate unescape upper zfill`)
)

func checkNotAttribute(in, key any) {
	name, _ := asText(key)
	attributes := otherAttributes
	switch in.(type) {
	case *Map, Scope:
		attributes = mapAttributes
	case nil, namespace, *loopState:
		attributes = nil
	}
	if slices.Contains(attributes, name) {
		fail(`.%s is a method in Jinja2; write ["%[1]s"] for a key of that name, and get("%[1]s") if it may be unset`, name)
	} else if strings.HasPrefix(name, "__") {
		fail("Python's own attributes are not supported")
	}
}

func (r *run) item(in, key any) (value any, found bool) {
	defined(key)
	switch in := defined(in).(type) {
	case Scope:
		value, found = r.fromScope(in, key)
	case *Map:
		value, found = r.get(in, key)
	case namespace:
		return r.get(in.attributes, key)
	case *loopState:
		return in.attribute(plain(key))
	case *List:
		if field := slices.Index([]any{"grouper", "list"}, plain(key)); field >= 0 && in.group {
			return in.items[field], true
		}
		if index, ok := position(key, len(in.items)); ok && in.kind != viewKind {
			return in.items[index], true
		}
	case string, markup:
		text, _ := asText(in)
		characters := []rune(text)
		if index, ok := position(key, len(characters)); ok {
			return like(in, string(characters[index])), true
		}
	}
	if !found {
		checkNotAttribute(in, key)
	}
	return value, found
}

// position returns the index that a key stands for, counting a negative one from the end.
func position(key any, length int) (int, bool) {
	index, ok := asInt(key)
	if index < 0 {
		index += length
	}
	return index, ok && index >= 0 && index < length
}

// slicing is a[start:stop:step].
type slicing struct {
	of     expression
	bounds [3]expression
}

func (s slicing) eval(r *run) any {
	of, bounds := defined(r.eval(s.of)), r.evalAll(s.bounds[:])
	if text, ok := asText(of); ok {
		return like(of, string(pick([]rune(text), bounds)))
	}
	list, ok := of.(*List)
	if !ok || list.kind == viewKind {
		failKind("a list or text to slice", of)
	}
	return r.newList(list.kind, pick(list.items, bounds))
}

func pick[T any](items []T, bounds []any) (picked []T) {
	step, length := 1, len(items)
	if bounds[2] != nil {
		step = max(-length-1, min(integer(bounds[2]), length+1))
	}
	if step == 0 {
		fail("a slice's step cannot be 0")
	}
	low, high, ends := 0, length, [2]int{0, length}
	if step < 0 {
		low, high, ends = -1, length-1, [2]int{length - 1, -1}
	}
	for i := range ends {
		if bounds[i] != nil {
			if ends[i] = integer(bounds[i]); ends[i] < 0 {
				ends[i] += length
			}
			ends[i] = max(low, min(ends[i], high))
		}
	}
	for i := ends[0]; step > 0 && i < ends[1] || step < 0 && i > ends[1]; i += step {
		picked = append(picked, items[i])
	}
	return picked
}
