package jinja

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/diag"
)

// call is one use of a filter, test, method or function.
type call struct {
	*run
	name, source string
	args         []any
	// named holds the value for each of names.
	names []string
	named []any
}

// bind returns one value for each parameter. The defaults are those of the last ones.
func (c *call) bind(parameters string, defaults ...any) []any {
	names := strings.Fields(parameters)
	if len(c.args) > len(names) {
		fail("%s takes at most %d arguments", c.name, len(names))
	}
	values, required := make([]any, len(names)), len(names)-len(defaults)
	copy(values[required:], defaults)
	copy(values, c.args)
	for i, name := range c.names {
		at := slices.Index(names, name)
		if at < len(c.args) {
			fail("%s takes no argument named %s here", c.name, name)
		}
		values[at] = c.named[i]
	}
	for at := len(c.args); at < required; at++ {
		if !slices.Contains(c.names, names[at]) {
			fail("%s needs the argument %s", c.name, names[at])
		}
	}
	return values
}

// positional is bind for what takes no names, as most of Python's methods.
func (c *call) positional(parameters string, defaults ...any) []any {
	if c.names != nil {
		fail("%s takes its arguments without names", c.name)
	}
	return c.bind(parameters, defaults...)
}

// bare returns a filter, test or method that takes no arguments.
func bare[In, Out any](apply func(*call, In) Out) func(*call, In) Out {
	return func(c *call, in In) Out {
		c.bind("")
		return apply(c, in)
	}
}

// inner returns the call of the filter or test that the argument at an index names, with the arguments after it.
func (c *call) inner(at int) *call {
	inner := *c
	inner.name, inner.args = str(c.args[at]), c.args[at+1:]
	return &inner
}

func unsupported[T any](kind, name string, known map[string]T) error {
	suggestion := diag.Suggest(name, slices.Sorted(maps.Keys(known)))
	return fmt.Errorf("the %s %.40q is unknown or not supported%s", kind, name, suggestion)
}

// known returns what a table holds under the call's name. It does not quote a name that may be computed from a secret.
func known[T any](c *call, kind string, table map[string]T) T {
	entry, ok := table[c.name]
	if !ok && c.source != "" {
		fail("%s names a %s that is unknown or not supported", c.source, kind)
	} else if !ok {
		fail("%v", unsupported(kind, c.name, table))
	}
	c.spend(2)
	return entry
}

func (c *call) filter(input any) any { return known(c, "filter", filters)(c, input) }

func (c *call) test(input any) bool { return known(c, "test", tests)(c, input) }

func (c *call) method(of any) any {
	switch of := of.(type) {
	case string:
		return known(c, "method", textMethods)(c, of)
	case markup:
		if checkNotEscaped(of, c.args...); c.name == "format" || c.name == "join" || c.names != nil {
			failMarkup()
		}
		return like(of, c.method(string(of)))
	case *List:
		if of.kind == plainKind || of.kind == tupleKind && (c.name == "count" || c.name == "index") {
			return known(c, "method", listMethods)(c, of)
		}
	case *Map:
		return known(c, "method", mapMethods)(c, of)
	case *loopState:
		if c.name == "cycle" && len(c.args) > 0 && c.names == nil {
			return c.args[of.index%len(c.args)]
		}
	}
	fail("the method %.40q is not supported on %s", c.name, kindName(of))
	return nil
}

var functions = map[string]function{
	"range":     numbers,
	"dict":      func(c *call) any { return c.update(c.newMap()) },
	"namespace": func(c *call) any { return namespace{c.update(c.newMap())} },
	"joiner": func(c *call) any {
		separator, next := c.bind("sep", ", ")[0], any("")
		return function(func(c *call) (text any) {
			c.bind("")
			text, next = next, separator
			return text
		})
	},
}

func numbers(c *call) any {
	if len(c.args) == 1 {
		c.args = []any{0, c.args[0]}
	}
	args := c.positional("start stop step", 1)
	start, stop, step := integer(args[0]), integer(args[1]), integer(args[2])
	count := max(0, -wholeArithmetic("//", wholeArithmetic("-", start, stop), nonZero(step)))
	c.spend(count)
	items := make([]any, count)
	for i := range items {
		items[i] = start + i*step
	}
	return &List{kind: rangeKind, items: items}
}

func nonZero(divisor int) int {
	if divisor == 0 {
		fail("a step or a size cannot be 0")
	}
	return divisor
}
