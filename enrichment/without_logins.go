package enrichment

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/secret"
)

// shortestUnique is the length from which a secret is taken to stand nowhere by chance, as "ubuntu" does.
const shortestUnique = 12

// reference matches an expression that only names a value, a variable or a file.
var reference = regexp.MustCompile(
	`\{\{-?\s*(file\(("[^"]*"|'[^']*')\)|[a-z_]+(\.\w+|\[['"]?[\w.-]+['"]?\])*)(\s*\|\s*\w+)*\s*-?\}\}`)

// withoutLogins returns what the user wrote as one file, with its secrets masked. Templates stay templates, since they
// may read anything from the environment or a file. Comments are left out, since they may hold an old password.
func (e *enricher) withoutLogins(secrets []secret.Value) string {
	out := printable(e.root)
	dropDefaults(out, e.root)
	var names strings.Builder
	walkBoth(out, e.root, func(copied, original *doc.Node) {
		if original.Template == "" && !isFreeText(original) {
			names.WriteString(copied.Text + "\n")
		}
	})
	// A short secret is looked for only in free text, and not at all if it is also part of a name or an address.
	isShort := func(value secret.Value) bool { return len(value) < shortestUnique }
	inNames := redactorOf(slices.DeleteFunc(slices.Clone(secrets), isShort))
	inText := redactorOf(slices.DeleteFunc(slices.Clone(secrets), func(value secret.Value) bool {
		return isShort(value) && strings.Contains(names.String(), value.Reveal())
	}))
	walkBoth(out, e.root, func(copied, original *doc.Node) {
		switch {
		case original.Template != "":
			*copied = doc.Node{Kind: doc.String, Text: e.maskedTemplate(original, inText)}
		case !copied.Is(doc.String) || original.Key == "username":
		case isFreeText(original):
			copied.Text = inText.Redact(copied.Text)
		default:
			copied.Text = inNames.Redact(copied.Text)
		}
	})
	text, _ := out.YAML() // a tree of parsed values can be written
	return string(text)
}

// isFreeText tells a command, a file or a flag from a name, a path or an address.
func isFreeText(n *doc.Node) bool { return n.Key == "content" || strings.ContainsAny(n.Text, " \t\n=") }

// maskedTemplate hides the secrets that are typed into a template, around its references.
func (e *enricher) maskedTemplate(n *doc.Node, redactor *secret.Redactor) string {
	var back []string
	text := reference.ReplaceAllStringFunc(n.Template, func(found string) string {
		back = append(back, fmt.Sprintf("\uE000%d\uE001", len(back)), found)
		return back[len(back)-2]
	})
	// A password's own template may hold a part of it, or a default.
	hidden := n.Secret && (!e.tainted[n] || e.feeds[n])
	if hidden && strings.TrimSpace(reference.ReplaceAllString(n.Template, "")) != "" {
		return secret.Mask
	}
	text = shown(&doc.Node{Text: text, Parent: n.Parent, Key: n.Key})
	return strings.NewReplacer(back...).Replace(redactor.Redact(text))
}

// walkBoth visits each scalar that a copy still has, with its original.
func walkBoth(copied, original *doc.Node, visit func(copied, original *doc.Node)) {
	if original.IsScalar() {
		visit(copied, original)
	}
	for i, item := range copied.Items {
		walkBoth(item, original.Item(i), visit)
	}
	for key, value := range copied.Fields() {
		walkBoth(value, original.Get(key), visit)
	}
}

// dropDefaults takes from a copy the keys that hold nothing of the user's, and reports whether any of theirs stay.
// A list stays whole, since it would otherwise replace the default items that it has merged.
func dropDefaults(shown, original *doc.Node) (typed bool) {
	for i, item := range original.Items {
		typed = dropDefaults(shown.Item(i), item) || typed
	}
	for key, value := range original.Fields() {
		if dropDefaults(shown.Get(key), value) {
			typed = true
		} else {
			shown.Delete(key)
		}
	}
	return typed || original.Typed()
}
