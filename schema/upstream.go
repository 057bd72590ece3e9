package schema

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"installer/internal/catalog"
	"installer/internal/doc"
)

// onlyNull is the x-zero of a field whose every value means something.
const onlyNull = "none"

// addUpstream completes the sections that are upstream's own files. rules/kubelet.yaml explains the keywords.
func addUpstream(root *doc.Node) {
	types := root.Get("x-types")
	root.Delete("x-types")
	root.Walk(func(n *doc.Node) {
		if program := n.Get("x-upstream"); program != nil {
			fields := catalog.Fields(program.Text)
			for _, path := range slices.Sorted(maps.Keys(fields)) {
				addField(n, strings.Split(path, "."), fields[path], types.Get(fields[path].Type))
			}
		}
	})
	addKubeadmZeros(Rule{root}.Key("services").Key("kubeadm"))
}

// addField lays a field's rule under what the section already says of it.
func addField(n *doc.Node, steps []string, field catalog.Field, ofType *doc.Node) {
	for _, step := range steps {
		keys := map[string][]string{catalog.EachItem: {"items"}, catalog.EachValue: {"additionalProperties"}}[step]
		if keys == nil {
			keys = []string{"properties", step}
		}
		for _, key := range keys {
			n.Fill(key, map[string]any{}, "")
			n = n.Get(key)
		}
	}
	if field.Pointer || ofType.Get("x-zero") == nil {
		n.Fill("x-zero", onlyNull, "")
	}
	for keyword, value := range ofType.Fields() {
		n.Fill(keyword, value, "")
	}
	if field.Values != nil {
		n.Fill("enum", field.Values, "")
	}
	if n.Get("description") == nil {
		n.Set("x-generated", doc.New(true, ""))
	}
	for keyword, minor := range map[string]catalog.Minor{"x-first": field.First, "x-last": field.Last} {
		if minor != 0 {
			n.Set(keyword, doc.New(int(minor), ""))
		}
	}
	if n.Parent.Key != "properties" { // an item or an entry, which is there only if somebody has set it
		n.Delete("x-zero")
	} else {
		n.Fill("description", Rule{n}.describeField(), "")
	}
}

func (r Rule) describeField() string {
	text := "Passed on as it is."
	if r.has("pattern") {
		text = "Takes " + r.text("patternErrorMessage") + "."
	}
	first, last := r.Minors()
	if first != 0 {
		text += fmt.Sprintf(" From Kubernetes %s.", first)
	}
	if last != 0 {
		text += fmt.Sprintf(" Up to Kubernetes %s.", last)
	}
	return text
}

// addKubeadmZeros passes over flags, in which an empty value is a value. So it is in an item's free text.
func addKubeadmZeros(r Rule) {
	for _, key := range r.Keys() {
		field, zero := r.Key(key), onlyNull
		switch {
		case key == "extraArgs":
			continue
		case field.Kind() == doc.String:
			zero = ""
		case field.Kind() == doc.Map && !field.has("required"):
			zero = "{}"
		}
		field.node.Set("x-zero", doc.New(zero, ""))
		addKubeadmZeros(field)
	}
	for key, property := range r.Item().node.Get("properties").Fields() {
		if slices.Contains(r.Item().node.Get("required").Strings(), key) {
			continue
		} else if property.Get("enum") != nil {
			property.Fill("x-zero", "", "")
		}
		property.Fill("x-zero", onlyNull, "")
	}
}

// Unset reports whether a value is how Kubernetes' tools print a field that nobody has set.
func (r Rule) Unset(n *doc.Node) bool {
	switch zero := r.text("x-zero"); {
	case !r.has("x-zero"):
		return false
	case n.Is(doc.Null): // no tool prints a key with nothing after it, so where we have a default that is a slip
		return n.Text != "" || r.generated()
	case zero == "{}":
		return n.Is(doc.Map) && len(n.Keys()) == 0
	case zero == onlyNull || !n.IsScalar():
		return false
	case zero == "0s":
		duration, err := time.ParseDuration(n.Text)
		return err == nil && duration == 0
	default:
		return n.Text == zero
	}
}

// Minors returns the first and the last minor that have one of upstream's fields. An open end is zero.
func (r Rule) Minors() (first, last catalog.Minor) {
	minor := func(keyword string) catalog.Minor {
		number, _ := strconv.Atoi(r.text(keyword))
		return catalog.Minor(number)
	}
	return minor("x-first"), minor("x-last")
}

func (r Rule) generated() bool { return r.has("x-generated") }

// generatedField leaves out the rules of a list's items and a map's entries.
func (r Rule) generatedField() bool { return r.generated() && r.node.Parent.Key == "properties" }

// section returns the rule of the kubelet's or kube-proxy's file that holds this one, or the zero Rule.
func (r Rule) section() Rule {
	for r.node != nil && !r.has("x-upstream") {
		r.node = r.node.Parent
	}
	return r
}

// lacksField reports whether the rule lists a part of upstream's fields, and the key is not among them.
func (r Rule) lacksField(key string) bool {
	return (r.has("properties") || r.has("x-keys")) && r.node.Get("properties", key) == nil &&
		r.section().node != nil && !slices.Contains(r.node.Get("x-keys").Strings(), key)
}
