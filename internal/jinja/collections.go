package jinja

import (
	"math"
	"unicode/utf8"
)

type listKind int

const (
	plainKind listKind = iota
	tupleKind
	rangeKind
	viewKind // a map's keys, values or items
)

// List is a list, or another of Python's sequences.
type List struct {
	items []any
	kind  listKind
	// frozen says that it is the inventory's, and group that it is a pair from groupby.
	frozen, group bool
	// A view is of a map as it was after so many changes.
	of      *Map
	changes int
}

func (r *run) newList(kind listKind, items []any) *List {
	r.spend(4 + len(items))
	return &List{kind: kind, items: items}
}

func (r *run) pair(a, b any) *List { return r.newList(tupleKind, []any{a, b}) }

func (l *List) current() []any {
	if l.of != nil && l.of.changes != l.changes {
		fail("a map has changed while its keys or items are in use; copy them with | list")
	}
	return l.items
}

// Map is a map that keeps its keys in order.
type Map struct {
	keys    []any
	values  map[any]any
	frozen  bool
	changes int
}

// Set stores a value, which is a scalar or of one of this package's types.
func (m *Map) Set(key string, value any) { m.store(key, key, value) }

func (m *Map) store(key, hash, value any) {
	if m.values == nil {
		m.values = map[any]any{}
	}
	if _, present := m.values[hash]; !present {
		m.keys = append(m.keys, key)
	}
	m.values[hash] = value
	m.changes++
}

func (r *run) newMap() *Map {
	r.spend(16)
	return &Map{}
}

func (r *run) put(m *Map, key, value any) {
	r.spend(6)
	m.store(key, r.hash(key), value)
}

func (r *run) get(m *Map, key any) (value any, found bool) {
	value, found = m.values[r.hash(key)]
	return r.open(value), found
}

func (r *run) at(m *Map, key any) any {
	value, _ := r.get(m, key)
	return value
}

// hash returns what a key is stored under. As in Python, 1, 1.0 and true are one key.
func (r *run) hash(key any) any {
	switch value := key.(type) {
	case nil, int:
		return key
	case string, markup:
		r.weigh(key)
		return plain(key)
	case bool:
		return integer(key)
	case float64:
		if value == math.Trunc(value) {
			return truncate(value)
		}
		return key
	case *List:
		if value.kind == tupleKind {
			type link struct{ first, rest any }
			hash := link{}
			for _, item := range value.items {
				r.descend()
				hash = link{r.hash(item), hash}
				r.depth--
			}
			return hash
		}
	}
	failKind("text or a number as a key", key)
	return nil
}

// view returns a map's keys, each changed by a function.
func (r *run) view(m *Map, each func(key any) any) *List {
	view := r.newList(viewKind, make([]any, len(m.keys)))
	view.of, view.changes = m, m.changes
	for i, key := range m.keys {
		view.items[i] = each(key)
	}
	return view
}

func (r *run) keys(m *Map) *List { return r.view(m, func(key any) any { return key }) }

func (r *run) pairs(m *Map) *List {
	return r.view(m, func(key any) any { return r.pair(key, r.at(m, key)) })
}

func mapping(value any) *Map {
	m, ok := value.(*Map)
	if !ok {
		failKind("a map", value)
	}
	return m
}

// generator is what filters such as map and select give: items that are made on demand, and can be read once.
type generator struct{ next func() (item any, ok bool) }

func (r *run) generate(next func() (any, bool)) *generator {
	r.spend(8)
	done := false
	return &generator{func() (item any, ok bool) {
		if !done {
			r.descend()
			item, ok = next()
			r.weigh(item)
			r.depth, done = r.depth-1, !ok
		}
		return item, ok
	}}
}

func (r *run) iterate(value any) *generator {
	at := 0
	switch value := value.(type) {
	case *generator:
		return value
	case *Map:
		return r.iterate(r.keys(value))
	case *List:
		return r.generate(func() (any, bool) {
			if at++; at > len(value.current()) {
				return nil, false
			}
			return value.items[at-1], true
		})
	case string, markup:
		text := str(value)
		return r.generate(func() (any, bool) {
			_, size := utf8.DecodeRuneInString(text[at:])
			at += size
			return text[at-size : at], size > 0
		})
	}
	failKind("a list, a map or text", value)
	return nil
}

// items returns all of a value's items in a new slice.
func (r *run) items(value any) (items []any) {
	for all := r.iterate(value); ; {
		item, ok := all.next()
		if !ok {
			return items
		}
		items = append(items, item)
	}
}
