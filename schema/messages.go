package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"installer/internal/diag"
	"installer/internal/doc"
)

func kindName(kind doc.Kind) string {
	return map[doc.Kind]string{
		doc.String: "text", doc.Bool: "true or false", doc.Int: "a whole number", doc.Float: "a number",
		doc.List: "a list", doc.Map: "a map of keys",
	}[kind]
}

func found(n *doc.Node) string {
	if n.IsScalar() {
		return fmt.Sprintf("%.80q", n.Shown())
	}
	return kindName(n.Kind)
}

func (r Rule) wrongKind(n *doc.Node) string {
	if n.Is(doc.Null) {
		return "has no value; give it one or remove it"
	}
	message := "expected " + kindName(r.Kind()) + ", found "
	switch {
	// Text in place of a section may be a mistyped line with a password in it, so it is not quoted.
	case r.Kind() == doc.Map && n.IsScalar():
		return message + "one value; a key needs a colon and then a space, as in name: value"
	case r.Kind() == doc.List && n.IsScalar():
		return message + "one value; put the items in [brackets], or each on a line after a dash and a space"
	case r.Kind() == doc.List:
		return message + found(n) + "; each item starts with a dash"
	case r.Kind() == doc.Map:
		return message + found(n) + "; " + cmp.Or(r.text("x-list"), "remove the dashes")
	case r.Kind() == doc.String && !n.IsScalar():
		return message + found(n) + "; text that starts with a bracket or holds a colon and a space needs quotes"
	}
	return message + found(n)
}

func (r Rule) mismatch(n *doc.Node) string {
	message := fmt.Sprintf("expected %s, found %s", r.text("patternErrorMessage"), found(n))
	lower := strings.ToLower(n.Text)
	for _, repaired := range []string{strings.TrimSpace(n.Text), lower, strings.ReplaceAll(lower, "_", "-")} {
		if n.Shown() == n.Text && r.pattern().MatchString(repaired) {
			return fmt.Sprintf("%s; did you mean %q?", message, repaired)
		}
	}
	return message
}

func (r Rule) unknownValue(n *doc.Node) string {
	allowed := r.node.Get("enum").Strings()
	message := fmt.Sprintf("unknown %s %s", cmp.Or(r.text("title"), "value"), found(n))
	if advice := r.node.Get("x-outdated", n.Text); advice != nil {
		return fmt.Sprintf("the %s %s is outdated; %s", r.text("title"), found(n), advice)
	}
	if len(allowed) > 10 && r.text("title") != groupTitle {
		return message + cmp.Or(diag.Suggest(n.Text, allowed), "; `installer schema` lists them")
	}
	if len(allowed) == 1 {
		return message + "; only " + allowed[0] + " is supported"
	}
	return message + cmp.Or(diag.Suggest(n.Text, allowed), "; choose from "+strings.Join(allowed, ", "))
}

func (r Rule) unknownKey(key string) string {
	if advice := r.node.Get("x-outdated", key); advice != nil {
		return fmt.Sprintf("%q is outdated: %s", key, advice)
	}
	message := fmt.Sprintf("unknown key %.80q", key)
	homes, suggestion := Root().homes("", key, false), diag.Suggest(key, r.Keys())
	if len(homes) == 0 && suggestion == "" && !r.has("x-unknown") {
		homes = Root().homes("", key, true)
	}
	switch {
	case len(homes) > 0:
		return message + " here" + misplaced(homes) + suggestion
	case suggestion != "":
		return message + suggestion
	case r.has("x-unknown"):
		return message + "; " + r.text("x-unknown")
	}
	return message + "; the keys here are " + strings.Join(r.Keys(), ", ")
}

// unknownField is unknownKey for the kubelet and kube-proxy, whose newer releases may have fields that we lack.
func (r Rule) unknownField(key string) string {
	const message = "not a field that this installer knows, so it is passed on unchecked"
	homes := r.section().homes("", key, true)
	if len(homes) == 0 {
		return message + diag.Suggest(key, r.Keys())
	}
	if i := slices.Index(homes, topLevel); i >= 0 {
		homes[i] = "at the top of this section"
	}
	return message + misplaced(homes)
}

func misplaced(homes []string) string {
	return "; check the indentation, as it belongs " + strings.Join(homes[:min(len(homes), 3)], " or ")
}

const topLevel = "at the top level"

// homes returns the places that take a key, with or without those among upstream's fields.
func (r Rule) homes(at, key string, upstream bool) []string {
	var homes []string
	if property := (Rule{r.node.Get("properties", key)}); property.node != nil && (upstream || !property.generated()) {
		homes = append(homes, "under "+at)
		if at == "" {
			homes[0] = topLevel
		}
	}
	for name, property := range r.node.Get("properties").Fields() {
		homes = append(homes, Rule{property}.homes(doc.JoinPath(at, name), key, upstream)...)
	}
	if r.has("items") {
		homes = append(homes, r.Item().homes(at+"[]", key, upstream)...)
	}
	return homes
}
