package schema

import (
	"slices"
	"strings"

	"installer/internal/doc"
)

const (
	templatePattern = `\{[{%]`
	booleanPattern  = `^(true|True|TRUE|false|False|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$`
	numberPattern   = `^-?[0-9]+$`
)

// JSON returns the schema for editors as one self-contained file. An editor sees the file as it was written,
// so this form also allows templates, short forms, merge markers, empty sections and unquoted numbers in text.
func JSON() ([]byte, error) {
	root := Root().forEditors(true)
	root.Set("type", doc.New("object", ""))
	return root.JSON()
}

func (r Rule) forEditors(defaults bool) *doc.Node {
	defaults = defaults && !r.has("x-partial")
	out := &doc.Node{Kind: doc.Map}
	for keyword, value := range r.node.Fields() {
		switch {
		case strings.HasPrefix(keyword, "x-"), keyword == "default" && (value.Is(doc.Map) || !defaults):
		case keyword == "description" && defaults:
			out.Set(keyword, doc.New(r.Description(), ""))
		case keyword == "properties":
			properties := &doc.Node{Kind: doc.Map}
			for key, property := range value.Fields() {
				properties.Set(key, Rule{property}.forEditors(defaults))
			}
			out.Set(keyword, properties)
		case keyword == "items":
			out.Set(keyword, withMarker(Rule{value}.forEditors(defaults)))
		case keyword == "additionalProperties" && value.Is(doc.Map):
			entry := Rule{value}.forEditors(defaults)
			entry.Delete("required") // the entry may only adjust a default one
			out.Set(keyword, entry)
		default:
			out.Set(keyword, doc.New(value, ""))
		}
	}
	if r.has("x-keys") {
		for _, key := range r.Keys() {
			out.Fill("properties", map[string]any{key: out.Get("additionalProperties")}, "")
		}
	}
	r.loosen(out)
	r.allowUnset(out)
	return out
}

// loosen widens a rule to the ways in which its value can be typed.
func (r Rule) loosen(out *doc.Node) {
	set := func(keyword string, value any) { out.Set(keyword, doc.New(value, "")) }
	textLike := func(pattern string) {
		set("type", []string{r.text("type"), "string"})
		set("pattern", pattern+"|"+templatePattern)
		set("patternErrorMessage", "Expected "+kindName(r.Kind())+".")
	}
	switch kind := r.Kind(); {
	case r.has("enum"):
		out.Delete("enum", "type")
		message := "Expected one of " + strings.Join(r.node.Get("enum").Strings(), ", ") + "."
		template := map[string]any{"type": "string", "pattern": templatePattern, "patternErrorMessage": message}
		set("anyOf", []any{map[string]any{"enum": r.node.Get("enum")}, template})
	case r.has("x-short"):
		set("type", []string{"object", "string", "number"})
	case kind == doc.Map, kind == doc.List:
		set("type", append(r.node.Get("type").Strings(), "null"))
		if r.has("pattern") {
			set("pattern", r.text("pattern")+"|"+templatePattern)
		}
	case kind == doc.Bool:
		textLike(booleanPattern)
	case kind == doc.Int && r.has("pattern"): // a count, or text with a unit
		set("pattern", numberPattern+"|"+r.text("pattern")+"|"+templatePattern)
	case kind == doc.Int:
		textLike(numberPattern)
	case r.has("x-empty"):
		set("type", []string{"string", "number", "boolean", "null"})
	case r.has("pattern"):
		set("type", []string{"string", "number"})
		set("pattern", r.text("pattern")+"|"+templatePattern)
		set("patternErrorMessage", "Expected "+r.text("patternErrorMessage")+".")
	case r.has("items"):
		set("type", []string{"string", "number", "boolean", "array"})
	default:
		set("type", []string{"string", "number", "boolean"})
	}
}

// allowUnset widens a loosened rule to the null and "" that the tools print.
func (r Rule) allowUnset(out *doc.Node) {
	if !r.has("x-zero") {
		return
	}
	if r.has("enum") {
		out = out.Get("anyOf").Item(1)
	}
	if kinds := out.Get("type").Strings(); !slices.Contains(kinds, "null") {
		out.Set("type", doc.New(append(kinds, "null"), ""))
	}
	if pattern := out.Get("pattern"); pattern != nil && r.text("x-zero") == "" {
		pattern.Text += "|^$"
	}
}

// withMarker lets a list's item also be '<<': merge. Some editors see that as an empty map, so the key is not required.
func withMarker(item *doc.Node) *doc.Node {
	if item.Get("anyOf") != nil { // no list of fixed words has default items to merge
		return item
	}
	key := map[string]any{
		"description": "With merge, the default items go here.", "enum": []string{"merge", "replace"}, "doNotSuggest": true,
	}
	marker := map[string]any{
		"type": "object", "additionalProperties": false, "doNotSuggest": true, "properties": map[string]any{"<<": key},
	}
	if !slices.Contains(item.Get("type").Strings(), "object") {
		return doc.New(map[string]any{"anyOf": []any{item, marker}}, "")
	}
	// A map stays one schema, so that editors complete its keys and name the one that is wrong.
	item.Get("properties").Fill("<<", key, "")
	if required := item.Get("required"); required != nil {
		item.Delete("required")
		item.Set("if", doc.New(marker, ""))
		item.Set("else", doc.New(map[string]any{"required": required}, ""))
	}
	return item
}
