package jinja

import (
	"fmt"
	"maps"
	"slices"
)

// Scope holds the values that a template can see, each under the reference that asked for it. A value is nil, a string,
// bool, int or float64, a slice or map of values, or one of this package's types. A Go map's keys are seen sorted.
type Scope map[any]any

// Put stores a value under a reference, unless a shorter reference already gives it.
func (s Scope) Put(reference []any, value any) {
	if len(reference) == 1 {
		s[reference[0]] = value
		return
	}
	if _, present := s[reference[0]]; !present {
		s[reference[0]] = Scope{}
	}
	if inner, ok := s[reference[0]].(Scope); ok {
		inner.Put(reference[1:], value)
	}
}

// Watched is a value of a Scope or a Map whose use is reported to the engine's OnRead.
// If Value is an error, a template that uses it fails with that.
type Watched struct{ Value, Origin any }

// Function is a value of a Scope that templates can call with one text. It returns another such value.
type Function func(argument string) any

func (f Function) call(c *call) any {
	argument, isText := asText(defined(c.positional("text")[0]))
	if !isText {
		fail("%s takes text", c.name)
	}
	result := c.open(adopt(f(argument)))
	if text, isText := result.(string); isText {
		c.reserve(1, len(text))
	}
	return result
}

// NewList returns a list that templates can share, since none can change it.
func NewList(items []any) *List { return &List{items: items, frozen: true} }

// NewMap returns an empty map that keeps its keys in order, and that no template can change.
func NewMap() *Map { return &Map{frozen: true} }

// adopt turns a value of a Scope into one that the evaluator knows.
func adopt(value any) any {
	switch value := value.(type) {
	case nil, string, bool, int, float64, *List, *Map, Scope, Watched, function:
		return value
	case Function:
		return function(value.call)
	case []any:
		return adoptList(value)
	case []string:
		return adoptList(value)
	case map[string]any:
		return adoptMap(value)
	case map[string]string:
		return adoptMap(value)
	}
	return fmt.Sprint(value)
}

func adoptList[T any](values []T) *List {
	items := make([]any, len(values))
	for i, value := range values {
		items[i] = adopt(value)
	}
	return NewList(items)
}

func adoptMap[T any](values map[string]T) *Map {
	m := NewMap()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		m.Set(key, adopt(values[key]))
	}
	return m
}
