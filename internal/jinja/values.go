package jinja

import (
	"strings"
	"unicode/utf8"
)

// A value is nil, a bool, int, float64 or string, a *List, *Map or *generator, or one of the types below.

// undefined stands for what is not there. Nearly any use of it is an error.
type undefined struct {
	what      string
	reference []any
	// falsy says that it may be tested, as the first item of an empty list may.
	falsy bool
}

// omitted is the value of `a if false`, which prints as nothing.
var omitted = &undefined{what: "the value of an if without else", falsy: true}

// markup is text that Jinja2 may hold to be safe HTML, such as tojson's. It would escape what is added to it.
type markup string

type namespace struct{ attributes *Map }

type function func(*call) any

// defined returns a value, and fails if it is not there.
func defined(value any) any {
	if unset, ok := value.(*undefined); ok {
		panic(failure{&UnsetError{unset.reference, unset.what + " is not set"}})
	}
	return value
}

func asText(value any) (string, bool) {
	text, ok := plain(value).(string)
	return text, ok
}

func plain(value any) any {
	if text, ok := value.(markup); ok {
		return string(text)
	}
	return value
}

// like returns a result as markup if what it was made from is.
func like(from, result any) any {
	if _, ok := from.(markup); !ok {
		return result
	}
	switch result := result.(type) {
	case string:
		return markup(result)
	case *List:
		for i, item := range result.items {
			result.items[i] = like(from, item)
		}
	}
	return result
}

// checkNotEscaped fails where Jinja2 would change a value into HTML for meeting markup.
func checkNotEscaped(met any, values ...any) {
	if _, ok := met.(markup); !ok {
		return
	}
	for _, value := range values {
		if text, ok := value.(string); ok && strings.ContainsAny(text, `&<>"'`) {
			failMarkup()
		}
	}
}

func failMarkup() {
	fail(`Jinja2 treats the result of tojson, escape or safe as HTML here; join it with ~, as in (a | tojson) ~ ""`)
}

func asInt(value any) (int, bool) {
	if flag, ok := value.(bool); ok {
		if flag {
			return 1, true
		}
		return 0, true
	}
	whole, ok := value.(int)
	return whole, ok
}

func isNumber(value any) bool { return is[int](value) || is[float64](value) || is[bool](value) }

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

// number returns a value as an int or a float64.
func number(value any) any {
	if whole, ok := asInt(value); ok {
		return whole
	} else if !is[float64](value) {
		failKind("a number", value)
	}
	return value
}

func integer(value any) int {
	whole, ok := asInt(value)
	if !ok {
		failKind("a whole number", value)
	}
	return whole
}

// str returns a value that must be text already.
func str(value any) string {
	text, ok := asText(value)
	if !ok {
		failKind("text", value)
	}
	return text
}

func failKind(wanted string, found any) { fail("expected %s, found %s", wanted, kindName(found)) }

func kindName(value any) string {
	switch value := defined(value).(type) {
	case nil:
		return "none"
	case bool:
		return "true or false"
	case int:
		return "a whole number"
	case float64:
		return "a fraction"
	case string, markup:
		return "text"
	case *List:
		return [...]string{"a list", "a tuple", "a range (add | list)", "a map's view (add | list)"}[value.kind]
	case *Map:
		return "a map"
	case *generator:
		return "a filter's items (add | list)"
	}
	return "a function, a loop or a namespace"
}

func truth(value any) bool {
	switch value := value.(type) {
	case nil:
		return false
	case bool:
		return value
	case int:
		return value != 0
	case float64:
		return value != 0
	case string, markup:
		return str(value) != ""
	case *List, *Map:
		return length(value) > 0
	case *undefined:
		if !value.falsy {
			defined(value)
		}
		return false
	}
	return true
}

func length(value any) int {
	switch value := value.(type) {
	case string, markup:
		return utf8.RuneCountInString(str(value))
	case *List:
		return len(value.current())
	case *Map:
		return len(value.keys)
	}
	failKind("a list, a map or text", value)
	return 0
}
