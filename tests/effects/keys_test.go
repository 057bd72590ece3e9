package effects_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"installer/internal/overlay"
	"installer/schema"
)

// In a path, these stand for a list's first item and for a key that the user names.
const anyItem, anyName = "[]", "*"

// samplePool is the pool whose keys are tried. Every node is in it.
const samplePool = "sample"

// rule is a part of the published schema.
type rule struct {
	Type                 any
	Properties           map[string]*rule
	AdditionalProperties json.RawMessage
	Items, Else          *rule
	AnyOf                []*rule
	Required             []string
	Enum, Examples       []any
	Default              any
	Pattern              string
	Minimum              int
}

// plain leaves out the templates and merge markers that editors must allow.
func (r *rule) plain() *rule {
	if len(r.AnyOf) == 0 {
		return r
	}
	first := *r.AnyOf[0].plain()
	first.Default = r.Default
	return &first
}

func (r *rule) kind() any {
	if kinds, several := r.Type.([]any); several {
		return kinds[0]
	}
	return r.Type
}

func (r *rule) required() []string { return cmp.Or(r.Else, r).Required }

// inner returns the rules below this one, by their step in a path.
func (r *rule) inner() map[string]*rule {
	rules := map[string]*rule{}
	for name, property := range r.Properties {
		if name != "<<" {
			rules[name] = property.plain()
		}
	}
	if other := new(rule); json.Unmarshal(r.AdditionalProperties, other) == nil {
		rules[anyName] = other.plain()
	}
	if r.Items != nil && r.kind() == "array" {
		rules[anyItem] = r.Items.plain()
	}
	return rules
}

// key is a value with nothing below it in the schema, and the rule at each step to it.
type key struct {
	path  []string
	rules []*rule
}

func (k key) String() string {
	return strings.ReplaceAll(strings.Join(k.path, "."), "."+anyItem, anyItem)
}

func publishedKeys(t *testing.T) (keys []key) {
	text, err := schema.JSON()
	must(t, err)
	root := new(rule)
	must(t, json.Unmarshal(text, root))
	pools := root.Properties["pools"]
	pools.Properties, pools.AdditionalProperties = map[string]*rule{samplePool: pools.inner()[anyName]}, nil
	var walk func(key, *rule)
	walk = func(k key, r *rule) {
		inner := r.inner()
		if len(inner) == 0 {
			keys = append(keys, k)
		}
		for _, step := range slices.Sorted(maps.Keys(inner)) {
			walk(key{append(slices.Clip(k.path), step), append(slices.Clip(k.rules), inner[step])}, inner[step])
		}
	}
	walk(key{}, root)
	return keys
}

// candidates returns the values to try for a key, where nil leaves it as the setting has it.
func (b *bench) candidates(k key, s setting) []any {
	r := k.rules[len(k.rules)-1]
	switch {
	case s.Values != nil:
		return s.Values
	case r.kind() == "boolean":
		return []any{false, true, nil}
	}
	return append([]any{nil}, slices.DeleteFunc(b.samples(r), func(value any) bool { return value == r.Default })...)
}

func (b *bench) samples(r *rule) (values []any) {
	switch {
	case r.Enum != nil:
		return slices.Clone(r.Enum)
	case r.Examples != nil:
		return slices.Clone(r.Examples)
	case r.kind() == "integer":
		return []any{r.Minimum + 2, r.Minimum + 40}
	case r.kind() == "array":
		return []any{[]any{b.samples(r.inner()[anyItem])[0]}}
	case r.kind() == "object" && r.required() != nil:
		return []any{b.complete(overlay.Document{}, r)}
	case r.kind() == "object":
		return []any{overlay.Document{"sample": "text"}}
	}
	for _, text := range b.Texts {
		if len(values) < 2 && b.pattern(r.Pattern).MatchString(text) {
			values = append(values, text)
		}
	}
	return values
}

// complete adds the keys that a map must have.
func (b *bench) complete(fields overlay.Document, r *rule) overlay.Document {
	for _, name := range r.required() {
		if fields[name] == nil {
			fields[name] = b.samples(r.Properties[name].plain())[0]
		}
	}
	return fields
}

// place puts a value at a key. It makes what holds the key even for a nil value, so that the key is the only difference.
func (b *bench) place(holder any, k key, name string, value any) any {
	if len(k.path) == 0 {
		return cmp.Or(value, holder)
	}
	step, rest := k.path[0], key{k.path[1:], k.rules[1:]}
	below := func(present any) any {
		placed := b.place(present, rest, name, value)
		if fields, isMap := placed.(overlay.Document); isMap {
			b.complete(fields, k.rules[0])
		}
		return placed
	}
	if step == anyItem {
		list, _ := holder.([]any)
		if len(list) > 0 {
			list[0] = below(list[0])
		} else if item := below(nil); item != nil {
			return []any{item}
		}
		return holder
	}
	if step == anyName {
		step = name
	}
	fields, isMap := holder.(overlay.Document)
	if !isMap {
		fields = overlay.Document{}
	}
	if placed := below(fields[step]); placed != nil {
		fields[step] = placed
	}
	return fields
}
