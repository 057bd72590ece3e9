package schema

import (
	"strconv"
	"strings"

	"installer/internal/doc"
)

// IsTemplate reports whether text holds Jinja.
func IsTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%")
}

// Shape normalises a parsed value: it drops empty sections, expands short forms, marks secrets and gives scalars
// their kinds. It leaves templates as they are and passes each to deferred, to be coerced once it is rendered.
func (r Rule) Shape(n *doc.Node, deferred func(*doc.Node, Rule)) {
	if key := r.text("x-short"); key != "" && n.IsScalar() && !n.Is(doc.Null) {
		scalar := &doc.Node{Kind: n.Kind, Text: n.Text, At: n.At}
		n.Kind, n.Text, n.Short = doc.Map, "", scalar
		n.Set(key, scalar)
	}
	if r.Kind() == doc.Map && r.has("x-empty") && n.Is(doc.Null) {
		n.Kind, n.Text = doc.Map, ""
	}
	for _, item := range n.Items {
		r.Item().Shape(item, deferred)
	}
	var empty []string
	for key, value := range n.Fields() {
		rule := r.Key(key)
		section := rule.Kind() == doc.List || rule.Kind() == doc.Map && !rule.has("x-short") && !rule.has("x-empty")
		if section && value.Is(doc.Null) {
			empty = append(empty, key)
		}
		rule.Shape(value, deferred)
	}
	n.Delete(empty...)
	n.Secret = r.has("writeOnly")
	if n.Is(doc.String) && IsTemplate(n.Text) {
		deferred(n, r)
	} else if n.IsScalar() {
		r.Coerce(n)
	}
}

// Coerce gives a scalar the rule's kind, if its text can be read as that.
func (r Rule) Coerce(n *doc.Node) {
	if n.Is(doc.Null) && !r.has("x-empty") {
		return
	}
	text := strings.TrimSpace(n.Text)
	switch want, guess := r.Kind(), doc.Guess(text); {
	case want == doc.String:
		n.Kind = doc.String
	case want == doc.Float && guess == doc.Int, want == guess && want != doc.Null:
		n.Kind, n.Text = guess, text
	case want == doc.Int:
		if number, err := strconv.Atoi(text); err == nil { // with leading zeros
			n.Kind, n.Text = doc.Int, strconv.Itoa(number)
		}
	}
}

// FillDefaults adds the schema's defaults wherever the value lacks them.
func (r Rule) FillDefaults(n *doc.Node) {
	if n == nil || r.node == nil || r.has("x-partial") {
		return
	}
	for key, property := range r.node.Get("properties").Fields() {
		if value := property.Get("default"); value != nil {
			n.Fill(key, value, "default")
		}
	}
	for _, item := range n.Items {
		r.Item().FillDefaults(item)
	}
	for key, value := range n.Fields() {
		r.Key(key).FillDefaults(value)
	}
}
