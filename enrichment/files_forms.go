package enrichment

import (
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/schema"
)

// alignForms expands a short form in one file where the other has the long form, so that the two merge.
// Two short forms stay as they are, since some defaults depend on the form.
func alignForms(earlier, later *doc.Node, rule schema.Rule) {
	for key, value := range later.Fields() {
		switch present := earlier.Get(key); {
		case present == nil || present.Is(doc.Null) || value.Is(doc.Null):
			continue
		case present.Is(doc.Map) != value.Is(doc.Map):
			expandToMap(earlier, key, rule.Key(key))
			expandToMap(later, key, rule.Key(key))
		case present.IsScalar() && value.Merge:
			expandToList(earlier, key)
		}
		alignForms(earlier.Get(key), later.Get(key), rule.Key(key))
	}
}

func expandToMap(parent *doc.Node, key string, rule schema.Rule) {
	short := parent.Get(key)
	if inner := shortFormKey(short, rule); inner != "" {
		long := &doc.Node{Kind: doc.Map, At: short.At, KeyAt: short.KeyAt}
		parent.Set(key, long)
		short.Parent = nil
		long.Set(inner, short)
	}
}

// shortFormKey returns the key that a value stands for, or "" if it is not a short form.
func shortFormKey(n *doc.Node, rule schema.Rule) string {
	if n.Is(doc.List) && slices.Contains(rule.Keys(), "include") {
		return "include"
	}
	if !n.IsScalar() {
		return ""
	}
	shaped := n.Copy()
	if rule.Shape(shaped, func(*doc.Node, schema.Rule) {}); shaped.Short == nil {
		return ""
	}
	return shaped.Short.Key
}

// expandToList makes a list of a lone value, or of the names on a line of etc_hosts.
func expandToList(parent *doc.Node, key string) {
	short := parent.Get(key)
	texts := []string{short.Text}
	if parent.Path() == "services.etc_hosts" && !schema.IsTemplate(short.Text) {
		texts = strings.Fields(short.Text)
	}
	list := &doc.Node{Kind: doc.List, At: short.At, KeyAt: short.KeyAt}
	parent.Set(key, list)
	for _, text := range texts {
		list.Append(&doc.Node{Kind: short.Kind, Text: text, At: short.At})
	}
}
